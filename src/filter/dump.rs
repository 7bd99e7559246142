//! A filter as a header and a series of chunks, and the way back.
//!
//! BF.SCANDUMP, AOF rewrites, the native RDB value and the digest are all this one series, and
//! `Loader` is the one way to turn it into a filter. Each chunk comes with a cursor. In the native
//! layout that is the chunk's number, and in RedisBloom's it is 1 plus the layer bytes so far.

use std::borrow::Cow;
use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::{Buf, BufMut};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::error::{Error, Result, require};
use super::format::{self, Detail, MAGIC, seal, unseal};
use super::layer::Layer;
use super::memory::{Allowance, Mover, or_into};
use super::redisbloom::{Field, FieldSource, RedisBloom};
use super::{Filter, Kind, Layout};

pub const HEADER_CURSOR: u64 = 1;
const NATIVE_CHUNK: u64 = 1 << 20;
const REDISBLOOM_CHUNK: u64 = 16 << 20;
/// A native cursor has the chunk's number in its low bits and a stamp above them. Together they
/// have at most 14 digits, so that JavaScript and Lua hold and print them exactly.
const NUMBER_BITS: u32 = 22;
const STAMP_BITS: u32 = 24;
/// A saved value must show this fraction of the bytes that it claims before they are allocated.
const EARNEST: u64 = 32;

pub struct Chunk<'a> {
    pub cursor: u64,
    pub data: Cow<'a, [u8]>,
}

impl Filter {
    pub fn header(&self) -> Vec<u8> {
        format::header(self, Detail::Whole)
    }

    /// The header and every chunk.
    pub fn chunks(&self) -> impl Iterator<Item = Chunk<'_>> {
        self.chunks_until(u64::MAX)
    }

    fn chunks_until(&self, last: u64) -> impl Iterator<Item = Chunk<'_>> {
        let header = Chunk { cursor: HEADER_CURSOR, data: self.header().into() };
        std::iter::successors(Some(header), move |chunk| self.chunk_after(chunk.cursor, last))
    }

    /// Changes when the series of chunks does, and not when an add only sets bits.
    fn stamp(&self) -> u64 {
        match &self.0 {
            Kind::RedisBloom(filter) => filter.layers.len() as u64,
            _ => xxh3_64(&format::header(self, Detail::Outline)),
        }
    }

    /// The native layers that have chunks.
    fn used_layers(&self) -> impl Iterator<Item = &Layer> {
        self.natives().flat_map(|native| native.layers()).filter(|layer| layer.items > 0)
    }

    /// The size of each layer that has chunks.
    fn extents(&self) -> Vec<u64> {
        match &self.0 {
            Kind::RedisBloom(filter) => filter.layers.iter().map(|layer| layer.data_len).collect(),
            _ => self.used_layers().map(|layer| layer.lines.bytes()).collect(),
        }
    }

    /// The layer and the bytes of the chunk that follows `cursor`, as an index into `extents`.
    fn span_after(&self, cursor: u64) -> Option<(usize, Range<u64>)> {
        let (unit, longest) = match self.layout() {
            Layout::Native => (NATIVE_CHUNK, NATIVE_CHUNK),
            Layout::RedisBloom => (1, u64::MAX),
        };
        let mut skip = cursor.checked_sub(HEADER_CURSOR)?;
        for (index, bytes) in self.extents().into_iter().enumerate() {
            match skip.checked_sub(bytes.div_ceil(unit)) {
                Some(rest) => skip = rest,
                None => {
                    return Some((
                        index,
                        skip * unit..bytes.min(longest.saturating_add(skip * unit)),
                    ));
                }
            }
        }
        None
    }

    /// The chunk that follows `cursor`, unless the series ends or its cursor would pass `last`.
    fn chunk_after(&self, cursor: u64, last: u64) -> Option<Chunk<'_>> {
        let (index, span) = self.span_after(cursor).filter(|_| cursor < last)?;
        if let Kind::RedisBloom(filter) = &self.0 {
            let length = (span.end - span.start).min(REDISBLOOM_CHUNK).min(last - cursor);
            let data = &filter.layers[index].data[span.start as usize..][..length as usize];
            return Some(Chunk { cursor: cursor + length, data: data.into() });
        }
        // The count travels with the bits, since adds during a scan outdate the header's.
        let layer = self.used_layers().nth(index)?;
        let mut data = Vec::with_capacity((span.end - span.start) as usize + 16);
        data.put_u64_le(layer.items);
        layer.lines.read(span, &mut data);
        Some(Chunk { cursor: cursor + 1, data: seal(data, self.stamp() ^ (cursor + 1)).into() })
    }

    /// Sets the bits of a chunk in RedisBloom's layout, wherever it belongs.
    pub fn overlay(&mut self, cursor: u64, data: &[u8]) -> Result<()> {
        let start = cursor.checked_sub(data.len() as u64);
        let span = start.and_then(|start| self.span_after(start));
        let (Kind::RedisBloom(filter), Some((index, span))) = (&mut self.0, span) else {
            return Err(Error::ChunkOutOfOrder);
        };
        let target = &mut filter.layers[index].data[span.start as usize..];
        require((1..=target.len()).contains(&data.len()), "the chunk does not fit its layer")?;
        or_into(target, data);
        Ok(())
    }

    fn allocate(&mut self, allowance: &mut Allowance) -> Result<()> {
        allowance.check(self.bytes())?;
        match &mut self.0 {
            Kind::RedisBloom(filter) => {
                filter.layers.iter_mut().try_for_each(|layer| layer.allocate(allowance))
            }
            _ => self.native_layers_mut().try_for_each(|layer| layer.lines.allocate()),
        }
    }

    fn native_layers_mut(&mut self) -> impl Iterator<Item = &mut Layer> {
        let (plain, generations) = match &mut self.0 {
            Kind::Native(native) => (Some(native), &mut [][..]),
            Kind::Window(window) => (None, &mut window.generations[..]),
            Kind::RedisBloom(_) => (None, &mut [][..]),
        };
        let generations = generations.iter_mut().map(|generation| &mut generation.filter);
        plain.into_iter().chain(generations).flat_map(|native| native.layers_mut())
    }

    /// Reads an RDB value of RedisBloom's type.
    pub fn read_redisbloom_rdb(
        source: &mut impl FieldSource,
        version: i32,
        allowance: &mut Allowance,
    ) -> Result<Self> {
        Ok(Self(Kind::RedisBloom(Box::new(RedisBloom::read_rdb(source, version, allowance)?))))
    }

    /// The RDB value, if the filter has RedisBloom's layout.
    pub fn redisbloom_rdb(&self) -> Option<impl Iterator<Item = Field<'_>>> {
        match &self.0 {
            Kind::RedisBloom(filter) => Some(filter.rdb_fields()),
            _ => None,
        }
    }
}

