//! One layer of RedisBloom's layout: a plain bit array, probed at `(a + i*b) mod m`.

use bitvec::prelude::{BitSlice, Lsb0};
use bitvec::view::BitView;

use crate::filter::batch::{BATCH, Hashes, Picks};
use crate::filter::error::{Error, Result, require};
use crate::filter::hash::Hash;
use crate::filter::line::{FAR_BYTES, prefetch};
use crate::filter::memory::{Allowance, or_into, zeroed};
use crate::filter::params::MAX_BYTES;

/// The smallest rate that a double can hold needs 1,074.
const MAX_HASHES: u64 = 1100;
/// Keeps the sum of all layers' items, which starts a header, from spelling the native magic.
const MAX_COUNT: u64 = 1 << 43;
/// How many items ahead an add fetches.
const LOOKAHEAD: usize = 3;

pub(in crate::filter) struct Layer {
    pub capacity: u64,
    pub items: u64,
    pub error: f64,
    pub bits_per_item: f64,
    pub hashes: u64,
    /// The modulus `m`.
    pub bits: u64,
    /// The logarithm of `bits` in filters that round sizes to a power of two, and otherwise 0.
    pub log_bits: u64,
    pub data_len: u64,
    /// Empty until allocated.
    pub data: Box<[u8]>,
}

impl Layer {
    /// A new layer that is not allocated yet, sized with RedisBloom's own rounded constants.
    #[allow(clippy::approx_constant)]
    pub fn outline(mut capacity: u64, error: f64, exact_size: bool) -> Result<Self> {
        if error == 0.0 {
            return Err(Error::Conflict(
                "filter has halved its error rate to zero and cannot grow",
            ));
        }
        // The value is saved. A correctly rounded logarithm is the same on every platform, and
        // agrees with the C library's that RedisBloom uses more often than `libm`'s does.
        let bits_per_item = -pxfm::f_log(error) / 0.480453013918201;
        let needed = capacity as f64 * bits_per_item;
        if needed >= 8.0 * MAX_BYTES as f64 || capacity > MAX_COUNT / 4 {
            return Err(Error::TooLarge);
        }
        let needed = (needed as u64).max(1);
        let (bits, log_bits) = if exact_size {
            (needed.next_multiple_of(64), 0)
        } else {
            let log_bits = (needed.ilog2() + 1).max(6);
            capacity += (((1 << log_bits) - needed) as f64 / bits_per_item) as u64;
            (1 << log_bits, log_bits.into())
        };
        let hashes = libm::ceil(0.693147180559945 * bits_per_item) as u64;
        let (data_len, data) = (bits / 8, Box::default());
        Self { capacity, items: 0, error, bits_per_item, hashes, bits, log_bits, data_len, data }
            .checked()
    }

    /// The one check, for new layers and saved ones.
    pub fn checked(mut self) -> Result<Self> {
        require((1..=MAX_BYTES).contains(&self.data_len), "a layer's size is out of range")?;
        require((1..=MAX_HASHES).contains(&self.hashes), "a layer's hash count is out of range")?;
        require(self.log_bits < 64, "a layer's bit count is out of range")?;
        if self.log_bits > 0 {
            // Early versions store 0 here, and current ones refuse that.
            self.bits = 1 << self.log_bits;
        }
        require((1..=8 * self.data_len).contains(&self.bits), "a layer's bits and bytes differ")?;
        require(self.error > 0.0 && self.error < 1.0, "a layer's error rate is out of range")?;
        require(self.bits_per_item > 0.0, "a layer's bits an item are out of range")?;
        let counts_fit = (1..=MAX_COUNT).contains(&self.capacity) && self.items <= MAX_COUNT;
        require(counts_fit, "a layer's capacity or item count is out of range")?;
        Ok(self)
    }

    pub fn allocate(&mut self, allowance: &mut Allowance) -> Result<()> {
        allowance.take(self.bytes())?;
        self.data = zeroed::<1>(self.data_len)?.into_vec().into_flattened().into_boxed_slice();
        Ok(())
    }

    pub fn emptied(&self, allowance: &mut Allowance) -> Result<Self> {
        let mut empty = Self { items: 0, data: Box::default(), ..*self };
        empty.allocate(allowance)?;
        Ok(empty)
    }

    pub fn try_clone(&self, allowance: &mut Allowance) -> Result<Self> {
        let mut copy = self.emptied(allowance)?;
        or_into(&mut copy.data, &self.data);
        copy.items = self.items;
        Ok(copy)
    }

    /// The size as RedisBloom reports it.
    pub fn bytes(&self) -> u64 {
        64 + self.data_len
    }

    /// The textbook's figure, which this layout misses when a layer is small and its rate low.
    pub fn estimated_rate(&self) -> f64 {
        let hashes = self.hashes as f64;
        libm::pow(-libm::expm1(-hashes * self.items as f64 / self.bits as f64), hashes)
    }

    #[inline(always)]
    fn position(&self, hash: Hash, probe: u64) -> usize {
        (hash.a.wrapping_add(probe.wrapping_mul(hash.b)) % self.bits) as usize
    }

    #[inline(always)]
    fn view(&self) -> &BitSlice<u8, Lsb0> {
        self.data.view_bits()
    }

    fn has(&self, hash: Hash) -> bool {
        (0..self.hashes).all(|probe| self.view()[self.position(hash, probe)])
    }

    /// Removes the picks that this layer may contain, taking one probe of them all at a time.
    pub fn drop_present(&self, hashes: &Hashes, picks: &mut Picks) {
        if picks.len() <= 1 {
            return picks.remove(picks.filter(|item| self.has(hashes[item])));
        }
        let mut hits = *picks;
        let mut positions = [0; BATCH];
        for probe in 0..self.hashes {
            for item in hits.each() {
                positions[item] = self.position(hashes[item], probe);
                self.prefetch_bit(positions[item]);
            }
            hits = hits.filter(|item| self.view()[positions[item]]);
            if hits.is_empty() {
                return;
            }
        }
        picks.remove(hits);
    }

    #[inline(always)]
    fn prefetch_bit(&self, position: usize) {
        prefetch(&self.data[position / 8], self.data_len >= FAR_BYTES);
    }

    fn prefetch(&self, hash: Hash) {
        (0..self.hashes).for_each(|probe| self.prefetch_bit(self.position(hash, probe)));
    }

    /// See `Layers::fill`.
    pub fn fill(&mut self, hashes: &Hashes, picks: Picks, added: &mut Picks) -> Option<usize> {
        let mut ahead = picks.each().map(|item| hashes[item]);
        ahead.by_ref().take(LOOKAHEAD).for_each(|hash| self.prefetch(hash));
        for item in picks.each() {
            if let Some(hash) = ahead.next() {
                self.prefetch(hash);
            }
            if self.has(hashes[item]) {
                continue;
            }
            if self.items >= self.capacity {
                return Some(item);
            }
            for probe in 0..self.hashes {
                let position = self.position(hashes[item], probe);
                self.data.view_bits_mut::<Lsb0>().set(position, true);
            }
            self.items += 1;
            added.insert_if(item, true);
        }
        None
    }
}
