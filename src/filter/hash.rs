//! From an item to the bits that decide where it goes.

use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::params::Seed;

/// 128 hash bits. In a native layer `a` picks a line and its lanes, and `b` the bit in each lane.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Hash {
    pub a: u64,
    pub b: u64,
}

impl Hash {
    #[inline(always)]
    pub fn of(item: &[u8], seed: Seed) -> Self {
        let hash = xxh3_128_with_seed(item, seed.0);
        Self { a: (hash >> 64) as u64, b: hash as u64 }
    }

    /// Fresh bits for an item's next line. Two Feistel rounds lose none of the 128 bits, so items
    /// that meet in one line are no likelier to meet in the next.
    #[inline(always)]
    pub fn next(self) -> Self {
        // Hexadecimal digits of pi, and two odd constants with well-spread bits.
        let b = self.b ^ fold(self.a ^ 0x243f_6a88_85a3_08d3, 0x9e37_79b9_7f4a_7c15);
        let a = self.a ^ fold(b ^ 0x1319_8a2e_0370_7344, 0xd6e8_feb8_6659_fd93);
        Self { a, b }
    }

    /// What stands in for the hash where only a fingerprint was kept.
    #[inline(always)]
    pub fn of_fingerprint(fingerprint: u64) -> Self {
        Self { a: fingerprint, b: 0 }.next()
    }
}

#[inline(always)]
fn fold(x: u64, y: u64) -> u64 {
    let product = u128::from(x) * u128::from(y);
    (product >> 64) as u64 ^ product as u64
}

/// The bytes of a fingerprint, which is the top of the hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Width {
    Four = 4,
    Eight = 8,
}

impl Width {
    pub const ALL: [Self; 2] = [Self::Four, Self::Eight];

    #[inline(always)]
    pub fn fingerprint(self, hash: Hash) -> u64 {
        hash.a >> (64 - 8 * self as u32)
    }

    /// The chance that a new item has the fingerprint of one of `items` others.
    pub fn collision_rate(self, items: u64) -> f64 {
        items as f64 / (1u128 << (8 * self as u32)) as f64
    }
}
