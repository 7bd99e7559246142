//! Making a filter, for BF.RESERVE and for the commands that create a missing one.

use super::Handled;
use super::options::{self, Creation, Dialect};
use crate::filter::{Allowance, Filter, HEADER_CURSOR, Layout, Millis, Params};
use crate::server::{self, Call, Event, Failure, Key, Replay};
use crate::settings;

/// Ironbloom replicates only what RedisBloom's dialect reads rightly, so every replay can use it.
pub fn dialect(call: &Call) -> Dialect {
    if call.is_replay() { Dialect::RedisBloom } else { Dialect::Strict }
}

/// How a command without options makes a filter.
pub fn by_default(call: &Call) -> Creation {
    Creation::new(settings::defaults(), dialect(call))
}

/// A filter that is not in the keyspace yet.
pub struct Newborn {
    pub filter: Filter,
    deadline: Option<Millis>,
}

impl Newborn {
    /// Makes the filter, and appends to `replays` what makes the same one anywhere, at any time.
    pub fn new(
        call: &Call,
        creation: &Creation,
        replays: &mut Vec<Replay>,
    ) -> Result<Self, Failure> {
        let (params, limits, now) = (&creation.params, call.limits(), server::now());
        let allowance = &mut Allowance::new(0, &limits);
        if let Some(items) = creation.scale_to {
            params.check_growth(items, allowance).map_err(|error| {
                format!("ERR filter could not grow to VALIDATESCALETO items: {error}")
            })?;
        }
        let filter = Filter::new(params, now, allowance)?;
        replays.push(match params.layout {
            Layout::Native => {
                Replay::new(c"BF.LOADCHUNK", [digits(HEADER_CURSOR), filter.header()])
            }
            Layout::RedisBloom => plain_reserve(params),
        });
        let deadline = creation.ttl_seconds.map(|seconds| Millis(now.0 + 1000 * seconds));
        replays.extend(deadline.map(|deadline| Replay::new(c"PEXPIREAT", [digits(deadline.0)])));
        Ok(Self { filter, deadline })
    }

    pub fn store(self, key: &mut Key) {
        key.set(self.filter.into());
        if let Some(deadline) = self.deadline {
            key.expire_at(deadline);
        }
    }
}

pub fn digits(number: u64) -> Vec<u8> {
    number.to_string().into()
}

/// A BF.RESERVE that RedisBloom understands too.
fn plain_reserve(params: &Params) -> Replay<'static> {
    let mut words = vec![format!("{:e}", params.rate.get()).into(), digits(params.capacity.get())];
    match params.expansion.get() {
        0 => words.push("NONSCALING".into()),
        factor => words.extend(["EXPANSION".into(), digits(factor.into())]),
    }
    Replay::new(c"BF.RESERVE", words)
}

pub fn reserve(call: &Call) -> Handled {
    let words = call.args[1..].iter().map(|arg| arg.bytes());
    let creation = options::reserve(words, settings::defaults(), dialect(call))?;
    let key = call.write(call.args[0])?;
    if key.filter()?.is_some() {
        return Err("ERR item exists".into());
    }
    create_empty(call, key, &creation)
}

pub fn create_empty(call: &Call, mut key: Key, creation: &Creation) -> Handled {
    let mut replays = Vec::new();
    Newborn::new(call, creation, &mut replays)?.store(&mut key);
    call.commit(key, [Event::Reserve], &replays);
    call.reply().ok();
    Ok(())
}
