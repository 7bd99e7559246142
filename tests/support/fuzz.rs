//! What any input must satisfy. The fuzz targets and the seeded mutation tests both call these.

#![allow(clippy::unwrap_used, reason = "this is test code")]

use ironbloom::commands::options::{self, Dialect};
use ironbloom::filter::{
    Allowance, Demand, Error, Field, FieldSource, Filter, Loader, Millis, Outcome, Params, Result,
};

fn small(demand: Demand) -> Result<()> {
    if demand.total > 1 << 18 { Err(Error::OverFilterLimit) } else { Ok(()) }
}

/// Corrects a native header's checksum, so that a mutation reaches the checks behind it.
pub fn resealed(mut header: Vec<u8>) -> Vec<u8> {
    if let Some((body, checksum)) = header.split_last_chunk_mut() {
        *checksum = xxhash_rust::xxh3::xxh3_64(body).to_le_bytes();
    }
    header
}

/// RDB fields from flat bytes: numbers take 8, and strings have a 2-byte length.
struct Flat<'a>(&'a [u8]);

impl Flat<'_> {
    fn take(&mut self, count: usize) -> Result<&[u8]> {
        self.0.split_off(..count).ok_or(Error::BadData("it ends early"))
    }
}

impl FieldSource for Flat<'_> {
    fn unsigned(&mut self) -> Result<u64> {
        Ok(u64::from_le_bytes(self.take(8)?.try_into().unwrap()))
    }

    fn double(&mut self) -> Result<f64> {
        self.unsigned().map(f64::from_bits)
    }

    fn bytes(&mut self) -> Result<Box<[u8]>> {
        let length = u16::from_le_bytes(self.take(2)?.try_into().unwrap());
        self.take(length.into()).map(Box::from)
    }
}

pub fn flatten<'a>(fields: impl Iterator<Item = Field<'a>>) -> Vec<u8> {
    let flat = fields.flat_map(|field| match field {
        Field::Unsigned(number) => number.to_le_bytes().to_vec(),
        Field::Double(number) => number.to_le_bytes().to_vec(),
        Field::Bytes(bytes) => [&(bytes.len() as u16).to_le_bytes(), bytes].concat(),
    });
    flat.collect()
}

/// Whatever was accepted must work, keep what is added, and load again.
fn exercise(mut filter: Filter) {
    let items: Vec<[u8; 1]> = (0..40).map(|item| [item]).collect();
    let (each, now) = (items.iter().map(|item| &item[..]), Millis(1 << 40));
    let allowance = &mut Allowance::new(0, &small);
    let _ = (
        filter.stats(now),
        filter.estimated_rate(now),
        filter.layer_stats(),
        filter.emptied(allowance).is_ok(),
    );
    let before = filter.try_clone(&mut Allowance::unlimited()).unwrap();
    filter.advance(now);
    let taken = filter.add(each.clone(), &mut [Outcome::Present; 40], allowance).handled;
    let _ = filter.merge(&before, allowance);

    let mut chunks = filter.chunks();
    let mut loader =
        Loader::new(&chunks.next().unwrap().data, &mut Allowance::unlimited()).unwrap();
    chunks.for_each(|chunk| assert_eq!(loader.accept(chunk.cursor, &chunk.data), Ok(true)));
    let mut answers = [false; 40];
    loader.finish().unwrap().may_contain(each, now, &mut answers);
    assert!(!answers[..taken].contains(&false));
}

/// Loads a header, with the chunks that such a filter has while its bits are all 0.
fn header(header: &[u8]) -> bool {
    let Ok(mut loader) = Loader::new(header, &mut Allowance::new(0, &small)) else { return false };
    let chunks: Vec<_> =
        loader.filter().chunks().map(|c| (c.cursor, c.data.into_owned())).collect();
    for (cursor, data) in chunks {
        loader.accept(cursor, &data).unwrap();
    }
    exercise(loader.finish().unwrap());
    true
}

/// Gives whether the input was accepted in any role.
pub fn native(input: &[u8]) -> bool {
    let value = Loader::read_rdb(&mut Flat(input), &mut Allowance::new(0, &small));
    value.map(|mut loader| loader.finish().map(exercise)).is_ok()
        | header(&resealed(input.to_vec()))
}

pub fn redisbloom(input: &[u8]) -> bool {
    let value = |version| {
        let allowance = &mut Allowance::new(0, &small);
        Filter::read_redisbloom_rdb(&mut Flat(input), version, allowance).map(exercise).is_ok()
    };
    value(3) | value(4) | header(input)
}

pub fn command_options(input: &[u8]) -> bool {
    let words: Vec<&[u8]> = input.split(|&byte| byte == b' ').collect();
    let creations = [Dialect::Strict, Dialect::RedisBloom].into_iter().flat_map(|dialect| {
        let insert = options::insert(words.iter().copied(), Params::DEFAULT, dialect).ok();
        assert!(insert.as_ref().is_none_or(|insert| insert.items < words.len()));
        let reserve = options::reserve(words.iter().copied(), Params::DEFAULT, dialect).ok();
        insert.and_then(|insert| insert.creation).into_iter().chain(reserve)
    });
    let made = creations.filter_map(|creation| {
        let allowance = &mut Allowance::new(0, &small);
        creation.scale_to.map(|items| creation.params.check_growth(items, allowance));
        Filter::new(&creation.params, Millis(1 << 39), allowance).ok()
    });
    made.map(exercise).count() > 0
}
