//! Allocation that can be refused, and the walk that lets a host measure or move allocations.

use std::alloc::{Layout, alloc_zeroed};
use std::ptr;

use super::error::{Error, Result};
use super::params::{MAX_BYTES, MAX_LAYERS};

/// A request to the host's limits.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    /// The bytes about to be allocated.
    pub extra: u64,
    /// The filter's bytes afterwards.
    pub total: u64,
}

/// Stands between one operation on one filter and the host's limits.
pub struct Allowance<'a> {
    held: u64,
    limits: &'a dyn Fn(Demand) -> Result<()>,
}

impl<'a> Allowance<'a> {
    /// `held` is what the filter takes already.
    pub fn new(held: u64, limits: &'a dyn Fn(Demand) -> Result<()>) -> Self {
        Self { held, limits }
    }

    pub fn unlimited() -> Self {
        Self::new(0, &|_| Ok(()))
    }

    /// Whether `extra` more bytes would be allowed.
    pub(super) fn check(&self, extra: u64) -> Result<()> {
        let total = self.held.saturating_add(extra);
        (self.limits)(Demand { extra, total })?;
        if total > MAX_BYTES { Err(Error::TooLarge) } else { Ok(()) }
    }

    pub(super) fn take(&mut self, extra: u64) -> Result<()> {
        self.check(extra)?;
        self.held += extra;
        Ok(())
    }

    /// Counts bytes that the host has allocated already.
    pub(super) fn take_allocated(&mut self, bytes: u64) -> Result<()> {
        self.held += bytes;
        self.check(0)
    }
}

/// `count` blocks of `N` zero bytes. Pages that are never written take no physical memory.
pub(super) fn zeroed<const N: usize>(count: u64) -> Result<Box<[[u8; N]]>> {
    let count = usize::try_from(count).map_err(|_| Error::OutOfMemory)?;
    let layout = Layout::array::<[u8; N]>(count).map_err(|_| Error::OutOfMemory)?;
    if layout.size() == 0 {
        return Ok(Box::default());
    }
    // SAFETY: the layout's size is not zero.
    let start = unsafe { alloc_zeroed(layout) };
    if start.is_null() {
        return Err(Error::OutOfMemory);
    }
    // SAFETY: the global allocator gave this block for exactly this slice's layout, and zero
    // bytes are valid values.
    Ok(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(start.cast(), count)) })
}

/// Sets in `target` the bits of `source`. Blocks that would not change are not written, so that
/// untouched pages stay untouched.
pub(super) fn or_into(target: &mut [u8], source: &[u8]) {
    const BLOCK: usize = 4096;
    for (target, source) in target.chunks_mut(BLOCK).zip(source.chunks(BLOCK)) {
        if source != &[0; BLOCK][..source.len()] {
            target.iter_mut().zip(source).for_each(|(target, source)| *target |= source);
        }
    }
}

/// Visits allocations, and may move them.
pub struct Mover<'a>(&'a mut dyn FnMut(*mut u8) -> *mut u8);

impl<'a> Mover<'a> {
    /// # Safety
    ///
    /// Given the start of a block from the global allocator, `visit` must return that address, or
    /// free the block and return a copy of it from the same allocator. It must not panic.
    pub unsafe fn new(visit: &'a mut dyn FnMut(*mut u8) -> *mut u8) -> Self {
        Self(visit)
    }

    pub(super) fn slice<T>(&mut self, slot: &mut Box<[T]>) {
        if size_of_val(&**slot) > 0 {
            let old = Box::into_raw(std::mem::take(slot));
            let new = ptr::slice_from_raw_parts_mut((self.0)(old.cast()).cast(), old.len());
            // SAFETY: by `new`'s contract, this is the same slice in a block that we alone own.
            *slot = unsafe { Box::from_raw(new) };
        }
    }

    pub fn boxed<T>(&mut self, slot: &mut Box<T>) {
        const { assert!(size_of::<T>() > 0) };
        // SAFETY: the box is read out and written back with nothing between that can panic, and by
        // `new`'s contract the result is the same value in a block that we alone own.
        unsafe {
            let old = Box::into_raw(ptr::read(slot));
            ptr::write(slot, Box::from_raw((self.0)(old.cast()).cast()));
        }
    }
}

/// Inserts into a slice that has no spare room, which keeps small filters small.
pub(super) fn insert<T>(slice: &mut Box<[T]>, index: usize, value: T) -> Result<()> {
    let mut values = std::mem::take(slice).into_vec();
    let outcome = values.try_reserve_exact(1).map(|()| values.insert(index, value));
    *slice = values.into_boxed_slice();
    outcome.map_err(|_| Error::OutOfMemory)
}

/// Inserts a layer of either layout. One past the limit is refused before it is made.
pub(super) fn insert_layer<L>(
    layers: &mut Box<[L]>,
    index: usize,
    make: impl FnOnce() -> Result<L>,
) -> Result<()> {
    if layers.len() >= MAX_LAYERS {
        return Err(Error::TooManyLayers);
    }
    insert(layers, index, make()?)
}
