//! Windows, with an injected clock.

mod support;

use ironbloom::filter::{Filter, Lifetime, Millis, Outcome, Params};
use support::{add_at, empty, hits_at, reserved, save};

const WINDOW: u64 = 100_000;

fn window(rate: f64, capacity: u64, refresh: bool) -> Filter {
    empty(&Params {
        lifetime: Lifetime::new(WINDOW / 1000, refresh),
        ..reserved(rate, capacity, 2)
    })
}

#[test]
fn an_item_lives_for_a_window_and_at_most_a_quarter_more() {
    for refresh in [true, false] {
        let (mut filter, mut random) = (window(1e-12, 50, refresh), fastrand::Rng::with_seed(1));
        let (mut born, mut now) = ([None; 200], 0);
        for _ in 0..10_000 {
            let longest_pause = if random.u16(..) < 20 { 3 * WINDOW } else { 1000 };
            now += random.u64(..longest_pause);
            let item = random.u64(..200);
            let age = born[item as usize].map_or(u64::MAX, |born| now - born);
            let present = hits_at(&filter, item..item + 1, Millis(now)) == 1;
            assert!(
                if present { age < WINDOW * 5 / 4 } else { age > WINDOW },
                "{present} at {age}"
            );
            let new = add_at(&mut filter, item..item + 1, Millis(now)).1 == [Outcome::New];
            assert_eq!(new, !present);
            if new || refresh {
                born[item as usize] = Some(now);
            }
            assert_eq!(filter.items(Millis(now)), hits_at(&filter, 0..200, Millis(now)));
        }
    }
}

#[test]
fn the_bounds_are_exact_at_the_edges_of_an_epoch() {
    for born in [WINDOW, WINDOW * 5 / 4 - 1] {
        let mut filter = window(1e-9, 10, true);
        add_at(&mut filter, 0..1, Millis(born));
        assert_eq!(hits_at(&filter, 0..1, Millis(born + WINDOW)), 1);
        assert_eq!(hits_at(&filter, 0..1, Millis(born + WINDOW * 5 / 4)), 0);
    }
}

#[test]
fn a_clock_that_steps_back_loses_nothing() {
    let mut filter = window(1e-9, 100, true);
    add_at(&mut filter, 0..50, Millis(10 * WINDOW));
    add_at(&mut filter, 50..100, Millis(WINDOW));
    for now in [0, WINDOW, 5 * WINDOW, 11 * WINDOW] {
        assert_eq!(hits_at(&filter, 0..100, Millis(now)), 100);
    }
}

#[test]
fn a_repeat_without_refresh_changes_nothing_in_a_later_epoch() {
    let mut filter = window(1e-9, 1000, false);
    add_at(&mut filter, 0..500, Millis(0));
    let before = save(&filter);
    add_at(&mut filter, 0..500, Millis(WINDOW));
    assert_eq!(save(&filter), before);
}

fn rate_at(filter: &Filter, now: u64) -> f64 {
    hits_at(filter, 1 << 60..(1 << 60) + 1_000_000, Millis(now)) as f64 / 1e6
}

#[test]
fn the_rate_holds_in_bursts_and_above_capacity() {
    for each_epoch in [5000, 20_000, 300_000] {
        let mut filter = window(0.01, 20_000, true);
        for epoch in 0..7 {
            let now = epoch * WINDOW / 4;
            add_at(&mut filter, epoch * each_epoch..(epoch + 1) * each_epoch, Millis(now));
            assert!(rate_at(&filter, now) <= 0.01, "{each_epoch} in epoch {epoch}");
        }
    }
}

#[test]
fn a_steady_stream_takes_at_most_twice_a_plain_filter() {
    for rate in [0.1, 0.01, 1e-4, 1e-6] {
        let (mut filter, plain) = (window(rate, 100_000, true), empty(&reserved(rate, 100_000, 2)));
        for tick in 0..1000 {
            add_at(&mut filter, tick * 1000..(tick + 1) * 1000, Millis(tick * WINDOW / 100));
            assert!(filter.bytes() <= 2 * plain.bytes(), "{rate} at {tick}: {}", filter.bytes());
        }
    }
}
