//! The data structure. It knows nothing of the server.
//!
//! `Filter` is one of three kinds. `native` starts as a `list` of fingerprints and becomes a `chain`
//! of `layer`s, which `plan` and `sizing` shape and `lines` stores. `window` rotates native filters
//! through time. `redisbloom` is the other product's layout. `items` drives all three a `batch` at a
//! time, and `format` and `dump` save them.

mod batch;
mod chain;
mod dump;
mod error;
mod format;
mod hash;
mod items;
mod kernel;
mod layer;
mod line;
mod lines;
mod list;
mod memory;
mod merge;
mod native;
mod params;
mod plan;
mod redisbloom;
mod sizing;
mod stats;
mod window;

use batch::BATCH;
pub use dump::{Chunk, HEADER_CURSOR, Loader, Receipt, Scans};
pub use error::{Error, Result};
pub use format::FORMAT_VERSION;
pub use items::{Outcome, Progress};
pub use kernel::VectorPath;
pub use memory::{Allowance, Demand, Mover};
use native::Native;
pub use params::{
    Capacity, ErrorRate, Expansion, Layout, Lifetime, MAX_BYTES, MIN_NATIVE_RATE, Params, Seed,
};
use plan::{GENERATIONS, Plan, Schedule};
use redisbloom::RedisBloom;
pub use redisbloom::{Field, FieldSource, RDB_VERSION as REDISBLOOM_RDB_VERSION};
pub use stats::{LayerStats, Stats};
pub use window::Millis;
use window::Window;

pub struct Filter(Kind);

enum Kind {
    Native(Native),
    Window(Box<Window>),
    RedisBloom(Box<RedisBloom>),
}

impl Params {
    fn plan(&self) -> Result<Plan> {
        let schedule = match (self.lifetime, self.sized) {
            (Some(_), _) => Schedule::Generation,
            (None, true) => Schedule::Sized,
            (None, false) => Schedule::Unsized,
        };
        let Self { rate, capacity, expansion, .. } = *self;
        Plan { rate, capacity, expansion, schedule, seed: self.seed.unwrap_or_default() }.checked()
    }

    /// Whether such a filter would be allowed to grow to `items`, or to that many a window.
    pub fn check_growth(&self, items: Capacity, allowance: &Allowance) -> Result<()> {
        if !self.expansion.scales() {
            return Err(Error::Conflict("VALIDATESCALETO cannot be combined with NONSCALING"));
        }
        allowance.check(match (self.layout, self.lifetime) {
            (Layout::RedisBloom, _) => RedisBloom::bytes_to_hold(self, items.get())?,
            (Layout::Native, None) => self.plan()?.bytes_to_hold(items.get()),
            (Layout::Native, Some(_)) => GENERATIONS * self.plan()?.bytes_to_hold(items.get() / 4),
        })
    }
}

impl Filter {
    /// An empty filter. Here and below, only a window looks at `now`.
    pub fn new(params: &Params, now: Millis, allowance: &mut Allowance) -> Result<Self> {
        Ok(Self(match (params.layout, params.lifetime) {
            (Layout::RedisBloom, _) => {
                Kind::RedisBloom(Box::new(RedisBloom::new(params, allowance)?))
            }
            (Layout::Native, None) => Kind::Native(Native::new(params.plan()?, allowance)?),
            (Layout::Native, Some(lifetime)) => {
                Kind::Window(Box::new(Window::new(params.plan()?, lifetime, now, allowance)?))
            }
        }))
    }

    pub fn try_clone(&self, allowance: &mut Allowance) -> Result<Self> {
        allowance.check(self.bytes())?;
        Ok(Self(match &self.0 {
            Kind::Native(native) => Kind::Native(native.try_clone(allowance)?),
            Kind::Window(window) => Kind::Window(Box::new(window.try_clone(allowance)?)),
            Kind::RedisBloom(filter) => Kind::RedisBloom(Box::new(filter.try_clone(allowance)?)),
        }))
    }

    /// An empty filter with the same parameters, or `None` if this one is empty.
    pub fn emptied(&self, allowance: &mut Allowance) -> Result<Option<Self>> {
        Ok(Some(Self(match &self.0 {
            Kind::Native(native) if native.items() > 0 => {
                Kind::Native(Native::new(native.plan, allowance)?)
            }
            Kind::Window(window) if self.natives().any(|native| native.items() > 0) => {
                Kind::Window(Box::new(Window { generations: Box::default(), ..**window }))
            }
            Kind::RedisBloom(filter) if filter.items() > 0 => {
                Kind::RedisBloom(Box::new(filter.emptied(allowance)?))
            }
            _ => return Ok(None),
        })))
    }

    pub fn layout(&self) -> Layout {
        match self.0 {
            Kind::RedisBloom(_) => Layout::RedisBloom,
            Kind::Native(_) | Kind::Window(_) => Layout::Native,
        }
    }

    pub fn has_window(&self) -> bool {
        matches!(self.0, Kind::Window(_))
    }

    /// The native filters inside: itself, or a window's generations.
    fn natives(&self) -> impl Iterator<Item = &Native> {
        let (plain, generations) = match &self.0 {
            Kind::Native(native) => (Some(native), &[][..]),
            Kind::Window(window) => (None, &window.generations[..]),
            Kind::RedisBloom(_) => (None, &[][..]),
        };
        plain.into_iter().chain(generations.iter().map(|generation| &generation.filter))
    }

    /// Whether adding `items` at `now` needs `advance` first. It does not if nothing would change.
    pub fn needs_advance<'a>(&self, items: impl Iterator<Item = &'a [u8]>, now: Millis) -> bool {
        let Kind::Window(window) = &self.0 else { return false };
        let mut items = items.peekable();
        if !window.is_behind(now) {
            return false;
        }
        let mut answers = [true; BATCH];
        while items.peek().is_some() {
            self.may_contain(items.by_ref(), now, &mut answers);
            if window.lifetime.refresh || answers.contains(&false) {
                return true;
            }
        }
        false
    }

    /// Moves a window on to `now`, and frees what has expired. Gives whether anything changed.
    pub fn advance(&mut self, now: Millis) -> bool {
        match &mut self.0 {
            Kind::Window(window) if window.is_behind(now) => {
                window.advance(now);
                true
            }
            _ => false,
        }
    }

    /// The filter's size, without the allocator's rounding.
    #[inline]
    pub fn bytes(&self) -> u64 {
        match &self.0 {
            Kind::Native(native) => size_of::<Self>() as u64 + native.bytes(),
            Kind::Window(window) => size_of::<Self>() as u64 + window.bytes(),
            Kind::RedisBloom(filter) => filter.bytes(),
        }
    }

    /// Shows every allocation to `mover`.
    pub fn relocate(&mut self, mover: &mut Mover) {
        match &mut self.0 {
            Kind::Native(native) => native.relocate(mover),
            Kind::Window(window) => {
                mover.boxed(window);
                window.relocate(mover);
            }
            Kind::RedisBloom(filter) => {
                mover.boxed(filter);
                filter.relocate(mover);
            }
        }
    }
}
