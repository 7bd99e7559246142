//! The filter without a server, beside the `fastbloom` crate at the same measured error rate.

#![allow(clippy::unwrap_used, reason = "this is benchmark code")]

use std::hint::black_box;
use std::ops::Range;
use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use fastbloom::BloomFilter;
use ironbloom::filter::{Allowance, Capacity, ErrorRate, Filter, Millis, Outcome, Params};

const BATCH: usize = 1000;
const URL_BYTES: usize = 55;
/// Enough items that a large filter's lines for them do not stay in cache.
const POOL: u64 = 1_000_000;

fn urls(numbers: Range<u64>) -> Vec<u8> {
    numbers
        .flat_map(|n| format!("https://www.example.com/articles/2026/page-{n:012}").into_bytes())
        .collect()
}

fn each(urls: &[u8]) -> impl Iterator<Item = &[u8]> {
    urls.chunks_exact(URL_BYTES)
}

fn pools(numbers: Range<u64>) -> impl Iterator<Item = Vec<u8>> {
    numbers.step_by(POOL as usize).map(|first| urls(first..first + POOL))
}

/// What both filters can do with a batch.
trait Contender: Sized {
    fn add(&mut self, urls: &[u8]);
    fn hits(&self, urls: &[u8]) -> usize;
    fn duplicate(&self) -> Self;

    fn measured_rate(&self) -> f64 {
        let first = 900_000_000_000;
        pools(first..first + 10 * POOL).map(|pool| self.hits(&pool)).sum::<usize>() as f64
            / (10 * POOL) as f64
    }
}

impl Contender for Filter {
    fn add(&mut self, urls: &[u8]) {
        let outcomes = &mut vec![Outcome::Present; urls.len() / URL_BYTES];
        black_box(Filter::add(self, each(urls), outcomes, &mut Allowance::unlimited()));
    }

    fn hits(&self, urls: &[u8]) -> usize {
        let mut answers = vec![false; urls.len() / URL_BYTES];
        self.may_contain(each(urls), Millis(0), &mut answers);
        answers.into_iter().filter(|&present| present).count()
    }

    fn duplicate(&self) -> Self {
        self.try_clone(&mut Allowance::unlimited()).unwrap()
    }
}

/// It gets the fastest hash of ours, since its default one would slow it.
impl Contender for BloomFilter {
    fn add(&mut self, urls: &[u8]) {
        each(urls).for_each(|url| _ = black_box(self.insert_hash(xxhash_rust::xxh3::xxh3_64(url))));
    }

    fn hits(&self, urls: &[u8]) -> usize {
        each(urls).filter(|url| self.contains_hash(xxhash_rust::xxh3::xxh3_64(url))).count()
    }

    fn duplicate(&self) -> Self {
        self.clone()
    }
}

/// Times lookups on the full filter, and adds of its last `POOL` items. Gives its measured rate.
fn run<C: Contender>(criterion: &mut Criterion, name: &str, items: u64, mut filter: C) -> f64 {
    pools(POOL..items).for_each(|pool| filter.add(&pool));
    let (members, strangers) = (urls(0..POOL), urls(items..items + POOL));
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(POOL)).sample_size(10);
    group.bench_function("add", |bencher| {
        bencher.iter_custom(|runs| {
            let timed = |_| {
                let (mut copy, start) = (filter.duplicate(), Instant::now());
                members.chunks(BATCH * URL_BYTES).for_each(|batch| copy.add(batch));
                start.elapsed()
            };
            (0..runs).map(timed).sum::<Duration>()
        });
    });
    filter.add(&members);
    for (kind, pool) in [("hits", &members), ("misses", &strangers)] {
        group.bench_function(kind, |bencher| {
            bencher.iter(|| {
                pool.chunks(BATCH * URL_BYTES).map(|batch| filter.hits(batch)).sum::<usize>()
            });
        });
    }
    let rate = filter.measured_rate();
    println!("{name}: measured error rate {rate:.2e}\n");
    rate
}

fn compare(criterion: &mut Criterion) {
    for (items, rate) in [(1_000_000, 0.01), (50_000_000, 0.01), (50_000_000, 0.0001)] {
        let (capacity, asked) = (Capacity::new(items).unwrap(), ErrorRate::new(rate).unwrap());
        let params = Params { rate: asked, capacity, sized: true, ..Params::DEFAULT };
        let ours = Filter::new(&params, Millis(0), &mut Allowance::unlimited()).unwrap();
        let measured = run(criterion, &format!("ironbloom {items} at {rate}"), items, ours);
        let theirs = BloomFilter::with_false_pos(measured).expected_items(items as usize);
        run(criterion, &format!("fastbloom {items} at {rate}"), items, theirs);
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().warm_up_time(Duration::from_secs(1)).measurement_time(Duration::from_secs(2));
    targets = compare
}
criterion_main!(benches);
