//! How a native filter grows: each layer's capacity, and its share of the asked rate.
//!
//! The shares sum to at most one for ever. A few equal shares come first, and the rest fall
//! polynomially, so that a late layer costs only a few bits an item more than an early one.
//! Like sizing, all of this is part of the saved format.

use super::error::{Error, Result};
use super::hash::Width;
use super::params::{Capacity, ErrorRate, Expansion, MAX_BUILT_RATE, MIN_NATIVE_RATE, Seed};
use super::sizing::{Shape, textbook_bits};

/// EXPANSION is followed for this many layers. After them, capacity at least doubles.
const FAITHFUL_LAYERS: usize = 32;
/// An unsized filter stores its first layers as one, up to this many items, to probe fewer.
const HEAD_ITEMS: u64 = 4096;
/// A first layer for more items than this is allocated at once, and never starts as a list.
const LAZY_ITEMS: u64 = 65536;
/// A longer list would be slow to search and to insert into.
const LIST_ITEMS: u64 = 2048;
/// The part of a first layer's rate that items with equal fingerprints may use.
const COLLISION_SHARE: f64 = 1.0 / 64.0;
/// A window's items live in this many generations at most, each a quarter of the window long.
pub(super) const GENERATIONS: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Schedule {
    /// Someone chose the capacity, so the first layer is probably the only one.
    Sized,
    /// The capacity is a small default, so the filter will probably grow many times.
    Unsized,
    /// One generation of a window: a quarter of the capacity, then small steps for an uneven stream.
    Generation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Plan {
    pub rate: ErrorRate,
    pub capacity: Capacity,
    pub seed: Seed,
    pub expansion: Expansion,
    pub schedule: Schedule,
}

/// What to build for one layer.
#[derive(Clone, Copy)]
pub(super) struct Blueprint {
    pub shape: Shape,
    pub capacity: u64,
    /// Set if items are placed by their fingerprint, so that a list can be poured in.
    pub width: Option<Width>,
}

impl Plan {
    /// The one check, for new plans and saved ones.
    pub fn checked(mut self) -> Result<Self> {
        if self.rate.get() < MIN_NATIVE_RATE {
            return Err(Error::RateTooLow);
        }
        let scales = self.expansion.scales();
        match self.schedule {
            Schedule::Generation if !scales => {
                return Err(Error::Conflict("WINDOW cannot be combined with NONSCALING"));
            }
            Schedule::Unsized if !scales || self.capacity.get() > HEAD_ITEMS => {
                self.schedule = Schedule::Sized;
            }
            _ => {}
        }
        Ok(self)
    }

    /// The capacities of the layers as users count them.
    fn steps(&self) -> impl Iterator<Item = u64> {
        let factor = u64::from(self.expansion.get());
        let generation = self.schedule == Schedule::Generation;
        let asked = self.capacity.get();
        let mut next = if generation { (asked + asked / 25).div_ceil(4) } else { asked };
        (1..).map(move |made| {
            let capacity = next;
            next = match made {
                1 if generation => next.div_ceil(8),
                ..FAITHFUL_LAYERS if !generation => next * factor,
                _ => next * factor.max(2),
            };
            next = next.min(Capacity::MAX);
            capacity
        })
    }

    /// The capacity after 1, 2, 3... steps.
    fn totals(&self) -> impl Iterator<Item = u64> {
        self.steps().scan(0, |total, step| {
            *total += step;
            Some(*total)
        })
    }

    /// The steps that the first stored layer covers, and its capacity.
    fn head(&self) -> (usize, u64) {
        let limit = if self.schedule == Schedule::Unsized { HEAD_ITEMS } else { 0 };
        let covered = (1..).zip(self.totals()).take_while(|&(n, total)| n == 1 || total <= limit);
        covered.last().unwrap_or_default()
    }

    pub fn head_capacity(&self) -> u64 {
        self.head().1
    }

    /// The layers and the capacity to report, given the stored layers and the first one's items.
    pub fn reported(&self, stored: usize, head_items: u64) -> (usize, u64) {
        let covered = self.head().0;
        let mut totals = (1..).zip(self.totals());
        let reached = match stored {
            1 => totals.find(|&(steps, total)| total >= head_items || steps == covered),
            _ => totals.nth(covered + stored - 2),
        };
        reached.unwrap_or_default()
    }

    fn layer_rate(&self, index: usize) -> f64 {
        // The number of equal shares, their size, and how slowly the later ones fall.
        let (equal, share, slowness) = match self.schedule {
            Schedule::Sized if !self.expansion.scales() => (1, 1.0, 1.0),
            Schedule::Sized => (1, 0.7, 1.5),
            Schedule::Unsized => (16, 0.05, 3.0),
            Schedule::Generation => (1, 0.9, 4.0),
        };
        let share = index.checked_sub(equal).map_or(share, |later| {
            let x = later as f64 + slowness;
            (1.0 - equal as f64 * share) * slowness / (x * (x + 1.0))
        });
        let chains = if self.schedule == Schedule::Generation { GENERATIONS } else { 1 };
        self.rate.get().min(MAX_BUILT_RATE) * share / chains as f64
    }

    /// The fingerprints of a filter that starts as a list.
    pub fn width(&self) -> Option<Width> {
        let (items, allowed) = (self.head_capacity(), self.layer_rate(0) * COLLISION_SHARE);
        let suits = |width: &Width| items <= LAZY_ITEMS && width.collision_rate(items) <= allowed;
        Width::ALL.into_iter().find(suits)
    }

    /// Roughly the bytes of the first layer, without the cost of sizing it.
    pub fn head_bytes(&self) -> u64 {
        let halvings = libm::ilogb(self.layer_rate(0)).unsigned_abs();
        self.head_capacity() * u64::from(halvings) * 3 / 16
    }

    /// The longest list, which is about as large as the layer that replaces it.
    pub fn list_limit(&self, width: Width) -> u64 {
        const LAYER_OVERHEAD: u64 = 160;
        let as_large = (self.head_bytes() + LAYER_OVERHEAD) / width as u64;
        as_large.min(self.head_capacity()).min(LIST_ITEMS)
    }

    /// The stored layer `index`.
    pub fn blueprint(&self, index: usize) -> Blueprint {
        let (covered, head_capacity) = self.head();
        let (capacity, width) = match index {
            0 => (head_capacity, self.width()),
            _ => (self.steps().nth(covered + index - 1).unwrap_or_default(), None),
        };
        let rate = self.layer_rate(index) - width.map_or(0.0, |w| w.collision_rate(capacity));
        let asked = self.rate.get().min(MAX_BUILT_RATE);
        // Memory buys speed up to: the textbook's size and 5%, or RedisBloom's size and 2%.
        let ceiling = match (self.schedule, index) {
            (Schedule::Sized, 0) if !self.expansion.scales() => 1.048 * textbook_bits(asked),
            (Schedule::Sized, 0) => 1.018 * textbook_bits(asked / 2.0),
            _ => 1.06 * textbook_bits(rate),
        };
        Blueprint { shape: Shape::fit(capacity, rate, ceiling), capacity, width }
    }

    /// The bytes of the layers that `items` would fill.
    pub fn bytes_to_hold(&self, items: u64) -> u64 {
        let (mut room, mut bytes) = (0, 0);
        for index in 0.. {
            let layer = self.blueprint(index);
            (room, bytes) = (room + layer.capacity, bytes + layer.shape.bytes());
            if room >= items {
                break;
            }
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(rate: f64, capacity: u64, expansion: u64, schedule: Schedule) -> Plan {
        Plan {
            rate: ErrorRate::new(rate).unwrap(),
            capacity: Capacity::new(capacity).unwrap(),
            seed: Seed::default(),
            expansion: Expansion::new(expansion).unwrap(),
            schedule,
        }
    }

    #[test]
    fn the_shares_never_sum_past_the_rate() {
        for (schedule, chains) in
            [(Schedule::Sized, 1.0), (Schedule::Unsized, 1.0), (Schedule::Generation, 5.0)]
        {
            let plan = plan(0.01, 100, 2, schedule);
            let sum: f64 = (0..100_000).map(|index| plan.layer_rate(index)).sum();
            assert!((0.0099..=0.01).contains(&(sum * chains)), "{schedule:?}: {sum}");
        }
    }

    #[test]
    fn every_layer_keeps_its_share_when_full() {
        for rate in [0.99, 0.25, 0.03, 1e-3, 1e-9, 1e-15, MIN_NATIVE_RATE] {
            for capacity in [1, 7, 100, 65_536, 10_000_000_000, Capacity::MAX] {
                let plan = plan(rate, capacity, 1, Schedule::Sized);
                for index in [0, 1, 31, 70, 1099] {
                    let layer = plan.blueprint(index);
                    let built = layer.shape.rate(layer.capacity);
                    assert!(built <= plan.layer_rate(index), "{rate} {capacity} {index}: {built}");
                }
            }
        }
    }

    #[test]
    fn large_filters_keep_the_memory_bounds_at_every_rate() {
        for step in 0..=400 {
            let rate = 0.1 * 10f64.powf(-f64::from(step) / 50.0);
            let bits = |expansion| {
                let layer = plan(rate, 10_000_000, expansion, Schedule::Sized).blueprint(0);
                layer.shape.bytes() as f64 * 8.0 / 1e7
            };
            assert!(bits(2) <= 1.019 * textbook_bits(rate / 2.0), "{rate}: {}", bits(2));
            assert!(bits(0) <= 1.049 * textbook_bits(rate), "{rate}: {}", bits(0));
        }
    }

    #[test]
    fn ten_billion_items_fit_the_default_limit() {
        assert!(plan(0.01, 10_000_000_000, 2, Schedule::Sized).bytes_to_hold(1) < 16 << 30);
    }
}
