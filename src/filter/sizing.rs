//! The false-positive rate of a layer's shape, and the shape that reaches a rate.
//!
//! A layer has `parts` equal parts, and an item sets `lanes` bits in one line of each. The parts
//! are independent, so the layer's rate is one part's rate to the power of `parts`. For one part
//! the model is exact at every size: if one item misses `i` given bits of a line with chance `q`,
//! then `n` items over `L` lines all miss them with chance `(1 - (1 - q) / L)^n`, and inclusion and
//! exclusion over `i` gives the chance that none is missed.
//!
//! Replicas and AOF replays size their own layers, so the results here are part of the saved
//! format. They use IEEE arithmetic and `libm`, never the platform's mathematics.

use std::f64::consts::LN_2;

use libm::{ceil, exp, log, log1p, log2, pow};

use super::line::{LANES, LINE_BYTES};

const LINE_BITS: f64 = 8.0 * LINE_BYTES as f64;
/// Layers are sized for this many times their capacity, to keep a full one clearly under its rate.
const MARGIN: f64 = 1.008;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub part_lines: u64,
    pub parts: u8,
    pub lanes: u8,
}

/// Bits an item of the ideal Bloom filter.
pub(super) fn textbook_bits(rate: f64) -> f64 {
    -log(rate) / (LN_2 * LN_2)
}

impl Shape {
    pub const MAX_PARTS: u8 = 16;

    /// The shape with the fewest parts, and so the fewest cache misses, that holds `capacity` items
    /// at `rate` in `ceiling` bits each. If none does, the smallest shape.
    pub fn fit(capacity: u64, rate: f64, ceiling: f64) -> Self {
        let ideal_bits = -log2(rate);
        let mut best = Self { part_lines: u64::MAX, parts: 1, lanes: 1 };
        let fewest = ((ideal_bits / 12.0) as u8).clamp(1, Self::MAX_PARTS);
        for parts in fewest..=Self::MAX_PARTS.min(fewest + 4) {
            let most = (ceil(ideal_bits / f64::from(parts)) as u8).clamp(1, LANES);
            for lanes in most.saturating_sub(2).max(1)..=most {
                let shape = Self::smallest(capacity, rate, parts, lanes);
                if shape.lines() < best.lines() {
                    best = shape;
                }
            }
            if (best.lines() - 1) as f64 * LINE_BITS <= ceiling * capacity as f64 {
                break;
            }
        }
        best
    }

    fn smallest(capacity: u64, rate: f64, parts: u8, lanes: u8) -> Self {
        let model = Model::new(parts, lanes);
        let offered = ceil(model.offered(capacity, rate) * MARGIN);
        let holds = |part_lines| model.rate(part_lines, offered) <= rate;
        // No shape needs as few as nine tenths of the textbook's bits.
        let textbook = textbook_bits(rate) * capacity as f64 / LINE_BITS / f64::from(parts);
        let mut low = (0.9 * textbook) as u64;
        let mut high = low + low / 4 + 1;
        while !holds(high) {
            (low, high) = (high, high * 2);
        }
        // Stopping within one part in 4,096 keeps large layers as quick to size as small ones.
        while high - low > 1 + (high >> 12) {
            let middle = low + (high - low) / 2;
            if holds(middle) { high = middle } else { low = middle }
        }
        Self { part_lines: high, parts, lanes }
    }

    pub fn lines(self) -> u64 {
        self.part_lines * u64::from(self.parts)
    }

    pub fn bytes(self) -> u64 {
        self.lines() * LINE_BYTES as u64
    }

    /// The expected false-positive rate once `items` adds have answered 1.
    pub fn rate(self, items: u64) -> f64 {
        if items == 0 {
            return 0.0;
        }
        let model = Model::new(self.parts, self.lanes);
        let first_guess = model.rate(self.part_lines, items as f64);
        model.rate(self.part_lines, model.offered(items, first_guess).round())
    }

    /// How many distinct items leave this fraction of the bits set.
    pub fn items_at(self, fill: f64) -> f64 {
        log1p(-fill) / log1p(-f64::from(self.lanes) / LINE_BITS / self.part_lines as f64)
    }
}

struct Model {
    parts: u8,
    lanes: u8,
    /// For each `i`: the chance that an item in a line sets any of `i` bits in different lanes.
    touches: [f64; LANES as usize + 1],
}

impl Model {
    fn new(parts: u8, lanes: u8) -> Self {
        let touches = std::array::from_fn(|given| {
            let given = given as u8;
            let (mut chance, mut misses_shared) = (0.0, 1.0);
            for shared in 1..=given.min(lanes) {
                misses_shared *= 63.0 / 64.0;
                let ways = choose(given, shared) * choose(LANES - given, lanes - shared);
                chance += ways * (1.0 - misses_shared);
            }
            chance / choose(LANES, lanes)
        });
        Self { parts, lanes, touches }
    }

    /// How many distinct items are offered until `counted` have answered 1. The others were false
    /// positives, which a count misses although the bits are as if they had been added.
    fn offered(&self, counted: u64, final_rate: f64) -> f64 {
        let mean_rate = final_rate / (1.0 + 0.72 * f64::from(self.parts) * f64::from(self.lanes));
        counted as f64 / (1.0 - mean_rate)
    }

    fn rate(&self, part_lines: u64, items: f64) -> f64 {
        /// More than the rounding error of the alternating sum.
        const ROUNDING: f64 = 1e-13;
        let mut part_rate = 1.0;
        for given in 1..=self.lanes {
            let all_miss =
                exp(items * log1p(-self.touches[usize::from(given)] / part_lines as f64));
            let term = choose(self.lanes, given) * all_miss;
            part_rate += if given % 2 == 1 { -term } else { term };
        }
        pow(part_rate.max(0.0) + ROUNDING, f64::from(self.parts))
    }
}

/// The binomial coefficient, for `n` up to `LANES`.
fn choose(n: u8, k: u8) -> f64 {
    const FACTORIAL: [u32; LANES as usize + 1] = [1, 1, 2, 6, 24, 120, 720, 5040, 40320];
    let factorial = |x: u8| FACTORIAL[usize::from(x)];
    if k > n { 0.0 } else { f64::from(factorial(n) / (factorial(k) * factorial(n - k))) }
}
