//! What a key of ours holds.

use crate::filter::{Allowance, Chunk, Filter, Loader, Mover, Receipt, Result, Scans};

pub struct Value {
    pub state: State,
    pub scans: Scans,
    /// The last chunk of the load that made this filter. Like `scans`, it is never saved.
    pub receipt: Receipt,
}

pub enum State {
    Ready(Filter),
    Loading(Box<Loader>),
}

// The header of every small filter is one such block, so its size class matters.
const _: () = assert!(size_of::<Value>() <= 64);

impl From<State> for Value {
    fn from(state: State) -> Self {
        Self { state, scans: Scans::default(), receipt: Receipt::default() }
    }
}

impl From<Filter> for Value {
    fn from(filter: Filter) -> Self {
        State::Ready(filter).into()
    }
}

impl From<Loader> for Value {
    fn from(mut loader: Loader) -> Self {
        loader.finish().map_or_else(|| State::Loading(Box::new(loader)), State::Ready).into()
    }
}

impl Value {
    #[inline]
    pub fn bytes(&self) -> u64 {
        match &self.state {
            State::Ready(filter) => filter.bytes(),
            State::Loading(loader) => loader.filter().bytes(),
        }
    }

    /// What BF.LOADCHUNK would need to make this value.
    pub(super) fn chunks(&self) -> Box<dyn Iterator<Item = Chunk<'_>> + '_> {
        match &self.state {
            State::Ready(filter) => Box::new(filter.chunks()),
            State::Loading(loader) => Box::new(loader.chunks()),
        }
    }

    pub(super) fn try_clone(&self, allowance: &mut Allowance) -> Result<Self> {
        Ok(match &self.state {
            State::Ready(filter) => filter.try_clone(allowance)?.into(),
            State::Loading(loader) => loader.try_clone(allowance)?.into(),
        })
    }

    pub(super) fn relocate(&mut self, mover: &mut Mover) {
        match &mut self.state {
            State::Ready(filter) => filter.relocate(mover),
            State::Loading(loader) => {
                mover.boxed(loader);
                loader.relocate(mover);
            }
        }
    }
}
