//! What a user asks of a new filter, as values that are valid by construction.

use xxhash_rust::xxh3::xxh3_64;

/// The largest filter that can exist, whatever the settings say.
pub const MAX_BYTES: u64 = 1 << 40;
/// Growth alone stays under 80 native layers. Merges and RedisBloom's layout reach more.
pub const MAX_LAYERS: usize = 1100;
/// Far above the chance that two items share a 128-bit hash, which no sizing can lower.
pub const MIN_NATIVE_RATE: f64 = 1e-20;
/// Higher rates are built as this one: they would save under two bits an item.
pub(super) const MAX_BUILT_RATE: f64 = 0.25;

/// A false-positive rate, above 0 and below 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ErrorRate(f64);

impl ErrorRate {
    pub const DEFAULT: Self = Self(0.01);

    pub fn new(rate: f64) -> Option<Self> {
        (rate > 0.0 && rate < 1.0).then_some(Self(rate))
    }

    pub fn get(self) -> f64 {
        self.0
    }
}

/// A number of items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity(u64);

impl Capacity {
    pub const DEFAULT: Self = Self(100);
    pub const MAX: u64 = 1 << 40;

    pub fn new(items: u64) -> Option<Self> {
        (1..=Self::MAX).contains(&items).then_some(Self(items))
    }

    pub fn get(self) -> u64 {
        self.0
    }
}

/// How many times larger each layer is than the one before. Zero means non-scaling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expansion(u16);

impl Expansion {
    pub const DEFAULT: Self = Self(2);
    pub const NONSCALING: Self = Self(0);
    pub const MAX: u16 = 32768;

    pub fn new(factor: u64) -> Option<Self> {
        u16::try_from(factor).ok().filter(|&factor| factor <= Self::MAX).map(Self)
    }

    pub fn get(self) -> u16 {
        self.0
    }

    pub fn scales(self) -> bool {
        self != Self::NONSCALING
    }
}

/// The seed of the item hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seed(pub(super) u64);

impl Seed {
    pub fn from_bytes(secret: &[u8]) -> Self {
        Self(xxh3_64(secret))
    }
}

/// How long items live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifetime {
    pub(super) seconds: u32,
    /// Whether adding a present item starts its life again.
    pub(super) refresh: bool,
}

impl Lifetime {
    pub const MAX_SECONDS: u32 = u32::MAX;

    pub fn new(seconds: u64, refresh: bool) -> Option<Self> {
        u32::try_from(seconds).ok().filter(|&s| s > 0).map(|seconds| Self { seconds, refresh })
    }

    pub fn seconds(self) -> u32 {
        self.seconds
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Native,
    RedisBloom,
}

impl Layout {
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::RedisBloom => "redisbloom",
        }
    }

    pub fn from_name(name: &[u8]) -> Option<Self> {
        [Self::Native, Self::RedisBloom]
            .into_iter()
            .find(|layout| name.eq_ignore_ascii_case(layout.name().as_bytes()))
    }
}

/// Everything that creation needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Params {
    pub rate: ErrorRate,
    pub capacity: Capacity,
    /// False if `capacity` is only the default, so that the filter will probably outgrow it.
    pub sized: bool,
    pub expansion: Expansion,
    pub layout: Layout,
    pub seed: Option<Seed>,
    pub lifetime: Option<Lifetime>,
}

impl Params {
    pub const DEFAULT: Self = Self {
        rate: ErrorRate::DEFAULT,
        capacity: Capacity::DEFAULT,
        sized: false,
        expansion: Expansion::DEFAULT,
        layout: Layout::Native,
        seed: None,
        lifetime: None,
    };
}
