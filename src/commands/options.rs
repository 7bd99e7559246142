//! The options of BF.RESERVE and BF.INSERT. RedisBloom words its errors differently in the two, and
//! clients match on them, so each has its own texts.

use crate::filter::{Capacity, ErrorRate, Expansion, Layout, Lifetime, Params, Seed};
use crate::number::parse;
use crate::server::Failure;

/// About 3,000 years: far from where a deadline in milliseconds would overflow.
const MAX_TTL_SECONDS: u64 = 100_000_000_000;

/// How to make a filter.
#[derive(Clone, Copy, Debug)]
pub struct Creation {
    pub params: Params,
    pub ttl_seconds: Option<u64>,
    pub scale_to: Option<Capacity>,
}

pub struct Insert {
    /// `None` with NOCREATE.
    pub creation: Option<Creation>,
    /// How many words are items. They are the last.
    pub items: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Whole words, and nothing unknown.
    Strict,
    /// For commands that RedisBloom has accepted already, and that reach us by replication or in its
    /// AOF. Refusing one would lose items. Their filters get its layout, to match its answers.
    RedisBloom,
}

impl Creation {
    pub fn new(mut params: Params, dialect: Dialect) -> Self {
        if dialect == Dialect::RedisBloom {
            params.layout = Layout::RedisBloom;
        }
        Self { params, ttl_seconds: None, scale_to: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Keyword {
    Capacity,
    Error,
    Expansion,
    Items,
    NoCreate,
    NonScaling,
    Layout,
    Window,
    NoRefresh,
    Ex,
    Seed,
    ScaleTo,
}

impl Keyword {
    fn whole(word: &[u8]) -> Option<Self> {
        const NAMES: [(&str, Keyword); 12] = [
            ("ITEMS", Keyword::Items),
            ("CAPACITY", Keyword::Capacity),
            ("ERROR", Keyword::Error),
            ("EXPANSION", Keyword::Expansion),
            ("NOCREATE", Keyword::NoCreate),
            ("NONSCALING", Keyword::NonScaling),
            ("LAYOUT", Keyword::Layout),
            ("WINDOW", Keyword::Window),
            ("NOREFRESH", Keyword::NoRefresh),
            ("EX", Keyword::Ex),
            ("SEED", Keyword::Seed),
            ("VALIDATESCALETO", Keyword::ScaleTo),
        ];
        NAMES.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes())).map(|name| name.1)
    }

    /// RedisBloom's BF.INSERT goes by the first letters.
    fn by_initials(word: &[u8]) -> Option<Self> {
        Some(match [0, 1, 2].map(|index| word.get(index).map_or(0, u8::to_ascii_lowercase)) {
            [b'i', ..] => Self::Items,
            [b'c', ..] => Self::Capacity,
            [b'e', b'r', _] => Self::Error,
            [b'e', ..] => Self::Expansion,
            [b'n', _, b'c'] => Self::NoCreate,
            [b'n', ..] => Self::NonScaling,
            _ => return None,
        })
    }
}

/// The options read so far.
struct Options {
    creation: Creation,
    expansion: Option<Expansion>,
    nonscaling: bool,
    window_seconds: Option<u64>,
    refresh: bool,
}

impl Options {
    fn new(creation: Creation) -> Self {
        Self { creation, expansion: None, nonscaling: false, window_seconds: None, refresh: true }
    }

