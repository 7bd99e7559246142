//! One native layer: a blocked Bloom filter of fixed size.

use super::batch::{BATCH, Hashes, Picks};
use super::error::Result;
use super::hash::{Hash, Width};
use super::line::{Choices, Kernel, Portable, prefetch};
use super::lines::Lines;
use super::memory::Allowance;
use super::plan::Blueprint;
use super::sizing::Shape;

/// A smaller layer stays in the processor's own caches, where prefetching only costs time.
const PREFETCH_BYTES: u64 = 128 << 10;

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
        let mut key = self.key(hash);
        prefetch(self.lines.get(self.index(0, key)));
        for part in 1..parts {
            key = key.next();
            prefetch(self.lines.get(self.index(part, key)));
        }
    }

    /// Removes the picks that this layer may contain. It goes part by part, so that most absent
    /// items cost one line. The first `fetched` parts have been prefetched.
    #[inline(always)]
    pub fn drop_present(
        &self,
        kernel: impl Kernel,
        hashes: &Hashes,
        picks: &mut Picks,
        fetched: u8,
    ) {
        let choices = Choices::of(self.shape.lanes);
        let has =
            |part, key| kernel.has(self.lines.get(self.index(part, key)), choices.pattern(key));
        if let [only] = **picks {
            let present = self.has(kernel, self.key(hashes[usize::from(only)]));
            return picks.retain(|_| !present);
        }
        if fetched == 0 && self.is_large() {
            picks.each().for_each(|position| self.prefetch(hashes[position], 1));
        }
        let mut hits = picks.clone();
        hits.retain(
            #[inline(always)]
            |position| has(0, self.key(hashes[position])),
        );
        if self.shape.parts > 1 && !hits.is_empty() {
            let mut keys = [Hash::default(); BATCH];
            hits.each().for_each(|position| keys[position] = self.key(hashes[position]));
            for part in 1..self.shape.parts {
                for position in hits.each() {
                    keys[position] = keys[position].next();
                    if part >= fetched {
                        prefetch(self.lines.get(self.index(part, keys[position])));
                    }
                }
                hits.retain(
                    #[inline(always)]
                    |position| has(part, keys[position]),
                );
            }
        }
        picks.remove(&hits);
    }

    #[inline(always)]
    fn has(&self, kernel: impl Kernel, mut key: Hash) -> bool {
        let choices = Choices::of(self.shape.lanes);
        for part in 0..self.shape.parts {
            if !kernel.has(self.lines.get(self.index(part, key)), choices.pattern(key)) {
                return false;
            }
            key = key.next();
        }
        true
    }

    /// Whether the item was new. A line that has its bits is not written, so that a repeat copies
    /// no page while a snapshot is being saved.
    #[inline(always)]
    fn insert(&mut self, kernel: impl Kernel, choices: &Choices, mut key: Hash) -> bool {
        let mut new = false;
        for part in 0..self.shape.parts {
            if part > 0 {
                key = key.next();
            }
            let (line, pattern) = (self.lines.get_mut(self.index(part, key)), choices.pattern(key));
            if !kernel.has(line, pattern) {
                kernel.set(line, pattern);
                new = true;
            }
        }
        self.items += u64::from(new);
        new
    }

    /// See `Layers::fill`.
    #[inline(always)]
    pub fn fill(
        &mut self,
        kernel: impl Kernel,
        hashes: &Hashes,
        picks: &Picks,
        added: &mut Picks,
    ) -> Option<usize> {
        let choices = Choices::of(self.shape.lanes);
        for &position in picks.iter() {
            let key = self.key(hashes[usize::from(position)]);
            if self.items < self.capacity {
                added.push_if(position, self.insert(kernel, choices, key));
            } else if !self.has(kernel, key) {
                return Some(position.into());
            }
        }
        None
    }

    pub fn has_fingerprint(&self, fingerprint: u64) -> bool {
        self.has(Portable, Hash::of_fingerprint(fingerprint))
    }

    /// Takes distinct fingerprints of this layer's width, for which the caller has found room.
    pub fn pour(&mut self, fingerprints: impl Iterator<Item = u64>) {
        let choices = Choices::of(self.shape.lanes);
        for fingerprint in fingerprints {
            // Each counts even if its bits were set: its add answered 1.
            let new = self.insert(Portable, choices, Hash::of_fingerprint(fingerprint));
            self.items += u64::from(!new);
        }
    }
}
