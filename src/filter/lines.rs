//! A layer's lines, stored so that the allocator wastes nothing.
//!
//! jemalloc rounds a large block up by as much as a quarter, but gives powers of two exactly. So
//! the lines are stored in one piece for each 1 in the binary form of their count, largest first,
//! with the last few in one tail. An index lies in the piece of the highest bit in which it differs
//! from the count. Most of a large layer is still in very large blocks, which suits huge pages.

use std::ops::Range;

use super::error::Result;
use super::line::{LINE_BYTES, Line};
use super::memory::{Mover, or_into, zeroed};

/// Fewer than 2 to this power lines, which is 16 KiB, share the tail.
const TAIL_BITS: u32 = 8;
const TAIL_MASK: u64 = (1 << TAIL_BITS) - 1;

pub(super) struct Lines {
    /// The tail, and then a piece for each bit from `TAIL_BITS` up, empty if that bit is 0.
    pieces: Box<[Box<[Line]>]>,
    count: u64,
}

impl Lines {
    /// Lines that must be allocated before any other use.
    pub fn unallocated(count: u64) -> Self {
        Self { pieces: Box::default(), count }
    }

    pub fn allocate(&mut self) -> Result<()> {
        // The largest piece goes first, because it is the likeliest to be refused.
        let sizes = (TAIL_BITS..=self.count.ilog2()).rev().map(|bit| self.count & 1 << bit);
        self.pieces = sizes.chain([self.count & TAIL_MASK]).map(zeroed).collect::<Result<_>>()?;
        self.pieces.reverse();
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        self.count * LINE_BYTES as u64
    }

    #[inline(always)]
    fn locate(&self, index: u64) -> (usize, usize) {
        let bit = ((index ^ self.count) | TAIL_MASK).ilog2();
        ((bit + 1 - TAIL_BITS) as usize, (index & (((1 << bit) - 1) | TAIL_MASK)) as usize)
    }

    #[inline(always)]
    pub fn get(&self, index: u64) -> &Line {
        let (piece, offset) = self.locate(index);
        &self.pieces[piece][offset]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: u64) -> &mut Line {
        let (piece, offset) = self.locate(index);
        &mut self.pieces[piece][offset]
    }

    /// All the bytes, in order.
    pub fn runs(&self) -> impl Iterator<Item = &[u8]> {
        self.pieces.iter().rev().map(|piece| piece.as_flattened())
    }

    /// Appends the bytes of `range` to `out`.
    pub fn read(&self, range: Range<u64>, out: &mut Vec<u8>) {
        let mut start = 0;
        for run in self.runs() {
            out.extend_from_slice(&run[overlap(&range, start, run.len())]);
            start += run.len() as u64;
        }
    }

    /// Sets the bits of `source` in the bytes from `offset` on.
    pub fn or_at(&mut self, offset: u64, mut source: &[u8]) {
        let range = offset..offset + source.len() as u64;
        let mut start = 0;
        for run in self.pieces.iter_mut().rev().map(|piece| piece.as_flattened_mut()) {
            let part = overlap(&range, start, run.len());
            start += run.len() as u64;
            let (head, rest) = source.split_at(part.len());
            or_into(&mut run[part], head);
            source = rest;
        }
    }

    /// Sets the bits of `other`, which has as many lines.
    pub fn or(&mut self, other: &Self) {
        for (target, source) in self.pieces.iter_mut().zip(&other.pieces) {
            or_into(target.as_flattened_mut(), source.as_flattened());
        }
    }

    pub fn relocate(&mut self, mover: &mut Mover) {
        mover.slice(&mut self.pieces);
        self.pieces.iter_mut().for_each(|piece| mover.slice(piece));
    }
}

/// The part of `range` that falls in a run of `len` bytes at `start`, counted from that start.
fn overlap(range: &Range<u64>, start: u64, len: usize) -> Range<usize> {
    let clamp = |position: u64| position.saturating_sub(start).min(len as u64) as usize;
    clamp(range.start)..clamp(range.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indexes_and_byte_ranges_agree_for_any_count() {
        for count in [1, 2, 255, 256, 257, 511, 512, 768, 1000, 4096, 5555] {
            let mut lines = Lines::unallocated(count);
            lines.allocate().unwrap();
            let mut flat = vec![0; lines.bytes() as usize];
            fastrand::Rng::with_seed(count).fill(&mut flat);
            for (index, part) in flat.chunks(7000).enumerate() {
                lines.or_at(index as u64 * 7000, part);
            }
            for (index, line) in flat.chunks(LINE_BYTES).enumerate() {
                assert_eq!(lines.get(index as u64), line);
            }
            let mut read = Vec::new();
            lines.read(3..lines.bytes() - 5, &mut read);
            assert_eq!(read, flat[3..flat.len() - 5]);
        }
    }
}