/// What a filter remembers of scans, so that one whose chunks no longer fit together fails at once.
/// It is never saved: a filter on which no scan began has replaced the one that was being scanned.
#[derive(Clone, Copy, Default)]
pub struct Scans(Option<NonZeroU32>);

impl Scans {
    /// The chunk after `cursor`, where 0 asks for the header, or `None` at the end.
    pub fn next<'a>(&mut self, filter: &'a Filter, cursor: u64) -> Result<Option<Chunk<'a>>> {
        static SCANNED: AtomicU64 = AtomicU64::new(0);
        let short = |stamp: u64| (stamp % (1 << STAMP_BITS)) as u32;
        // Native cursors carry a serial number of the filter, and the stamp's difference from that
        // of its first scan, so that scans may overlap. RedisBloom's have no room for either, so
        // only the latest scan's stamp is known.
        let (stamp, native) = (filter.stamp(), filter.layout() == Layout::Native);
        if cursor == 0 && (self.0.is_none() || !native) {
            let serial = if native { SCANNED.fetch_add(1, Relaxed) } else { 0 };
            self.0 = Some(NonZeroU32::MIN.saturating_add(short(stamp ^ serial)));
        }
        let known = self.0.ok_or(Error::ScanInterrupted)?;
        let tag = u64::from((known.get() - 1) ^ short(stamp)) << NUMBER_BITS;
        let chunk = match cursor {
            0 => filter.chunks().next(),
            _ if native && cursor - number(cursor) == tag => {
                filter.chunk_after(number(cursor), u64::MAX)
            }
            _ if !native && tag == 0 => filter.chunk_after(cursor, u64::MAX),
            _ => return Err(Error::ScanInterrupted),
        };
        Ok(chunk.map(|chunk| Chunk { cursor: chunk.cursor | tag, ..chunk }))
    }
}

fn number(cursor: u64) -> u64 {
    cursor % (1 << NUMBER_BITS)
}

/// Recognises a chunk that is sent again.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Receipt(Option<NonZeroU32>);

impl Receipt {
    pub fn of(cursor: u64, data: &[u8]) -> Self {
        Self(Some(NonZeroU32::MIN.saturating_add(xxh3_64_with_seed(data, cursor) as u32)))
    }
}

/// A filter whose chunks are still arriving. It answers no questions until they all have.
pub struct Loader {
    filter: Filter,
    /// The cursor of the last chunk received.
    cursor: u64,
}

impl Loader {
    pub fn is_header(cursor: u64, data: &[u8]) -> bool {
        cursor == HEADER_CURSOR || (number(cursor) == HEADER_CURSOR && data.starts_with(MAGIC))
    }

    fn outline(header: &[u8]) -> Result<Self> {
        let filter = if header.starts_with(MAGIC) {
            format::read_header(header)?
        } else {
            Filter(Kind::RedisBloom(Box::new(RedisBloom::read_header(header)?)))
        };
        Ok(Self { filter, cursor: HEADER_CURSOR })
    }

    pub fn new(header: &[u8], allowance: &mut Allowance) -> Result<Self> {
        let mut loader = Self::outline(header)?;
        loader.filter.allocate(allowance)?;
        Ok(loader)
    }

