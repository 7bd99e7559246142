//! Filters go through every change of form, with saves, copies and merges between.

mod support;

use ironbloom::filter::{Allowance, Error, Layout, Lifetime, Millis, Params};
use support::{add, add_at, empty, hits, load, reserved, save};

fn random_params(random: &mut fastrand::Rng) -> Params {
    let rate = 10f64.powf(-0.1 - 15.0 * random.f64().powi(2));
    let capacity = 10f64.powf(5.0 * random.f64()) as u64;
    let params = Params { sized: random.bool(), ..reserved(rate, capacity, random.u64(..5)) };
    match random.u8(..6) {
        0 => Params { layout: Layout::RedisBloom, ..reserved(rate, capacity, random.u64(2..5)) },
        1 if params.expansion.scales() => {
            Params { lifetime: Lifetime::new(9, random.bool()), ..params }
        }
        2 => Params::DEFAULT,
        _ => params,
    }
}

#[test]
fn no_change_of_form_loses_an_item() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut filter = empty(&random_params(&mut random));
        let mut held = Vec::new();
        for step in 0..16 {
            let (first, count) = (step << 32, 10f64.powf(3.5 * random.f64()) as u64);
            let mut other = empty(&random_params(&mut random));
            if random.u8(..4) == 0 && filter.check_merge(&other).is_ok() {
                held.push(first..first + add(&mut other, first..first + count).handled as u64);
                filter.merge(&other, &mut Allowance::unlimited()).unwrap();
            } else {
                let progress = add(&mut filter, first..first + count);
                assert!(progress.refusal.is_none_or(|error| error == Error::Full), "seed {seed}");
                held.push(first..first + progress.handled as u64);
            }
            let saved = save(&filter);
            filter = match random.bool() {
                true => load(saved.clone()).unwrap(),
                false => filter.try_clone(&mut Allowance::unlimited()).unwrap(),
            };
            assert_eq!(save(&filter), saved, "seed {seed}");
            for items in &held {
                assert_eq!(hits(&filter, items.clone()), items.end - items.start, "seed {seed}");
            }
        }
    }
}

#[test]
fn a_batch_does_what_its_items_would_do_one_by_one() {
    for seed in 0..150 {
        let params = random_params(&mut fastrand::Rng::with_seed(seed));
        let (mut batched, mut single) = (empty(&params), empty(&params));
        for (items, now) in [(0..2500, Millis(0)), (2000..4000, Millis(3000))] {
            let (progress, outcomes) = add_at(&mut batched, items.clone(), now);
            for (item, outcome) in items.zip(&outcomes[..progress.handled]) {
                assert_eq!(add_at(&mut single, item..item + 1, now).1, [*outcome], "seed {seed}");
            }
        }
        assert_eq!(save(&batched), save(&single), "seed {seed}");
    }
}
