//! The header of a saved native filter. `docs/format.md` is the specification.
//!
//! The header holds everything but the layers' bits: the parameters, each layer's geometry and
//! count, and lists in full. So a small or an empty filter is its header alone. Reading one checks
//! every count against its limit and allocates no layer.

use bytes::{Buf, BufMut};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::chain::Chain;
use super::error::{Error, Result, require};
use super::hash::Width;
use super::layer::Layer;
use super::line::{LANES, LINE_BYTES};
use super::list::List;
use super::native::{Form, Native};
use super::params::{Capacity, ErrorRate, Expansion, Lifetime, MAX_BYTES, MAX_LAYERS, Seed};
use super::plan::{Blueprint, GENERATIONS, Plan, Schedule};
use super::sizing::Shape;
use super::window::{Generation, Window};
use super::{Filter, Kind};

pub(super) const MAGIC: &[u8] = b"IRONBLM";
pub const FORMAT_VERSION: u8 = 1;
/// XXH3-128, placed as `hash.rs` and `line.rs` do.
const HASH_SCHEME: u8 = 1;
const SCHEDULES: [Schedule; 3] = [Schedule::Sized, Schedule::Unsized, Schedule::Generation];

/// Appends a checksum of `data`.
pub(super) fn seal(mut data: Vec<u8>, seed: u64) -> Vec<u8> {
    data.put_u64_le(xxh3_64_with_seed(&data, seed));
    data
}

/// Checks and removes what `seal` appended.
pub(super) fn unseal(data: &[u8], seed: u64) -> Result<&[u8]> {
    let (body, checksum) = data.split_last_chunk().ok_or(Error::BadData("it ends early"))?;
    require(xxh3_64_with_seed(body, seed).to_le_bytes() == *checksum, "its checksum is wrong")?;
    Ok(body)
}

/// How much of a header to write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Whole,
    /// Only what an add leaves alone, unless it changes which chunks follow.
    Outline,
}

pub(super) fn header(filter: &Filter, detail: Detail) -> Vec<u8> {
    let mut out = MAGIC.to_vec();
    out.put_slice(&[FORMAT_VERSION, HASH_SCHEME]);
    match &filter.0 {
        Kind::Native(native) => {
            put_plan(&mut out, &native.plan);
            put_form(&mut out, &native.form, detail);
        }
        Kind::Window(window) => put_window(&mut out, window, detail),
        Kind::RedisBloom(filter) => return filter.header(),
    }
    seal(out, 0)
}

fn put_plan(out: &mut Vec<u8>, plan: &Plan) {
    out.put_u8(plan.schedule as u8);
    out.put_f64_le(plan.rate.get());
    out.put_u64_le(plan.capacity.get());
    out.put_u16_le(plan.expansion.get());
    out.put_u64_le(plan.seed.0);
}

fn put_window(out: &mut Vec<u8>, window: &Window, detail: Detail) {
    put_plan(out, &window.plan);
    out.put_u32_le(window.lifetime.seconds);
    out.put_u8(window.lifetime.refresh.into());
    out.put_u64_le(window.epoch);
    out.put_u8(window.generations.len() as u8);
    for generation in &window.generations {
        out.put_u64_le(generation.epoch);
        if detail == Detail::Whole {
            out.put_u64_le(generation.items);
        }
        put_form(out, &generation.filter.form, detail);
    }
}

fn put_form(out: &mut Vec<u8>, form: &Form, detail: Detail) {
    match form {
        Form::List(list) => {
            out.put_u8(list.width() as u8);
            if detail == Detail::Whole {
                out.put_u16_le(list.items() as u16);
                list.iter().for_each(|print| out.put_uint_le(print, list.width() as usize));
            }
        }
        Form::Chain(chain) => {
            out.put_u8(0);
            out.put_u16_le(chain.layers.len() as u16);
            out.put_u16_le(chain.adopted as u16);
            out.put_f64_le(chain.adopted_rate);
            for layer in &chain.layers {
                let Shape { part_lines, parts, lanes } = layer.shape;
                out.put_slice(&[parts, lanes, layer.width.map_or(0, |width| width as u8)]);
                out.put_u64_le(part_lines);
                out.put_u64_le(layer.capacity);
                out.put_u64_le(if detail == Detail::Whole {
                    layer.items
                } else {
                    layer.items.min(1)
                });
            }
        }
    }
}

/// A filter whose layers are not allocated yet. `data` starts with `MAGIC`.
pub(super) fn read_header(data: &[u8]) -> Result<Filter> {
    // A later version may seal itself in another way, so the version comes first.
    let known = [MAGIC, &[FORMAT_VERSION, HASH_SCHEME]].concat();
    if data.get(..known.len()).is_some_and(|start| start > &known[..]) {
        return Err(Error::TooNew);
    }
    let input = &mut unseal(data, 0)?.strip_prefix(&known[..]).ok_or(Error::NotAHeader)?;
    let plan = read_plan(input)?;
    let filter = Filter(match plan.schedule {
        Schedule::Generation => Kind::Window(Box::new(read_window(input, plan)?)),
        Schedule::Sized | Schedule::Unsized => Kind::Native(read_native(input, plan)?),
    });
    require(input.is_empty(), "it has bytes past its end")?;
    require(filter.bytes() <= MAX_BYTES, "the size is out of range")?;
    Ok(filter)
}

