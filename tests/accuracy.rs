//! The false-positive rate, measured over many seeded filters. None may miss an item either.

mod support;

use ironbloom::filter::{Filter, Params};
use support::{add, empty, hits, reserved};

/// The mean rate of `filters` filters that were each offered `items` items.
fn measure(params: Params, items: u64, filters: u64, probes: u64) -> f64 {
    let wrong = (0..filters).map(|index| {
        let (mut filter, first) = (empty(&params), index << 40);
        let taken = add(&mut filter, first..first + items).handled as u64;
        assert_eq!(hits(&filter, first..first + taken), taken, "an added item is absent");
        hits(&filter, first + items..first + items + probes)
    });
    wrong.sum::<u64>() as f64 / (filters * probes) as f64
}

/// Probes until the asked rate would give `expected` false positives.
fn assert_within_rate(params: Params, items: u64, filters: u64, expected: f64) {
    let rate = params.rate.get();
    let measured = measure(params, items, filters, (expected / rate) as u64 / filters + 1);
    assert!(measured <= rate, "{params:?} with {items} items measured {measured}");
}

#[test]
fn full_nonscaling_filters_of_every_size() {
    for rate in [0.5, 0.25, 0.1, 0.03, 0.01] {
        for capacity in [1, 2, 3, 10, 50, 100, 333, 1000, 5000, 70_000] {
            let filters = (1_000_000 / capacity).min(4000);
            assert_within_rate(reserved(rate, capacity, 0), 3 * capacity, filters, 60_000.0);
        }
    }
}

#[test]
fn a_large_full_nonscaling_filter() {
    assert_within_rate(reserved(0.1, 2_000_000, 0), 3_000_000, 1, 200_000.0);
    assert_within_rate(reserved(0.001, 2_000_000, 0), 3_000_000, 1, 30_000.0);
}

#[test]
fn the_cases_that_redisbloom_fails() {
    for capacity in [10, 100, 1000] {
        assert_within_rate(reserved(1e-6, capacity, 2), capacity, 500, 120.0);
    }
    assert_within_rate(reserved(1e-4, 100, 0), 100, 2000, 3000.0);
    assert_within_rate(reserved(0.01, 1, 2), 300, 2000, 10_000.0);
    assert_within_rate(reserved(0.01, 10, 1), 2000, 500, 10_000.0);
}

#[test]
fn after_much_growth() {
    for (rate, capacity, expansion) in [(0.2, 1, 2), (0.01, 100, 4), (1e-4, 1000, 1)] {
        assert_within_rate(reserved(rate, capacity, expansion), 500_000, 4, 800.0);
    }
}

#[test]
fn a_filter_of_more_than_two_to_the_32_bits() {
    // Filling it would take minutes, so it is held to the model's figure when partly full.
    // Positions cut to 32 bits would exceed that by more than a tenth.
    let mut filter = empty(&reserved(0.25, 1_600_000_000, 0));
    assert!(8 * filter.bytes() > (1 << 32) + (1 << 29));
    add(&mut filter, 0..40_000_000);
    assert_eq!(hits(&filter, 0..1_000_000), 1_000_000);
    assert_estimate(&filter, 20_000_000, 0.05);
}

fn assert_estimate(filter: &Filter, probes: u64, tolerance: f64) {
    let measured = hits(filter, 1 << 60..(1 << 60) + probes) as f64 / probes as f64;
    let ratio = measured / filter.estimated_rate(Default::default());
    assert!((ratio - 1.0).abs() < tolerance, "measured {measured}, {ratio} times the estimate");
}

#[test]
fn the_model_holds_for_layers_of_many_parts() {
    // Low rates cannot be measured, and rest on the parts being independent. A header that claims
    // several times the capacity overfills such a layer until they can.
    for (rate, overfill) in [(1e-9, 3), (1e-15, 4)] {
        let mut header = empty(&reserved(rate, 100_000, 0)).header();
        let capacity = header.len() - 24;
        header[capacity..][..8].copy_from_slice(&(100_000u64 * overfill).to_le_bytes());
        let mut filter = support::load([(1, support::fuzz::resealed(header))]).unwrap();
        add(&mut filter, 0..100_000 * overfill);
        assert_estimate(&filter, 10_000_000, 0.05);
    }
}

#[test]
fn a_filter_that_nobody_sized() {
    for items in [100, 1000] {
        assert!(measure(Params::DEFAULT, items, 200, 10_000) <= 1e-4);
    }
    for items in [3100, 50_000, 3_276_700] {
        assert_within_rate(Params::DEFAULT, items, 2, 5000.0);
    }
}

#[test]
fn expansion_one_takes_a_million_items_in_few_layers() {
    let mut filter = empty(&reserved(0.01, 100, 1));
    assert_eq!(add(&mut filter, 0..1_000_000).handled, 1_000_000);
    assert!(filter.stats(Default::default()).layers <= 64);
    assert_eq!(hits(&filter, 0..1_000_000), 1_000_000);
    assert!(hits(&filter, 1_000_000..2_000_000) <= 10_000);
}
