//! The union of filters.
//!
//! A source layer is ORed into a layer of the same shape only if their union still fits that
//! layer's capacity, which the bits set tell. Any other is copied in whole. So no layer passes its
//! own rate, and the result's rate is at most the sum of its sources'.

use super::error::{Error, Result};
use super::layer::Layer;
use super::list::List;
use super::memory::{Allowance, or_into};
use super::native::{Form, Native};
use super::redisbloom::{self, RedisBloom};
use super::{Filter, Kind};

/// A first look at this many bytes rules out most pairs of layers whose union is too large.
const SAMPLE_BYTES: usize = 8192;
/// How much longer each further look is, so that a near miss costs no pass over a whole layer.
const SAMPLE_GROWTH: usize = 16;

impl Filter {
    /// Whether the two can be merged.
    pub fn check_merge(&self, source: &Self) -> Result<()> {
        let conflict = match (&self.0, &source.0) {
            (Kind::Window(_), _) | (_, Kind::Window(_)) => "cannot merge filters with a WINDOW",
            (Kind::Native(a), Kind::Native(b)) if a.plan.seed == b.plan.seed => return Ok(()),
            (Kind::Native(_), Kind::Native(_)) => "cannot merge filters with different seeds",
            (Kind::RedisBloom(_), Kind::RedisBloom(_)) => return Ok(()),
            _ => "cannot merge filters with different layouts",
        };
        Err(Error::Conflict(conflict))
    }

    /// Takes in the items of `source`, and gives whether anything changed. After an error this
    /// filter holds only some of them, so merge into a copy.
    pub fn merge(&mut self, source: &Self, allowance: &mut Allowance) -> Result<bool> {
        self.check_merge(source)?;
        match (&mut self.0, &source.0) {
            (Kind::Native(into), Kind::Native(from)) => merge_native(into, from, allowance),
            (Kind::RedisBloom(into), Kind::RedisBloom(from)) => {
                merge_redisbloom(into, from, allowance)
            }
            _ => Ok(false),
        }
    }
}

fn merge_native(into: &mut Native, from: &Native, allowance: &mut Allowance) -> Result<bool> {
    if from.items() == 0 {
        return Ok(false);
    }
    if let (Form::List(ours), Form::List(theirs)) = (&mut into.form, &from.form)
        && ours.width() == theirs.width()
    {
        let mut union: Vec<u64> = ours.iter().chain(theirs.iter()).collect();
        union.sort_unstable();
        union.dedup();
        if union.len() as u64 <= into.plan.list_limit(ours.width()) {
            let new = union.len() as u64 - ours.items();
            allowance.take(new * ours.width() as u64)?;
            *ours = List::new(ours.width(), union);
            return Ok(new > 0);
        }
    }
    let chain = into.chain(allowance)?;
    let (before, mut changed) = (chain.adopted, false);
    if let Form::List(list) = &from.form {
        let suits = |layer: &Layer| layer.width == Some(list.width());
        let known = |print| chain.layers.iter().any(|l| suits(l) && l.has_fingerprint(print));
        let new: Vec<u64> = list.iter().filter(|&print| !known(print)).collect();
        let has_room = |layer: &Layer| layer.items + new.len() as u64 <= layer.capacity;
        changed = !new.is_empty();
        match chain.layers.iter_mut().find(|layer| suits(layer) && has_room(layer)) {
            Some(layer) => layer.pour(new.into_iter()),
            None => chain.adopt(|| {
                let mut layer = Layer::new(from.plan.blueprint(0), allowance)?;
                layer.pour(new.into_iter());
                Ok(layer)
            })?,
        }
    }
    for layer in from.layers().iter().filter(|layer| layer.items > 0) {
        changed |= match absorb(&mut chain.layers, layer) {
            Some(changed) => changed,
            None => chain.adopt(|| layer.try_clone(allowance)).map(|()| true)?,
        };
    }
    if chain.adopted > before {
        chain.adopted_rate = (chain.adopted_rate + from.promised_rate()).min(1.0);
    }
    Ok(changed)
}

fn merge_redisbloom(
    into: &mut RedisBloom,
    from: &RedisBloom,
    allowance: &mut Allowance,
) -> Result<bool> {
    let mut changed = false;
    for layer in from.layers.iter().filter(|layer| layer.items > 0) {
        changed |= match absorb(&mut into.layers, layer) {
            Some(changed) => changed,
            None => into.adopt(layer.try_clone(allowance)?).map(|()| true)?,
        };
    }
    Ok(changed)
}

