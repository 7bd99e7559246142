//! The unit of work: a few dozen items, all hashed before any is probed, so that their cache
//! misses overlap.

use std::num::NonZeroU64;

use super::error::Error;
use super::hash::Hash;

pub(super) const BATCH: usize = u64::BITS as usize;

/// The hashes of one batch.
pub(super) type Hashes = [Hash];

/// A set of positions in a batch, as one word, so that it stays in a register.
#[derive(Clone, Copy, Default)]
pub(super) struct Picks(u64);

impl Picks {
    #[inline(always)]
    pub fn first(count: usize) -> Self {
        Self(!u64::MAX.unbounded_shl(count as u32))
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Writes the second value at each position in the set, and the first elsewhere.
    #[inline(always)]
    pub fn spell<T: Copy>(self, out: &mut [T], [unpicked, picked]: [T; 2]) {
        // A fill is a call, which a single command would notice.
        if let [only] = out {
            *only = if self.is_empty() { unpicked } else { picked };
            return;
        }
        // Most batches are nearly all one or the other, so only the rarer value costs a loop.
        let (common, rare, rare_picks) = match 2 * self.len() > out.len() {
            true => (picked, unpicked, Self(Self::first(out.len()).0 & !self.0)),
            false => (unpicked, picked, self),
        };
        out.fill(common);
        rare_picks.each().for_each(|position| out[position] = rare);
    }

    /// Takes no branch, because whether a probe hits is often unpredictable.
    #[inline(always)]
    pub fn insert_if(&mut self, position: usize, wanted: bool) {
        self.0 |= u64::from(wanted) << position;
    }

    #[inline(always)]
    pub fn insert_all(&mut self, others: Self) {
        self.0 |= others.0;
    }

    #[inline(always)]
    pub fn filter(self, mut keep: impl FnMut(usize) -> bool) -> Self {
        let mut kept = Self::default();
        for position in self.each() {
            kept.insert_if(position, keep(position));
        }
        kept
    }

    #[inline(always)]
    pub fn remove(&mut self, others: Self) {
        self.0 &= !others.0;
    }

    /// The positions in rising order.
    #[inline(always)]
    pub fn each(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let position = NonZeroU64::new(self.0)?.trailing_zeros();
            self.0 &= self.0 - 1;
            Some(position as usize)
        })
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
    fn fill(&mut self, hashes: &Hashes, picks: Picks, added: &mut Picks) -> Option<usize>;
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
        let Some(position) = layers.fill(hashes, *picks, added) else { return Ok(()) };
        grow(layers).map_err(|error| Stop { position, error })?;
        picks.remove(Picks::first(position));
    }
}
