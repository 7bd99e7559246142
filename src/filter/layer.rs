//! One native layer: a blocked Bloom filter of fixed size.

use super::batch::{BATCH, Hashes, Picks};
use super::error::Result;
use super::hash::{Hash, Width};
use super::kernel::{Kernel, Portable};
use super::line::{Choices, FAR_BYTES, LINE_BYTES, prefetch};
use super::lines::Lines;
use super::memory::Allowance;
use super::plan::Blueprint;
use super::sizing::Shape;

/// A smaller layer stays in the processor's caches, where prefetching only costs time.
const PREFETCH_BYTES: u64 = 32 << 10;

pub(super) struct Layer {
    pub shape: Shape,
    pub width: Option<Width>,
    pub capacity: u64,
    /// The adds that answered 1 here. No bit is set while this is 0.
    pub items: u64,
    pub lines: Lines,
}

impl Layer {
    pub fn unallocated(Blueprint { shape, capacity, width }: Blueprint, items: u64) -> Self {
        Self { shape, width, capacity, items, lines: Lines::unallocated(shape.lines()) }
    }

    pub fn new(blueprint: Blueprint, allowance: &mut Allowance) -> Result<Self> {
        let mut layer = Self::unallocated(blueprint, 0);
        allowance.take(layer.bytes())?;
        layer.lines.allocate()?;
        Ok(layer)
    }

    pub fn try_clone(&self, allowance: &mut Allowance) -> Result<Self> {
        let Self { shape, width, capacity, items, .. } = *self;
        let mut copy = Self::new(Blueprint { shape, capacity, width }, allowance)?;
        copy.lines.or(&self.lines);
        copy.items = items;
        Ok(copy)
    }

    pub fn bytes(&self) -> u64 {
        size_of::<Self>() as u64 + self.lines.bytes()
    }

    pub fn estimated_rate(&self) -> f64 {
        self.shape.rate(self.items) + self.width.map_or(0.0, |w| w.collision_rate(self.items))
    }

    pub fn is_large(&self) -> bool {
        self.lines.bytes() >= PREFETCH_BYTES
    }

    #[inline(always)]
    pub fn is_far(&self) -> bool {
        self.lines.bytes() >= FAR_BYTES
    }

    /// The bits that place an item in the first part.
    #[inline(always)]
    fn key(&self, hash: Hash) -> Hash {
        self.width.map_or(hash, |width| Hash::of_fingerprint(width.fingerprint(hash)))
    }

    #[inline(always)]
    fn index(&self, part: u8, key: Hash) -> u64 {
        let lines = self.shape.part_lines;
        u64::from(part) * lines + ((u128::from(key.a) * u128::from(lines)) >> 64) as u64
    }

    /// Starts to fetch an item's lines in the first `parts` parts.
    #[inline(always)]
    pub fn prefetch(&self, hash: Hash, parts: u8) {
        let (mut key, far) = (self.key(hash), self.is_far());
        prefetch(self.lines.get(self.index(0, key)), far);
        for part in 1..parts {
            key = key.next();
            prefetch(self.lines.get(self.index(part, key)), far);
        }
    }

    #[inline(always)]
    fn part_has(&self, kernel: impl Kernel, choices: &Choices, part: u8, key: Hash) -> bool {
        kernel.has(self.lines.get(self.index(part, key)), choices.pattern(key))
    }

    #[inline(always)]
    fn later_parts_have(&self, kernel: impl Kernel, choices: &Choices, mut key: Hash) -> bool {
        let mut present = true;
        for part in 1..self.shape.parts {
            key = key.next();
            present &= self.part_has(kernel, choices, part, key);
        }
        present
    }

    #[inline(always)]
    fn has(&self, kernel: impl Kernel, key: Hash) -> bool {
        let choices = Choices::of(self.shape.lanes);
        self.part_has(kernel, choices, 0, key) && self.later_parts_have(kernel, choices, key)
    }