/// A layer of either layout.
trait Bits {
    /// Whether an item sets the same bits in both.
    fn same_shape(&self, other: &Self) -> bool;
    /// Its items, and its capacity.
    fn counts(&self) -> (u64, u64);
    fn runs(&self) -> impl Iterator<Item = &[u8]>;
    /// How many distinct items leave this fraction of the bits set.
    fn items_at(&self, fill: f64) -> f64;
    fn or(&mut self, other: &Self, items: u64);
}

/// Finds a place for the bits of `from` in `layers`, and gives whether that changed them.
fn absorb<L: Bits>(layers: &mut [L], from: &L) -> Option<bool> {
    let covers = |ours: &L| {
        let mut runs = ours.runs().zip(from.runs());
        runs.all(|(ours, theirs)| ours.iter().zip(theirs).all(|(ours, theirs)| theirs & !ours == 0))
    };
    if layers.iter().any(|ours| ours.same_shape(from) && covers(ours)) {
        return Some(false);
    }
    layers.iter_mut().any(|ours| ours.same_shape(from) && unite(ours, from)).then_some(true)
}

/// ORs `from` into `into`, if the union fits.
fn unite<L: Bits>(into: &mut L, from: &L) -> bool {
    let ((ours, capacity), (theirs, _)) = (into.counts(), from.counts());
    // Chance must not part layers whose union just fits. The fill of `m` bits strays by about
    // 0.3/√m in a whole layer, and by up to 2/√m in a sample, whose share of the items varies too.
    let fits = |census: &Census, slack: f64| {
        let least_fill = census.fill() - slack / libm::sqrt(8.0 * census.bytes as f64);
        ours + theirs <= capacity || into.items_at(least_fill) <= capacity as f64
    };
    let mut sample = SAMPLE_BYTES;
    let census = loop {
        let census = Census::of(into, from, sample);
        let whole = census.bytes < sample;
        if !fits(&census, if whole { 1.0 } else { 12.0 }) {
            return false;
        } else if whole {
            break census;
        }
        sample = sample.saturating_mul(SAMPLE_GROWTH);
    };
    let estimate = into.items_at(census.fill());
    // Counts miss the adds that met a false positive, so their sum may be a little short.
    let most = ours + theirs + (ours + theirs) / 50;
    let items = if census.union == census.theirs { theirs } else { (estimate as u64).min(most) };
    into.or(from, items.max(ours).max(theirs).min(capacity));
    true
}

/// The bits set in the source layer, and in its union with ours.
#[derive(Default)]
struct Census {
    theirs: u64,
    union: u64,
    bytes: usize,
}

impl Census {
    fn of<L: Bits>(ours: &L, theirs: &L, most_bytes: usize) -> Self {
        let mut census = Self::default();
        for (ours, theirs) in ours.runs().zip(theirs.runs()) {
            let length = ours.len().min(most_bytes - census.bytes);
            let (our_words, our_rest) = ours[..length].as_chunks();
            let (their_words, their_rest) = theirs[..length].as_chunks();
            for (&a, &b) in our_words.iter().zip(their_words) {
                census.count(u64::from_le_bytes(a), u64::from_le_bytes(b));
            }
            our_rest.iter().zip(their_rest).for_each(|(&a, &b)| census.count(a.into(), b.into()));
            census.bytes += length;
        }
        census
    }

    fn count(&mut self, ours: u64, theirs: u64) {
        self.theirs += u64::from(theirs.count_ones());
        self.union += u64::from((ours | theirs).count_ones());
    }

    fn fill(&self) -> f64 {
        self.union as f64 / (8.0 * self.bytes as f64)
    }
}

impl Bits for Layer {
    fn same_shape(&self, other: &Self) -> bool {
        (self.shape, self.width) == (other.shape, other.width)
    }

    fn counts(&self) -> (u64, u64) {
        (self.items, self.capacity)
    }

    fn runs(&self) -> impl Iterator<Item = &[u8]> {
        self.lines.runs()
    }

    fn items_at(&self, fill: f64) -> f64 {
        self.shape.items_at(fill)
    }

    fn or(&mut self, other: &Self, items: u64) {
        self.lines.or(&other.lines);
        self.items = items;
    }
}

impl Bits for redisbloom::Layer {
    fn same_shape(&self, other: &Self) -> bool {
        (self.bits, self.data_len, self.hashes) == (other.bits, other.data_len, other.hashes)
    }

    fn counts(&self) -> (u64, u64) {
        (self.items, self.capacity)
    }

    fn runs(&self) -> impl Iterator<Item = &[u8]> {
        std::iter::once(&*self.data)
    }

    fn items_at(&self, fill: f64) -> f64 {
        -libm::log1p(-fill) * self.bits as f64 / self.hashes as f64
    }

    fn or(&mut self, other: &Self, items: u64) {
        or_into(&mut self.data, &other.data);
        self.items = items;
    }
}
