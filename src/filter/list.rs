//! The small form: a sorted list of fingerprints, as large as its content and nearly exact.

use super::error::Result;
use super::hash::Width;
use super::memory::{Mover, insert};

#[derive(Clone)]
pub(super) enum List {
    Four(Box<[u32]>),
    Eight(Box<[u64]>),
}

impl List {
    /// From fingerprints of this width, in rising order.
    pub fn new(width: Width, sorted: impl IntoIterator<Item = u64>) -> Self {
        match width {
            Width::Four => Self::Four(sorted.into_iter().map(|print| print as u32).collect()),
            Width::Eight => Self::Eight(sorted.into_iter().collect()),
        }
    }

    pub fn width(&self) -> Width {
        match self {
            Self::Four(_) => Width::Four,
            Self::Eight(_) => Width::Eight,
        }
    }

    pub fn items(&self) -> u64 {
        match self {
            Self::Four(prints) => prints.len() as u64,
            Self::Eight(prints) => prints.len() as u64,
        }
    }

    pub fn bytes(&self) -> u64 {
        self.items() * self.width() as u64
    }

    pub fn iter(&self) -> impl Iterator<Item = u64> {
        let (four, eight): (&[u32], &[u64]) = match self {
            Self::Four(prints) => (prints, &[]),
            Self::Eight(prints) => (&[], prints),
        };
        four.iter().map(|&print| print.into()).chain(eight.iter().copied())
    }

    /// Where the fingerprint belongs, if it is absent.
    #[inline]
    pub fn gap_for(&self, fingerprint: u64) -> Option<usize> {
        match self {
            Self::Four(prints) => prints.binary_search(&(fingerprint as u32)).err(),
            Self::Eight(prints) => prints.binary_search(&fingerprint).err(),
        }
    }

    pub fn insert(&mut self, gap: usize, fingerprint: u64) -> Result<()> {
        match self {
            Self::Four(prints) => insert(prints, gap, fingerprint as u32),
            Self::Eight(prints) => insert(prints, gap, fingerprint),
        }
    }

    pub fn relocate(&mut self, mover: &mut Mover) {
        match self {
            Self::Four(prints) => mover.slice(prints),
            Self::Eight(prints) => mover.slice(prints),
        }
    }
}