    /// Reads an RDB value of the native type: cursors, each with its chunk, and then a 0.
    pub fn read_rdb(source: &mut impl FieldSource, allowance: &mut Allowance) -> Result<Self> {
        let mut next = || -> Result<_> {
            let cursor = source.unsigned()?;
            Ok(if cursor == 0 { None } else { Some((cursor, source.bytes()?)) })
        };
        let (_, header) = next()?.filter(|c| c.0 == HEADER_CURSOR).ok_or(Error::NotAHeader)?;
        let mut loader = Self::outline(&header)?;
        let mut owed = loader.filter.extents().iter().sum::<u64>() / EARNEST;
        let mut early = Vec::new();
        let mut coming = next()?;
        while let Some(chunk) = coming.take_if(|_| owed > 0) {
            require(!chunk.1.is_empty() && early.len() < 1 << 16, "it has too many chunks")?;
            if loader.filter.layout() == Layout::Native {
                unseal(&chunk.1, loader.filter.stamp() ^ chunk.0)?;
            }
            owed = owed.saturating_sub(chunk.1.len() as u64);
            early.push(chunk);
            coming = next()?;
        }
        loader.filter.allocate(allowance)?;
        let mut take = |(cursor, data): (u64, Box<[u8]>)| {
            require(loader.accept(cursor, &data)?, "a chunk is repeated")
        };
        early.into_iter().try_for_each(&mut take)?;
        while let Some(chunk) = coming {
            take(chunk)?;
            coming = next()?;
        }
        Ok(loader)
    }

    /// Takes the next chunk. Gives false, and changes nothing, for one that it has had already.
    pub fn accept(&mut self, cursor: u64, data: &[u8]) -> Result<bool> {
        // A chunk of RedisBloom's is bare bits, which can look like anything.
        if cursor == HEADER_CURSOR
            || (self.filter.layout() == Layout::Native && number(cursor) == HEADER_CURSOR)
        {
            return if data == self.filter.header() {
                Ok(false)
            } else {
                Err(Error::ChunkOutOfOrder)
            };
        }
        match self.filter.layout() {
            Layout::Native => self.accept_native(number(cursor), data),
            Layout::RedisBloom => self.accept_redisbloom(cursor, data),
        }
    }

    fn accept_native(&mut self, cursor: u64, data: &[u8]) -> Result<bool> {
        let span = self.filter.span_after(cursor.wrapping_sub(1));
        let (index, span) =
            span.filter(|_| cursor <= self.cursor + 1).ok_or(Error::ChunkOutOfOrder)?;
        let mut bits = unseal(data, self.filter.stamp() ^ cursor)?;
        let items = bits.try_get_u64_le()?;
        let layer = self.filter.native_layers_mut().filter(|layer| layer.items > 0).nth(index);
        let layer = layer.ok_or(Error::ChunkOutOfOrder)?;
        let fits = bits.len() as u64 == span.end - span.start && items <= layer.capacity;
        require(fits, "the chunk does not fit its layer")?;
        if cursor <= self.cursor {
            let mut held = Vec::new();
            layer.lines.read(span, &mut held);
            return if held == bits { Ok(false) } else { Err(Error::ChunkOutOfOrder) };
        }
        layer.lines.or_at(span.start, bits);
        layer.items = layer.items.max(items);
        self.cursor = cursor;
        Ok(true)
    }

    fn accept_redisbloom(&mut self, cursor: u64, data: &[u8]) -> Result<bool> {
        let start = cursor.checked_sub(data.len() as u64).ok_or(Error::ChunkOutOfOrder)?;
        if start != self.cursor {
            let held = self.filter.chunk_after(start, cursor.min(self.cursor));
            let repeat = held.is_some_and(|held| *held.data == *data);
            return if repeat { Ok(false) } else { Err(Error::ChunkOutOfOrder) };
        }
        self.filter.overlay(cursor, data)?;
        self.cursor = cursor;
        Ok(true)
    }

    /// Takes out the filter, if every chunk has come. The loader is then of no further use.
    pub fn finish(&mut self) -> Option<Filter> {
        let spent = || Filter(Kind::RedisBloom(Box::default()));
        let whole = self.filter.span_after(self.cursor).is_none();
        whole.then(|| std::mem::replace(&mut self.filter, spent()))
    }

    /// The header and the chunks received.
    pub fn chunks(&self) -> impl Iterator<Item = Chunk<'_>> {
        self.filter.chunks_until(self.cursor)
    }

    pub fn try_clone(&self, allowance: &mut Allowance) -> Result<Self> {
        Ok(Self { filter: self.filter.try_clone(allowance)?, cursor: self.cursor })
    }

    /// The filter so far. It lacks items, so only its shape means anything.
    pub fn filter(&self) -> &Filter {
        &self.filter
    }

    pub fn relocate(&mut self, mover: &mut Mover) {
        self.filter.relocate(mover);
    }
}
