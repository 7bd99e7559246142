//! A filter whose items expire.
//!
//! Time is cut into epochs of a quarter of the window. Each epoch's adds go to its own generation,
//! which is dropped when the fifth epoch after it begins: later than one window after any add, and
//! no later than 1.25. The filter's epoch moves only by `advance`, and only forwards, so a replica
//! needs no clock to apply adds, and a clock that steps back loses nothing.

use super::batch::{Hashes, Picks, Stop};
use super::error::Result;
use super::memory::{Allowance, Mover, insert};
use super::native::Native;
use super::params::Lifetime;
use super::plan::{GENERATIONS, Plan};

/// Milliseconds since 1970.
#[derive(Clone, Copy, Debug, Default)]
pub struct Millis(pub u64);

pub(super) struct Window {
    pub plan: Plan,
    pub lifetime: Lifetime,
    pub epoch: u64,
    /// Oldest first, all of them live at `epoch`.
    pub generations: Box<[Generation]>,
}

pub(super) struct Generation {
    pub epoch: u64,
    /// The items whose life was last started here.
    pub items: u64,
    pub filter: Native,
}

impl Window {
    pub fn new(
        plan: Plan,
        lifetime: Lifetime,
        now: Millis,
        allowance: &mut Allowance,
    ) -> Result<Self> {
        allowance.check(GENERATIONS * plan.head_bytes())?;
        let mut window = Self { plan, lifetime, epoch: 0, generations: Box::default() };
        window.advance(now);
        window.open_generation(allowance)?;
        Ok(window)
    }

    pub fn try_clone(&self, allowance: &mut Allowance) -> Result<Self> {
        let generations = self.generations.iter().map(|generation| {
            Ok(Generation { filter: generation.filter.try_clone(allowance)?, ..*generation })
        });
        Ok(Self { generations: generations.collect::<Result<_>>()?, ..*self })
    }

    fn epoch_at(&self, now: Millis) -> u64 {
        self.epoch.max(now.0 / (250 * u64::from(self.lifetime.seconds)))
    }

    pub fn is_behind(&self, now: Millis) -> bool {
        self.epoch_at(now) > self.epoch
    }

    /// The generations that have not expired by `now`.
    pub fn live(&self, now: Millis) -> &[Generation] {
        let epoch = self.epoch_at(now);
        &self.generations[self.generations.partition_point(|g| epoch - g.epoch >= GENERATIONS)..]
    }

    pub fn advance(&mut self, now: Millis) {
        let expired = self.generations.len() - self.live(now).len();
        self.generations =
            std::mem::take(&mut self.generations).into_iter().skip(expired).collect();
        self.epoch = self.epoch_at(now);
    }

    fn is_open(&self) -> bool {
        self.generations.last().is_some_and(|newest| newest.epoch == self.epoch)
    }

    fn open_generation(&mut self, allowance: &mut Allowance) -> Result<()> {
        let (filter, end) = (Native::new(self.plan, allowance)?, self.generations.len());
        insert(&mut self.generations, end, Generation { epoch: self.epoch, items: 0, filter })
    }

    /// Removes the picks that may be present. `fetched` is as for the newest generation's chain.
    pub fn drop_present(&self, hashes: &Hashes, picks: &mut Picks, mut fetched: u8, now: Millis) {
        for generation in self.live(now).iter().rev() {
            generation.filter.drop_present(hashes, picks, std::mem::take(&mut fetched));
        }
    }

    /// Adds the picks in the filter's own epoch. Notes the new ones in `added`, and the others that
    /// changed the filter in `refreshed`.
    pub fn add(
        &mut self,
        hashes: &Hashes,
        picks: &mut Picks,
        added: &mut Picks,
        refreshed: &mut Picks,
        allowance: &mut Allowance,
    ) -> std::result::Result<(), Stop> {
        let older = self.generations.len() - usize::from(self.is_open());
        if !self.lifetime.refresh {
            for generation in self.generations[..older].iter().rev() {
                generation.filter.drop_present(hashes, picks, 0);
            }
        }
        let Some(position) = picks.each().next() else { return Ok(()) };
        let opens = !self.is_open();
        if opens {
            self.open_generation(allowance).map_err(|error| Stop { position, error })?;
        }
        let newest = &mut self.generations[older];
        let outcome = newest.filter.add(hashes, picks, added, allowance);
        newest.items += added.len() as u64;
        if opens && added.is_empty() {
            // Replicas do not hear of a refused add, so it must leave no trace.
            self.generations =
                std::mem::take(&mut self.generations).into_iter().take(older).collect();
        }
        if self.lifetime.refresh {
            *refreshed = *added;
            for generation in self.generations[..older].iter_mut().rev() {
                let before = added.len();
                generation.filter.drop_present(hashes, added, 0);
                generation.items = generation.items.saturating_sub((before - added.len()) as u64);
            }
            refreshed.remove(*added);
        }
        outcome
    }

    pub fn bytes(&self) -> u64 {
        let each = |g: &Generation| size_of::<Generation>() as u64 + g.filter.bytes();
        size_of::<Self>() as u64 + self.generations.iter().map(each).sum::<u64>()
    }

    pub fn relocate(&mut self, mover: &mut Mover) {
        mover.slice(&mut self.generations);
        self.generations.iter_mut().for_each(|generation| generation.filter.relocate(mover));
    }
}