    /// Takes an option that the two commands treat alike. Gives false for any other.
    fn take<'a>(
        &mut self,
        keyword: Keyword,
        words: &mut impl Iterator<Item = &'a [u8]>,
    ) -> Result<bool, Failure> {
        let mut number = |name: &str, most: u64| {
            let number = words.next().and_then(parse).filter(|number| (1..=most).contains(number));
            number.ok_or_else(|| format!("ERR {name} must be a whole number from 1 to {most}"))
        };
        match keyword {
            Keyword::NonScaling => self.nonscaling = true,
            Keyword::NoRefresh => self.refresh = false,
            Keyword::Window => {
                self.window_seconds = Some(number("WINDOW seconds", Lifetime::MAX_SECONDS.into())?);
            }
            Keyword::Ex => self.creation.ttl_seconds = Some(number("EX seconds", MAX_TTL_SECONDS)?),
            Keyword::ScaleTo => {
                self.creation.scale_to = Capacity::new(number("VALIDATESCALETO", Capacity::MAX)?);
            }
            Keyword::Layout => {
                let layout = words.next().and_then(Layout::from_name);
                self.creation.params.layout =
                    layout.ok_or("ERR LAYOUT must be native or redisbloom")?;
            }
            Keyword::Seed => {
                let secret = words.next().filter(|secret| !secret.is_empty());
                let secret = secret.ok_or("ERR SEED must have at least one byte")?;
                self.creation.params.seed = Some(Seed::from_bytes(secret));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn finish(mut self) -> Result<Creation, Failure> {
        let params = &mut self.creation.params;
        params.lifetime =
            self.window_seconds.and_then(|seconds| Lifetime::new(seconds, self.refresh));
        if !self.refresh && params.lifetime.is_none() {
            return Err("ERR NOREFRESH needs WINDOW".into());
        }
        params.expansion = match self.expansion {
            _ if self.nonscaling => Expansion::NONSCALING,
            Some(expansion) => expansion,
            // A window must scale, so a default that does not scale gives way.
            None if params.lifetime.is_some() && !params.expansion.scales() => Expansion::DEFAULT,
            None => params.expansion,
        };
        Ok(self.creation)
    }
}

/// A whole number, and then one in range, each with its own failure.
fn ranged<T>(
    word: &[u8],
    new: fn(u64) -> Option<T>,
    malformed: &'static str,
    out_of_range: impl FnOnce() -> String,
) -> Result<T, Failure> {
    let number = parse::<i128>(word).ok_or(malformed)?;
    u64::try_from(number).ok().and_then(new).ok_or_else(|| out_of_range().into())
}

/// Parses what follows the key in BF.RESERVE.
pub fn reserve<'a>(
    mut words: impl Iterator<Item = &'a [u8]>,
    defaults: Params,
    dialect: Dialect,
) -> Result<Creation, Failure> {
    let (rate, capacity) = words.next().zip(words.next()).ok_or(Failure::WrongArity)?;
    let rate = parse::<f64>(rate).filter(|rate| !rate.is_nan()).ok_or("ERR bad error rate")?;
    let rate =
        ErrorRate::new(rate).ok_or("ERR error rate must be in the range (0.000000, 1.000000)")?;
    let capacity = ranged(capacity, Capacity::new, "ERR bad capacity", || {
        format!("ERR capacity must be in the range [1, {}]", Capacity::MAX)
    })?;
    let mut options =
        Options::new(Creation::new(Params { rate, capacity, sized: true, ..defaults }, dialect));
    while let Some(word) = words.next() {
        match (Keyword::whole(word), dialect) {
            (Some(Keyword::Expansion), _) => {
                let word = words.next().ok_or("ERR no expansion")?;
                options.expansion =
                    Some(ranged(word, Expansion::new, "ERR bad expansion", || {
                        format!("ERR expansion must be in the range [0, {}]", Expansion::MAX)
                    })?);
            }
            (keyword, Dialect::RedisBloom) if keyword != Some(Keyword::NonScaling) => {}
            (Some(keyword), _) if options.take(keyword, &mut words)? => {}
            _ => {
                return Err("ERR unknown option; BF.RESERVE takes EXPANSION, NONSCALING, LAYOUT, \
                     WINDOW, NOREFRESH, EX, SEED and VALIDATESCALETO"
                    .into());
            }
        }
    }
    if options.nonscaling && options.expansion.is_some_and(Expansion::scales) {
        return Err("Nonscaling filters cannot expand".into());
    }
    options.finish()
}

/// Parses what follows the key in BF.INSERT.
pub fn insert<'a>(
    mut words: impl ExactSizeIterator<Item = &'a [u8]>,
    defaults: Params,
    dialect: Dialect,
) -> Result<Insert, Failure> {
    let (mut options, mut create) = (Options::new(Creation::new(defaults, dialect)), true);
    let recognise = if dialect == Dialect::Strict { Keyword::whole } else { Keyword::by_initials };
    loop {
        let word = words.next().ok_or(Failure::WrongArity)?;
        let keyword = recognise(word).ok_or("Unknown argument received")?;
        let params = &mut options.creation.params;
        let mut value = || words.next().ok_or(Failure::WrongArity);
        match keyword {
            Keyword::Items => break,
            Keyword::NoCreate => create = false,
            Keyword::Error => {
                params.rate = parse(value()?).and_then(ErrorRate::new).ok_or("Bad error rate")?;
            }
            Keyword::Capacity => {
                params.capacity = parse(value()?).and_then(Capacity::new).ok_or("Bad capacity")?;
                params.sized = true;
            }
            Keyword::Expansion => {
                let expansion = parse(value()?).and_then(Expansion::new).ok_or("Bad expansion")?;
                options.expansion = Some(expansion);
            }
            shared => _ = options.take(shared, &mut words)?,
        }
    }
    match words.len() {
        0 => Err(Failure::WrongArity),
        items => Ok(Insert { creation: Some(options.finish()?).filter(|_| create), items }),
    }
}
