//! Looking items up and adding them. Each batch is gathered, then hashed, then probed.

use super::batch::{BATCH, Hashes, Picks, Stop};
use super::error::Error;
use super::hash::Hash;
use super::kernel::with_kernel;
use super::layer::Layer;
use super::memory::Allowance;
use super::params::Seed;
use super::window::Millis;
use super::{Filter, Kind, redisbloom};

const ALL_PARTS: u8 = u8::MAX;

/// What an add did with one item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It may have been there, and nothing changed.
    Present,
    New,
    /// It may have been there, and its life in the window starts again.
    Refreshed,
}

/// What an add did in all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// How many items have an outcome.
    pub handled: usize,
    /// How many of them changed the filter.
    pub stored: usize,
    pub new_layers: usize,
    /// Why the next item was refused. Those after it were not tried.
    pub refusal: Option<Error>,
}

/// Cuts `results` into batches, and calls `work` with the items for each, until it gives false.
#[inline(always)]
fn in_batches<'a, T>(
    mut items: impl Iterator<Item = &'a [u8]>,
    results: &mut [T],
    mut work: impl FnMut(&[&[u8]], &mut Hashes, &mut [T]) -> bool,
) {
    // Clearing a whole batch's room would take longer than one item does.
    if results.len() == 1 {
        items.next().map(|item| work(&[item], &mut [Hash::default()], results));
        return;
    }
    let (batch, hashes) = (&mut [&[][..]; BATCH], &mut [Hash::default(); BATCH]);
    for results in results.chunks_mut(BATCH) {
        let mut count = 0;
        while count < results.len()
            && let Some(item) = items.next()
        {
            batch[count] = item;
            count += 1;
        }
        if count == 0 || !work(&batch[..count], &mut hashes[..count], &mut results[..count]) {
            break;
        }
    }
}

/// Hashes the items, and starts to fetch their lines in the first `parts` parts of `ahead`.
#[inline(always)]
fn hash_each(items: &[&[u8]], seed: Seed, ahead: Option<(&Layer, u8)>, hashes: &mut Hashes) {
    for (item, hash) in items.iter().zip(hashes) {
        *hash = Hash::of(item, seed);
        if let Some((layer, parts)) = ahead {
            layer.prefetch(*hash, parts);
        }
    }
}

impl Filter {
    /// Hashes the items, and starts to fetch up to `parts` of their lines in the newest layer, if it
    /// is `worth` it. Gives the number of parts fetched.
    #[inline(always)]
    fn hash(
        &self,
        items: &[&[u8]],
        parts: u8,
        worth: impl Fn(&Layer) -> bool,
        hashes: &mut Hashes,
    ) -> u8 {
        let (seed, newest) = match &self.0 {
            Kind::Native(native) => (native.plan.seed, Some(native)),
            Kind::Window(window) => {
                (window.plan.seed, window.generations.last().map(|g| &g.filter))
            }
            Kind::RedisBloom(_) => {
                items.iter().zip(hashes).for_each(|(item, hash)| *hash = redisbloom::hash(item));
                return 0;
            }
        };
        let newest = newest.and_then(|native| native.layers().last()).filter(|layer| worth(layer));
        let ahead = newest.map(|layer| (layer, parts.min(layer.shape.parts)));
        // The instructions that come with a vector path speed up hashing too, as does a seed that
        // the compiler knows.
        with_kernel!(items.len(), _kernel => match seed == Seed::default() {
            true => hash_each(items, Seed::default(), ahead, hashes),
            false => hash_each(items, seed, ahead, hashes),
        });
        ahead.map_or(0, |(_, parts)| parts)
    }

    /// Writes for each item whether it may have been added, until the items or `answers` run out.
    /// Gives the number of answers.
    #[inline]
    pub fn may_contain<'a>(
        &self,
        items: impl Iterator<Item = &'a [u8]>,
        now: Millis,
        answers: &mut [bool],
    ) -> usize {
        let (mut handled, mut parts) = (0, ALL_PARTS);
        in_batches(items, answers, |items, hashes, answers| {
            let absent = self.absent(items, parts, hashes, now);
            absent.spell(answers, [true, false]);
            // Most absent items need only their first line, and a batch tends to be like the last.
            parts = if 2 * absent.len() > items.len() { 1 } else { ALL_PARTS };
            handled += items.len();
            true
        });
        handled
    }

    fn absent(&self, items: &[&[u8]], parts: u8, hashes: &mut Hashes, now: Millis) -> Picks {
        // A nearer layer does better to fetch its own lines, which it then locates only once.
        let fetched = self.hash(items, parts, Layer::is_far, hashes);
        let mut absent = Picks::first(items.len());
        match &self.0 {
            Kind::Native(native) => native.drop_present(hashes, &mut absent, fetched),
            Kind::Window(window) => window.drop_present(hashes, &mut absent, fetched, now),
            Kind::RedisBloom(filter) => filter.drop_present(hashes, &mut absent),
        }
        absent
    }

    /// Adds items in order, until the items or `outcomes` run out or one is refused. A window adds
    /// in its own epoch: see `advance`.
    #[inline]
    pub fn add<'a>(
        &mut self,
        items: impl Iterator<Item = &'a [u8]>,
        outcomes: &mut [Outcome],
        allowance: &mut Allowance,
    ) -> Progress {
        let (mut progress, growths) = (Progress::default(), self.growths());
        in_batches(items, outcomes, |items, hashes, outcomes| {
            self.add_batch(items, hashes, outcomes, &mut progress, allowance);
            progress.refusal.is_none()
        });
        if progress.stored > 0 {
            progress.new_layers = self.growths() - growths;
        }
        progress
    }

    fn add_batch(
        &mut self,
        items: &[&[u8]],
        hashes: &mut Hashes,
        outcomes: &mut [Outcome],
        progress: &mut Progress,
        allowance: &mut Allowance,
    ) {
        self.hash(items, ALL_PARTS, Layer::is_large, hashes);
        let picks = &mut Picks::first(items.len());
        let (mut added, mut refreshed) = (Picks::default(), Picks::default());
        let result = match &mut self.0 {
            Kind::Native(native) => native.add(hashes, picks, &mut added, allowance),
            Kind::Window(window) => {
                window.add(hashes, picks, &mut added, &mut refreshed, allowance)
            }
            Kind::RedisBloom(filter) => filter.add(hashes, picks, &mut added, allowance),
        };
        added.spell(outcomes, [Outcome::Present, Outcome::New]);
        refreshed.each().for_each(|position| outcomes[position] = Outcome::Refreshed);
        progress.stored += added.len() + refreshed.len();
        progress.handled += match result {
            Ok(()) => items.len(),
            Err(Stop { position, error }) => {
                progress.refusal = Some(error);
                position
            }
        };
    }

    /// A count that rises by one for each new layer, as users count them.
    #[inline]
    fn growths(&self) -> usize {
        match &self.0 {
            Kind::Native(native) => native.growths(),
            Kind::Window(window) => window.generations.iter().map(|g| g.filter.growths()).sum(),
            Kind::RedisBloom(filter) => filter.layers.len(),
        }
    }
}