    /// The picks that this layer may contain. The first part goes first for them all, so that most
    /// absent items cost one line. The first `fetched` parts have been prefetched.
    #[inline(always)]
    pub fn present(
        &self,
        kernel: impl Kernel,
        hashes: &Hashes,
        picks: Picks,
        fetched: u8,
    ) -> Picks {
        let (choices, parts) = (Choices::of(self.shape.lanes), self.shape.parts);
        let hits = if fetched == 0 && self.width.is_none() && hashes.len() > 1 {
            self.first_part_hits(kernel, choices, hashes, picks)
        } else {
            picks.filter(
                #[inline(always)]
                |position| self.part_has(kernel, choices, 0, self.key(hashes[position])),
            )
        };
        if parts == 1 {
            return hits;
        }
        if fetched < parts && self.is_large() {
            for position in hits.each() {
                self.prefetch(hashes[position], parts);
            }
        }
        hits.filter(
            #[inline(always)]
            |position| self.later_parts_have(kernel, choices, self.key(hashes[position])),
        )
    }

    /// Fetches and then probes the first part of a layer that places items by their whole hash.
    /// Lookups spend most of their time here, so each line is located only once.
    #[inline(always)]
    fn first_part_hits(
        &self,
        kernel: impl Kernel,
        choices: &Choices,
        hashes: &Hashes,
        picks: Picks,
    ) -> Picks {
        let (mut lines, far) = ([&[0; LINE_BYTES]; BATCH], self.is_far());
        for position in picks.each() {
            lines[position] = self.lines.get(self.index(0, hashes[position]));
            prefetch(lines[position], far);
        }
        picks.filter(
            #[inline(always)]
            |position| kernel.has(lines[position], choices.pattern(hashes[position])),
        )
    }

    /// Sets an item's bits in one part, and gives whether any was new. A line that has them is not
    /// written, so that a repeat copies no page while a snapshot is being saved.
    #[inline(always)]
    fn set_part(&mut self, kernel: impl Kernel, choices: &Choices, part: u8, key: Hash) -> bool {
        let (line, pattern) = (self.lines.get_mut(self.index(part, key)), choices.pattern(key));
        let new = !kernel.has(line, pattern);
        if new {
            kernel.set(line, pattern);
        }
        new
    }

    /// Sets an item's bits without counting it, and gives whether any was new.
    #[inline(always)]
    fn set(&mut self, kernel: impl Kernel, choices: &Choices, mut key: Hash) -> bool {
        let mut new = self.set_part(kernel, choices, 0, key);
        for part in 1..self.shape.parts {
            key = key.next();
            new |= self.set_part(kernel, choices, part, key);
        }
        new
    }

    /// See `Layers::fill`.
    #[inline(always)]
    pub fn fill(
        &mut self,
        kernel: impl Kernel,
        hashes: &Hashes,
        picks: Picks,
        added: &mut Picks,
    ) -> Option<usize> {
        let choices = Choices::of(self.shape.lanes);
        if picks.len() as u64 <= self.capacity - self.items {
            let new = picks.filter(
                #[inline(always)]
                |position| self.set(kernel, choices, self.key(hashes[position])),
            );
            self.items += new.len() as u64;
            added.insert_all(new);
            return None;
        }
        for position in picks.each() {
            let key = self.key(hashes[position]);
            if !self.has(kernel, key) {
                if self.items == self.capacity {
                    return Some(position);
                }
                added.insert_if(position, self.set(kernel, choices, key));
                self.items += 1;
            }
        }
        None
    }

    /// Takes and counts an item, for which the caller has found room.
    pub fn force(&mut self, hash: Hash) {
        self.store(self.key(hash));
    }

    /// The item counts even if its bits were set: its add answers 1.
    fn store(&mut self, key: Hash) {
        self.set(Portable, Choices::of(self.shape.lanes), key);
        self.items += 1;
    }

    pub fn has_fingerprint(&self, fingerprint: u64) -> bool {
        self.has(Portable, Hash::of_fingerprint(fingerprint))
    }

    /// Takes distinct fingerprints of this layer's width, for which the caller has found room.
    pub fn pour(&mut self, fingerprints: impl Iterator<Item = u64>) {
        fingerprints.for_each(|fingerprint| self.store(Hash::of_fingerprint(fingerprint)));
    }
}
