//! RedisBloom's layout, bit for bit, so that its data comes in and can go back.

mod format;
mod layer;

pub use format::{Field, FieldSource, RDB_VERSION};
pub(super) use layer::Layer;

use super::batch::{self, Hashes, Layers, Picks, Stop};
use super::error::{Error, Result};
use super::hash::Hash;
use super::memory::{Allowance, Mover, insert_layer};
use super::params::{MAX_BUILT_RATE, Params};

/// Option bit: sizes are not rounded up to a power of two.
const EXACT_SIZES: u32 = 1;
/// Option bit: the hash has 64 bits. Filters without it are refused.
const WIDE_HASH: u32 = 4;
const NONSCALING: u32 = 8;

#[derive(Default)]
pub(super) struct RedisBloom {
    options: u32,
    growth: u32,
    /// At least one. The last takes adds.
    pub layers: Box<[Layer]>,
}

#[inline(always)]
pub(super) fn hash(item: &[u8]) -> Hash {
    let a = murmur2::murmur64a(item, 0xc6a4_a793_5bd1_e995);
    Hash { a, b: murmur2::murmur64a(item, a) }
}

impl RedisBloom {
    /// A filter whose first layer is not allocated yet.
    fn outline(params: &Params) -> Result<Self> {
        if params.lifetime.is_some() {
            return Err(Error::Conflict("WINDOW needs LAYOUT native"));
        }
        if params.seed.is_some() {
            return Err(Error::Conflict("SEED needs LAYOUT native"));
        }
        let rate = params.rate.get().min(MAX_BUILT_RATE);
        let (options, growth, error) = match params.expansion.get() {
            0 => (EXACT_SIZES | WIDE_HASH | NONSCALING, 2, rate),
            factor => (EXACT_SIZES | WIDE_HASH, factor.into(), rate / 2.0),
        };
        let first = Layer::outline(params.capacity.get(), error, true)?;
        Ok(Self { options, growth, layers: Box::new([first]) })
    }

    pub fn new(params: &Params, allowance: &mut Allowance) -> Result<Self> {
        let mut filter = Self::outline(params)?;
        filter.layers[0].allocate(allowance)?;
        Ok(filter)
    }

    /// The bytes of the layers that `items` would fill.
    pub fn bytes_to_hold(params: &Params, items: u64) -> Result<u64> {
        let mut filter = Self::outline(params)?;
        while filter.capacity() < items {
            let next = filter.next_layer()?;
            filter.append(next)?;
        }
        Ok(filter.bytes())
    }

    pub fn try_clone(&self, allowance: &mut Allowance) -> Result<Self> {
        let layers = self.layers.iter().map(|layer| layer.try_clone(allowance));
        Ok(Self { layers: layers.collect::<Result<_>>()?, ..*self })
    }

    pub fn emptied(&self, allowance: &mut Allowance) -> Result<Self> {
        // The layout does not mark the layers that a merge put in front. The filter's own are the
        // run at the end in which each has grown from the one before.
        let grew = |earlier: &Layer, later: &Layer| {
            let grown = self.layer_after(earlier, later.error);
            later.error <= earlier.error / 2.0 && grown.is_ok_and(|l| l.capacity == later.capacity)
        };
        let own = self.layers.chunk_by(grew).next_back().unwrap_or(&self.layers);
        Ok(Self { layers: Box::new([own[0].emptied(allowance)?]), ..*self })
    }

    fn newest(&self) -> &Layer {
        &self.layers[self.layers.len() - 1]
    }

    /// The growth factor, or 0 if the filter does not scale.
    pub fn expansion(&self) -> u32 {
        if self.options & NONSCALING == 0 { self.growth } else { 0 }
    }

    fn layer_after(&self, layer: &Layer, error: f64) -> Result<Layer> {
        if self.expansion() == 0 {
            return Err(Error::Full);
        }
        let capacity = layer.capacity.saturating_mul(self.growth.into());
        Layer::outline(capacity, error, self.options & EXACT_SIZES != 0)
    }

    fn next_layer(&self) -> Result<Layer> {
        self.layer_after(self.newest(), self.newest().error / 2.0)
    }

    fn append(&mut self, layer: Layer) -> Result<()> {
        let end = self.layers.len();
        insert_layer(&mut self.layers, end, || Ok(layer))
    }

    /// Takes a layer that a merge brought, in front, so that the filter's own still takes adds.
    pub fn adopt(&mut self, layer: Layer) -> Result<()> {
        insert_layer(&mut self.layers, 0, || Ok(layer))
    }

    /// Removes the picks that may be present.
    pub fn drop_present(&self, hashes: &Hashes, picks: &mut Picks) {
        self.layers.iter().rev().for_each(|layer| layer.drop_present(hashes, picks));
    }

    /// Adds the picks in order, and notes the new ones in `added`.
    pub fn add(
        &mut self,
        hashes: &Hashes,
        picks: &mut Picks,
        added: &mut Picks,
        allowance: &mut Allowance,
    ) -> std::result::Result<(), Stop> {
        batch::add(self, hashes, picks, added, |filter| {
            let mut layer = filter.next_layer()?;
            layer.allocate(allowance)?;
            filter.append(layer)
        })
    }

    pub fn items(&self) -> u64 {
        self.layers.iter().map(|layer| layer.items).sum()
    }

    pub fn capacity(&self) -> u64 {
        self.layers.iter().map(|layer| layer.capacity).sum()
    }

    /// The size as RedisBloom reports it.
    pub fn bytes(&self) -> u64 {
        32 + self.layers.iter().map(Layer::bytes).sum::<u64>()
    }

    /// The layout does not store the asked rate. It is the sum over the layers, those to come
    /// included, which together have the newest one's rate.
    pub fn promised_rate(&self) -> f64 {
        let to_come = if self.expansion() == 0 { 0.0 } else { self.newest().error };
        self.layers.iter().rev().fold(to_come, |sum, layer| sum + layer.error).min(1.0)
    }

    pub fn relocate(&mut self, mover: &mut Mover) {
        mover.slice(&mut self.layers);
        self.layers.iter_mut().for_each(|layer| mover.slice(&mut layer.data));
    }
}

impl Layers for RedisBloom {
    fn drop_known(&self, hashes: &Hashes, picks: &mut Picks) {
        self.layers.iter().rev().skip(1).for_each(|layer| layer.drop_present(hashes, picks));
    }

    fn fill(&mut self, hashes: &Hashes, picks: Picks, added: &mut Picks) -> Option<usize> {
        self.layers[self.layers.len() - 1].fill(hashes, picks, added)
    }
}