fn read_plan(input: &mut &[u8]) -> Result<Plan> {
    const FAULT: Error = Error::BadData("a parameter is out of range");
    let plan = Plan {
        schedule: *SCHEDULES.get(usize::from(input.try_get_u8()?)).ok_or(FAULT)?,
        rate: ErrorRate::new(input.try_get_f64_le()?).ok_or(FAULT)?,
        capacity: Capacity::new(input.try_get_u64_le()?).ok_or(FAULT)?,
        expansion: Expansion::new(input.try_get_u16_le()?.into()).ok_or(FAULT)?,
        seed: Seed(input.try_get_u64_le()?),
    };
    if plan.checked() == Ok(plan) { Ok(plan) } else { Err(FAULT) }
}

fn read_window(input: &mut &[u8], plan: Plan) -> Result<Window> {
    const FAULT: &str = "the window is out of range";
    let (seconds, refresh) = (input.try_get_u32_le()?, input.try_get_u8()?);
    let lifetime = Lifetime::new(seconds.into(), refresh == 1).ok_or(Error::BadData(FAULT))?;
    let (epoch, count) = (input.try_get_u64_le()?, input.try_get_u8()?);
    require(refresh <= 1 && epoch <= i64::MAX as u64, FAULT)?;
    // Each generation is later than the one before and still live, which bounds their number.
    let mut earliest = epoch.saturating_sub(GENERATIONS - 1);
    let generations = (0..count).map(|_| {
        let (born, items) = (input.try_get_u64_le()?, input.try_get_u64_le()?);
        let filter = read_native(input, plan)?;
        require((earliest..=epoch).contains(&born) && items <= filter.items(), FAULT)?;
        earliest = born + 1;
        Ok(Generation { epoch: born, items, filter })
    });
    Ok(Window { plan, lifetime, epoch, generations: generations.collect::<Result<_>>()? })
}

fn read_width(input: &mut &[u8]) -> Result<Option<Width>> {
    let bytes = input.try_get_u8()?;
    let width = Width::ALL.into_iter().find(|&width| width as u8 == bytes);
    require(width.is_some() || bytes == 0, "a fingerprint width is unknown")?;
    Ok(width)
}

fn read_native(input: &mut &[u8], plan: Plan) -> Result<Native> {
    let form = match read_width(input)? {
        Some(width) => Form::List(read_list(input, &plan, width)?),
        None => Form::Chain(Box::new(read_chain(input)?)),
    };
    Ok(Native { plan, form })
}

fn read_list(input: &mut &[u8], plan: &Plan, width: Width) -> Result<List> {
    let count = input.try_get_u16_le()?;
    let suits = plan.width() == Some(width) && u64::from(count) <= plan.list_limit(width);
    require(suits, "the list does not suit the filter's parameters")?;
    let prints = (0..count).map(|_| Ok(input.try_get_uint_le(width as usize)?));
    let prints = prints.collect::<Result<Vec<_>>>()?;
    require(prints.is_sorted_by(|a, b| a < b), "the list is not in order")?;
    Ok(List::new(width, prints))
}

fn read_chain(input: &mut &[u8]) -> Result<Chain> {
    let (count, adopted) = (input.try_get_u16_le()?.into(), input.try_get_u16_le()?.into());
    require(adopted < count && count <= MAX_LAYERS, "the layer count is out of range")?;
    let adopted_rate = input.try_get_f64_le()?;
    require((0.0..=1.0).contains(&adopted_rate), "the merged rate is out of range")?;
    let layers = (0..count).map(|_| read_layer(input)).collect::<Result<_>>()?;
    Ok(Chain { layers, adopted, adopted_rate })
}

fn read_layer(input: &mut &[u8]) -> Result<Layer> {
    let (parts, lanes, width) = (input.try_get_u8()?, input.try_get_u8()?, read_width(input)?);
    let hashes_fit = (1..=Shape::MAX_PARTS).contains(&parts) && (1..=LANES).contains(&lanes);
    require(hashes_fit, "a layer's hash count is out of range")?;
    let part_lines = input.try_get_u64_le()?;
    let size_fits = (1..=MAX_BYTES / LINE_BYTES as u64).contains(&part_lines);
    require(size_fits, "a layer's size is out of range")?;
    let shape = Shape { part_lines, parts, lanes };
    let (capacity, items) = (input.try_get_u64_le()?, input.try_get_u64_le()?);
    // No layer is built with less than a bit an item.
    let counts_fit = (1..=8 * shape.bytes()).contains(&capacity) && items <= capacity;
    require(counts_fit, "a layer's capacity or item count is out of range")?;
    Ok(Layer::unallocated(Blueprint { shape, capacity, width }, items))
}
