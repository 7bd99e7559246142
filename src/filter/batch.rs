//! The unit of work: a few dozen items, all hashed before any is probed, so that their cache
//! misses overlap.

use std::ops::Deref;

use super::error::Error;
use super::hash::Hash;

pub(super) const BATCH: usize = 128;

/// The hashes of one batch.
pub(super) type Hashes = [Hash];

/// Positions in a batch, in rising order.
#[derive(Clone)]
pub(super) struct Picks {
    positions: [u8; BATCH],
    len: usize,
}

impl Picks {
    #[inline(always)]
    pub fn none() -> Self {
        Self::first(0)
    }

    #[inline(always)]
    pub fn first(count: usize) -> Self {
        Self { positions: std::array::from_fn(|position| position as u8), len: count }
    }

    /// Appends without a branch, because whether a probe hits is often unpredictable.
    #[inline(always)]
    pub fn push_if(&mut self, position: u8, wanted: bool) {
        self.positions[self.len % BATCH] = position;
        self.len += usize::from(wanted);
    }

    #[inline(always)]
    pub fn retain(&mut self, mut keep: impl FnMut(usize) -> bool) {
        let count = std::mem::take(&mut self.len);
        for index in 0..count {
            let position = self.positions[index % BATCH];
            self.push_if(position, keep(position.into()));
        }
    }

    #[inline(always)]
    pub fn remove(&mut self, others: &Self) {
        if others.len == self.len {
            self.len = 0;
        } else if others.len > 0 {
            let mut gone = [false; BATCH];
            others.each().for_each(|position| gone[position % BATCH] = true);
            self.retain(|position| !gone[position % BATCH]);
        }
    }

    #[inline(always)]
    pub fn each(&self) -> impl Iterator<Item = usize> {
        self.iter().map(|&position| position.into())
    }
}

impl Deref for Picks {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.positions[..self.len]
    }
}

/// An add that could not go on. Items before `position` were handled, and the rest were not.
pub(super) struct Stop {
    pub position: usize,
    pub error: Error,
}

/// What adding to a growing list of layers needs of them, in either layout.
pub(super) trait Layers {
    /// Removes the picks that a layer other than the newest holds.
    fn drop_known(&self, hashes: &Hashes, picks: &mut Picks);

    /// Adds picks to the newest layer, and notes the new ones in `added`. Gives the position of
    /// the first new item for which it has no room.
    fn fill(&mut self, hashes: &Hashes, picks: &Picks, added: &mut Picks) -> Option<usize>;
}

/// Adds the picks in order, and calls `grow` whenever the newest layer is full.
pub(super) fn add<L: Layers>(
    layers: &mut L,
    hashes: &Hashes,
    picks: &mut Picks,
    added: &mut Picks,
    mut grow: impl FnMut(&mut L) -> Result<(), Error>,
) -> Result<(), Stop> {
    loop {
        layers.drop_known(hashes, picks);
        let Some(position) = layers.fill(hashes, picks, added) else { return Ok(()) };
        grow(layers).map_err(|error| Stop { position, error })?;
        picks.retain(|later| later >= position);
    }
}
