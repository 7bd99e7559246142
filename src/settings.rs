//! The operator's defaults and limits: one table for module arguments and CONFIG.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::filter::{self, Capacity, ErrorRate, Expansion, Layout, MAX_BYTES, Params, VectorPath};
use crate::number::parse;

const DEFAULT_MAX_FILTER_BYTES: u64 = 16 << 30;
/// Each value of the setting, and the widest path that it allows.
const SIMD: [(&str, VectorPath); 3] =
    [("no", VectorPath::Portable), ("avx2", VectorPath::Avx2), ("yes", VectorPath::Avx512)];

static DEFAULTS: Mutex<Params> = Mutex::new(Params::DEFAULT);
static MAX_FILTER_BYTES: AtomicU64 = AtomicU64::new(DEFAULT_MAX_FILTER_BYTES);
static HUGE_PAGES: AtomicBool = AtomicBool::new(true);

pub struct Setting {
    /// Its name after `loadmodule`.
    argument: &'static str,
    /// Its name for CONFIG, after `bf.`.
    pub name: &'static CStr,
    pub redisbloom_name: Option<&'static CStr>,
    /// What a good value is.
    pub expects: &'static str,
    pub get: fn() -> String,
    /// Gives `None`, and changes nothing, for a bad value.
    pub set: fn(&[u8]) -> Option<()>,
}

pub const SETTINGS: &[Setting] = &[
    Setting {
        argument: "ERROR_RATE",
        name: c"error-rate",
        redisbloom_name: Some(c"bf-error-rate"),
        expects: "a number from 1e-20 to below 1, such as 0.01",
        get: || defaults().rate.get().to_string(),
        set: |text| {
            let rate = parse(text).filter(|&rate| rate >= filter::MIN_NATIVE_RATE);
            rate.and_then(ErrorRate::new).map(|rate| lock().rate = rate)
        },
    },
    Setting {
        argument: "INITIAL_SIZE",
        name: c"initial-size",
        redisbloom_name: Some(c"bf-initial-size"),
        expects: "a whole number from 1 to 1099511627776",
        get: || defaults().capacity.get().to_string(),
        set: |text| parse(text).and_then(Capacity::new).map(|items| lock().capacity = items),
    },
    Setting {
        argument: "EXPANSION",
        name: c"expansion-factor",
        redisbloom_name: Some(c"bf-expansion-factor"),
        expects: "a whole number from 0 to 32768",
        get: || defaults().expansion.get().to_string(),
        set: |text| parse(text).and_then(Expansion::new).map(|factor| lock().expansion = factor),
    },
    Setting {
        argument: "LAYOUT",
        name: c"layout",
        redisbloom_name: None,
        expects: "native or redisbloom",
        get: || defaults().layout.name().into(),
        set: |text| Layout::from_name(text).map(|layout| lock().layout = layout),
    },
    Setting {
        argument: "MAX_FILTER_BYTES",
        name: c"max-filter-bytes",
        redisbloom_name: None,
        expects: "a size from 1 to 1024gb, such as 16gb",
        get: || max_filter_bytes().to_string(),
        set: |text| {
            let bytes = parse_size(text).filter(|bytes| (1..=MAX_BYTES).contains(bytes));
            bytes.map(|bytes| MAX_FILTER_BYTES.store(bytes, Relaxed))
        },
    },
    Setting {
        argument: "HUGE_PAGES",
        name: c"huge-pages",
        redisbloom_name: None,
        expects: "yes or no",
        get: || switch_name(huge_pages()),
        set: |text| parse_switch(text).map(|on| HUGE_PAGES.store(on, Relaxed)),
    },
    Setting {
        argument: "SIMD",
        name: c"simd",
        redisbloom_name: None,
        expects: "yes, avx2 or no",
        get: || {
            SIMD.iter().rfind(|(_, path)| path.is_allowed()).map_or("", |choice| choice.0).into()
        },
        set: |text| {
            let choice = SIMD.iter().find(|(name, _)| text.eq_ignore_ascii_case(name.as_bytes()));
            choice.map(|(_, path)| path.set_widest())
        },
    },
];

fn lock() -> MutexGuard<'static, Params> {
    DEFAULTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a filter gets where its command says nothing.
pub fn defaults() -> Params {
    *lock()
}

#[inline]
pub fn max_filter_bytes() -> u64 {
    MAX_FILTER_BYTES.load(Relaxed)
}

pub fn huge_pages() -> bool {
    HUGE_PAGES.load(Relaxed)
}

fn switch_name(on: bool) -> String {
    if on { "yes" } else { "no" }.into()
}

fn parse_switch(text: &[u8]) -> Option<bool> {
    [true, false].into_iter().find(|&on| text.eq_ignore_ascii_case(switch_name(on).as_bytes()))
}

/// A size in the units of redis.conf, where `1k` is 1,000 and `1kb` is 1,024.
fn parse_size(text: &[u8]) -> Option<u64> {
    let (digits, unit) =
        text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let unit = match unit.to_ascii_lowercase().as_slice() {
        b"" | b"b" => 1,
        b"k" => 1000,
        b"m" => 1_000_000,
        b"g" => 1_000_000_000,
        b"kb" => 1 << 10,
        b"mb" => 1 << 20,
        b"gb" => 1 << 30,
        _ => return None,
    };
    parse::<u64>(digits)?.checked_mul(unit)
}

/// Applies the names and values after `loadmodule`, or gives the cause and the cure.
pub fn apply_arguments<'a>(mut words: impl Iterator<Item = &'a [u8]>) -> Result<(), String> {
    while let Some(name) = words.next() {
        let named = |setting: &&Setting| name.eq_ignore_ascii_case(setting.argument.as_bytes());
        let Some(Setting { argument, expects, set, .. }) = SETTINGS.iter().find(named) else {
            let known: Vec<_> = SETTINGS.iter().map(|setting| setting.argument).collect();
            let (name, known) = (name.escape_ascii(), known.join(", "));
            return Err(format!(
                "unknown module argument '{name}'; remove it, or use one of {known}"
            ));
        };
        let value = words.next().ok_or(format!("{argument} has no value; it must be {expects}"))?;
        let shown = value.escape_ascii();
        set(value).ok_or(format!("{argument} is '{shown}'; it must be {expects}"))?;
    }
    Ok(())
}
