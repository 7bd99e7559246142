//! What the tests of the data structure share. Their items are numbers, as 8 bytes.

#![allow(dead_code, reason = "each test file uses its own part")]
#![allow(clippy::unwrap_used, reason = "this is test code")]

pub mod fuzz;

use std::ops::Range;

use ironbloom::filter::{
    Allowance, Capacity, ErrorRate, Expansion, Filter, Loader, Millis, Outcome, Params, Progress,
};

pub fn reserved(rate: f64, capacity: u64, expansion: u64) -> Params {
    Params {
        rate: ErrorRate::new(rate).unwrap(),
        capacity: Capacity::new(capacity).unwrap(),
        expansion: Expansion::new(expansion).unwrap(),
        sized: true,
        ..Params::DEFAULT
    }
}

pub fn empty(params: &Params) -> Filter {
    Filter::new(params, Millis(0), &mut Allowance::unlimited()).unwrap()
}

fn encode(items: Range<u64>) -> Vec<[u8; 8]> {
    items.map(u64::to_le_bytes).collect()
}

/// Adds as a primary does.
pub fn add_at(filter: &mut Filter, items: Range<u64>, now: Millis) -> (Progress, Vec<Outcome>) {
    let items = encode(items);
    let (each, mut outcomes) =
        (items.iter().map(|item| &item[..]), vec![Outcome::Present; items.len()]);
    if filter.needs_advance(each.clone(), now) {
        filter.advance(now);
    }
    (filter.add(each, &mut outcomes, &mut Allowance::unlimited()), outcomes)
}

pub fn add(filter: &mut Filter, items: Range<u64>) -> Progress {
    add_at(filter, items, Millis(0)).0
}

pub fn hits_at(filter: &Filter, items: Range<u64>, now: Millis) -> u64 {
    let in_block = |start: u64| {
        let items = encode(start..items.end.min(start + 4096));
        let mut answers = vec![false; items.len()];
        filter.may_contain(items.iter().map(|item| &item[..]), now, &mut answers);
        answers.into_iter().filter(|&present| present).count() as u64
    };
    items.clone().step_by(4096).map(in_block).sum()
}

pub fn hits(filter: &Filter, items: Range<u64>) -> u64 {
    hits_at(filter, items, Millis(0))
}

pub fn save(filter: &Filter) -> Vec<(u64, Vec<u8>)> {
    filter.chunks().map(|chunk| (chunk.cursor, chunk.data.into_owned())).collect()
}

pub fn load(chunks: impl IntoIterator<Item = (u64, Vec<u8>)>) -> Option<Filter> {
    let mut chunks = chunks.into_iter();
    let mut loader = Loader::new(&chunks.next()?.1, &mut Allowance::unlimited()).ok()?;
    for (cursor, data) in chunks {
        loader.accept(cursor, &data).ok()?;
    }
    loader.finish()
}
