//! A quick, seeded stand-in for the fuzzers: valid inputs, damaged at random.

mod support;

use ironbloom::filter::{Field, Filter, Layout, Lifetime, Millis, Params};
use support::{add_at, empty, fuzz, reserved};

/// Also writes the inputs to the fuzzer's corpus, if `IRONBLOOM_CORPUS` names its folder.
fn mutate(target: &str, inputs: &[Vec<u8>], check: fn(&[u8]) -> bool) {
    const EDGES: [u8; 7] = [0, 1, b' ', b'9', 0x7f, 0x80, 0xff];
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for (index, input) in inputs.iter().enumerate() {
        if let Some(corpus) = std::env::var_os("IRONBLOOM_CORPUS") {
            let folder = std::path::Path::new(&corpus).join(target);
            let written = std::fs::create_dir_all(&folder)
                .and_then(|()| std::fs::write(folder.join(format!("seed-{index}")), input));
            assert!(written.is_ok(), "{written:?}");
        }
        assert!(check(input), "input {index} is not valid to begin with");
        for _ in 0..500 {
            let mut damaged = input.clone();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..damaged.len());
                match random.u8(..8) {
                    0 => damaged.truncate(at + 1),
                    1..4 => damaged[at] ^= 1 << random.u8(..8),
                    _ => damaged[at] = EDGES[random.usize(..EDGES.len())],
                }
            }
            accepted += usize::from(check(&damaged));
        }
    }
    assert!(accepted > 100, "too few mutations got past the first checks");
}

fn filled(params: Params, items: u64) -> Filter {
    let mut filter = empty(&params);
    add_at(&mut filter, 0..items, Millis(0));
    add_at(&mut filter, items..2 * items, Millis(400));
    filter
}

#[test]
fn native_values() {
    let window = Params { lifetime: Lifetime::new(1, true), ..reserved(0.01, 20, 2) };
    let forms =
        [(Params::DEFAULT, 3), (reserved(1e-9, 50, 0), 2), (reserved(0.1, 4, 2), 9), (window, 8)];
    let inputs = forms.map(|(params, items)| {
        let chunks = support::save(&filled(params, items));
        let fields =
            chunks.iter().flat_map(|(cursor, data)| [Field::Unsigned(*cursor), Field::Bytes(data)]);
        [fuzz::flatten(fields.chain([Field::Unsigned(0)])), chunks[0].1.clone()]
    });
    mutate("native", inputs.as_flattened(), fuzz::native);
}

#[test]
fn redisbloom_values() {
    let inputs = [(2, 9), (0, 1)].map(|(expansion, items)| {
        let filter =
            filled(Params { layout: Layout::RedisBloom, ..reserved(0.1, 4, expansion) }, items);
        [fuzz::flatten(filter.redisbloom_rdb().unwrap()), filter.header()]
    });
    mutate("redisbloom", inputs.as_flattened(), fuzz::redisbloom);
}

#[test]
fn command_options() {
    let inputs = [
        "0.01 100 EXPANSION 32768 SEED x EX 100 VALIDATESCALETO 1000",
        "1e-19 10 NONSCALING LAYOUT redisbloom",
        "CAPACITY 1000 ERROR 0.5 WINDOW 60 NOREFRESH EXPANSION 1 ITEMS a b",
    ];
    mutate("options", &inputs.map(Vec::from), fuzz::command_options);
}
