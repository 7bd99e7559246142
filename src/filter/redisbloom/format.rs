//! RedisBloom's saved forms: the fields of its RDB value, and its BF.SCANDUMP header.

use bytes::{Buf, BufMut};

use super::{EXACT_SIZES, Layer, NONSCALING, RedisBloom, WIDE_HASH};
use crate::filter::error::{Error, Result, require};
use crate::filter::memory::Allowance;
use crate::filter::params::{MAX_BYTES, MAX_LAYERS};

/// The encoding version that is written. Version 3, which lacks the growth, is read too.
pub const RDB_VERSION: i32 = 4;
const GROWTH_BEFORE_IT_WAS_SAVED: u64 = 2;

/// One field of an RDB value.
pub enum Field<'a> {
    Unsigned(u64),
    Double(f64),
    Bytes(&'a [u8]),
}

/// Reads the fields of an RDB value.
pub trait FieldSource {
    fn unsigned(&mut self) -> Result<u64>;
    fn double(&mut self) -> Result<f64>;
    fn bytes(&mut self) -> Result<Box<[u8]>>;
}

impl RedisBloom {
    /// The one way from saved values to a filter. It bounds the count before it reads any layer.
    fn assemble(
        items: u64,
        count: u64,
        options: u64,
        growth: u64,
        mut read_layer: impl FnMut() -> Result<Layer>,
    ) -> Result<Self> {
        require((1..=MAX_LAYERS as u64).contains(&count), "the layer count is out of range")?;
        let known = u64::from(EXACT_SIZES | WIDE_HASH | NONSCALING);
        require(options & !known == 0, "it has unknown options")?;
        let options = options as u32;
        if options & WIDE_HASH == 0 {
            return Err(Error::TooOld);
        }
        let growth = u32::try_from(growth).ok().filter(|&g| g > 0 || options & NONSCALING != 0);
        let growth = growth.ok_or(Error::BadData("the expansion is out of range"))?;
        let layers = (0..count).map(|_| read_layer()?.checked()).collect::<Result<_>>()?;
        let filter = Self { options, growth, layers };
        require(filter.bytes() <= MAX_BYTES, "the size is out of range")?;
        require(filter.items() == items, "the item counts disagree")?;
        Ok(filter)
    }

    pub fn read_rdb(
        source: &mut impl FieldSource,
        version: i32,
        allowance: &mut Allowance,
    ) -> Result<Self> {
        match version {
            ..3 => return Err(Error::TooOld),
            3..=RDB_VERSION => {}
            _ => return Err(Error::TooNew),
        }
        let (items, count, options) = (source.unsigned()?, source.unsigned()?, source.unsigned()?);
        let growth = if version == 3 { GROWTH_BEFORE_IT_WAS_SAVED } else { source.unsigned()? };
        Self::assemble(items, count, options, growth, || {
            let (capacity, error) = (source.unsigned()?, source.double()?);
            let (hashes, bits_per_item) = (source.unsigned()?, source.double()?);
            let (bits, log_bits) = (source.unsigned()?, source.unsigned()?);
            let (data, items) = (source.bytes()?, source.unsigned()?);
            let data_len = data.len() as u64;
            allowance.take_allocated(data_len)?;
            Ok(Layer {
                capacity,
                items,
                error,
                bits_per_item,
                hashes,
                bits,
                log_bits,
                data_len,
                data,
            })
        })
    }

    pub fn rdb_fields(&self) -> impl Iterator<Item = Field<'_>> {
        use Field::{Bytes, Double, Unsigned};
        let top = [self.items(), self.layers.len() as u64, self.options.into(), self.growth.into()];
        top.into_iter().map(Unsigned).chain(self.layers.iter().flat_map(|layer| {
            [
                Unsigned(layer.capacity),
                Double(layer.error),
                Unsigned(layer.hashes),
                Double(layer.bits_per_item),
                Unsigned(layer.bits),
                Unsigned(layer.log_bits),
                Bytes(&layer.data),
                Unsigned(layer.items),
            ]
        }))
    }

    /// A filter whose layers are not allocated yet. The header has no version: its length tells
    /// the current form from the early one, which lacks the growth and has 32-bit capacities.
    pub fn read_header(mut input: &[u8]) -> Result<Self> {
        let length = input.len() as u64;
        if length < 20 {
            return Err(Error::NotAHeader);
        }
        let (items, count) = (input.get_u64_le(), u64::from(input.get_u32_le()));
        let options = input.get_u32_le().into();
        let early = length == 16 + 49 * count;
        if !early && length != 20 + 53 * count {
            return Err(Error::NotAHeader);
        }
        let growth = if early { GROWTH_BEFORE_IT_WAS_SAVED } else { input.get_u32_le().into() };
        Self::assemble(items, count, options, growth, || {
            Ok(Layer {
                data_len: input.try_get_u64_le()?,
                bits: input.try_get_u64_le()?,
                items: input.try_get_u64_le()?,
                error: input.try_get_f64_le()?,
                bits_per_item: input.try_get_f64_le()?,
                hashes: input.try_get_u32_le()?.into(),
                capacity: input.try_get_uint_le(if early { 4 } else { 8 })?,
                log_bits: input.try_get_u8()?.into(),
                data: Box::default(),
            })
        })
    }

    pub fn header(&self) -> Vec<u8> {
        let mut out = Vec::new();
        out.put_u64_le(self.items());
        out.put_u32_le(self.layers.len() as u32);
        out.put_u32_le(self.options);
        out.put_u32_le(self.growth);
        for layer in &self.layers {
            out.put_u64_le(layer.data_len);
            out.put_u64_le(layer.bits);
            out.put_u64_le(layer.items);
            out.put_f64_le(layer.error);
            out.put_f64_le(layer.bits_per_item);
            out.put_u32_le(layer.hashes as u32);
            out.put_u64_le(layer.capacity);
            out.put_u8(layer.log_bits as u8);
        }
        out
    }
}
