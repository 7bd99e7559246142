//! The commands that add items, and the one path that they share.

use super::create::{self, Newborn, digits};
use super::options::{self, Creation};
use super::{Handled, NOT_FOUND};
use crate::filter::{Allowance, Error, Millis, Outcome, Progress};
use crate::number::parse;
use crate::server::{self, Arg, Call, Event, Failure, Replay};
use crate::settings;

/// The items of one add command.
pub trait Items<'a> {
    fn each(&self) -> impl Iterator<Item = &'a [u8]>;

    /// A command that adds only the items that changed the filter.
    fn replay(&self, outcomes: &[Outcome]) -> Replay<'a>;

    /// Whether the command, as it came, is safe to replicate to a filter that exists.
    fn is_plain(&self) -> bool {
        true
    }
}

/// Picks the items that changed the filter.
pub fn stored<T>(items: impl Iterator<Item = T>, outcomes: &[Outcome]) -> impl Iterator<Item = T> {
    items.zip(outcomes).filter(|(_, outcome)| **outcome != Outcome::Present).map(|(item, _)| item)
}

struct Arguments<'a> {
    items: &'a [Arg<'a>],
    plain: bool,
}

impl<'a> Items<'a> for Arguments<'a> {
    fn each(&self) -> impl Iterator<Item = &'a [u8]> {
        self.items.iter().map(|arg| arg.bytes())
    }

    fn replay(&self, outcomes: &[Outcome]) -> Replay<'a> {
        Replay {
            args: stored(self.items.iter().copied(), outcomes).collect(),
            ..Replay::new(c"BF.MADD", [])
        }
    }

    fn is_plain(&self) -> bool {
        self.plain
    }
}

/// Adds to the filter in the first argument. If it is missing, `creation` says how to make it.
#[inline]
pub fn add_items<'a>(
    call: &Call,
    items: &impl Items<'a>,
    outcomes: &mut [Outcome],
    creation: impl FnOnce() -> Option<Creation>,
) -> Result<Progress, Failure> {
    let mut key = call.write(call.args[0])?;
    let (mut replays, mut newborn) = (Vec::new(), None);
    let filter = match key.filter_mut()? {
        Some(filter) => filter,
        None => {
            let creation = creation().ok_or(NOT_FOUND)?;
            &mut newborn.insert(Newborn::new(call, &creation, &mut replays)?).filter
        }
    };
    if filter.has_window() && !call.is_replay() {
        let now = server::now();
        if filter.needs_advance(items.each(), now) && filter.advance(now) {
            replays.push(Replay::new(c"BF.ADVANCE", [digits(now.0)]));
        }
    }
    let limits = call.limits();
    let allowance = &mut Allowance::new(filter.bytes(), &limits);
    let progress = filter.add(items.each(), outcomes, allowance);
    if progress.stored == 0 {
        // Only expired generations can have gone, to make room for an item that was then refused.
        if newborn.is_none() && !replays.is_empty() {
            call.commit(key, [], &replays);
        }
        return Ok(progress);
    }
    // Repeats change nothing on a replica either, so a few are cheaper to send than to pick out.
    let mostly_stored =
        progress.refusal.is_none() && progress.stored >= progress.handled - progress.handled / 8;
    if !(mostly_stored && items.is_plain() && replays.is_empty()) {
        replays.push(items.replay(&outcomes[..progress.handled]));
    }
    let created = newborn.map(|newborn| newborn.store(&mut key)).map(|()| Event::Reserve);
    let grew = (progress.new_layers > 0).then(|| server::count_growths(progress.new_layers));
    call.commit(
        key,
        [created, grew.map(|()| Event::Grow), Some(Event::Add)].into_iter().flatten(),
        &replays,
    );
    Ok(progress)
}

/// RedisBloom replicates the items that a full filter refused, and an error could stop a replica.
fn failure(call: &Call, progress: &Progress) -> Option<Failure> {
    progress.refusal.filter(|&error| error != Error::Full || !call.is_replay()).map(Failure::from)
}

pub fn add(call: &Call) -> Handled {
    let mut outcome = [Outcome::Present];
    let items = Arguments { items: &call.args[1..], plain: true };
    let progress = add_items(call, &items, &mut outcome, || Some(create::by_default(call)))?;
    failure(call, &progress).map_or(Ok(()), Err)?;
    call.reply().booleans(outcome.into_iter().map(|outcome| outcome == Outcome::New));
    Ok(())
}

pub fn madd(call: &Call) -> Handled {
    add_many(call, &Arguments { items: &call.args[1..], plain: true }, || {
        Some(create::by_default(call))
    })
}

pub fn insert(call: &Call) -> Handled {
    let words = call.args[1..].iter().map(|arg| arg.bytes());
    let insert = options::insert(words, settings::defaults(), create::dialect(call))?;
    let items = &call.args[call.args.len() - insert.items..];
    add_many(call, &Arguments { items, plain: false }, || insert.creation)
}

fn add_many(
    call: &Call,
    items: &Arguments,
    creation: impl FnOnce() -> Option<Creation>,
) -> Handled {
    let mut outcomes = vec![Outcome::Present; items.items.len()];
    let progress = add_items(call, items, &mut outcomes, creation)?;
    let (reply, failure) = (call.reply(), failure(call, &progress));
    reply.array(progress.handled + usize::from(failure.is_some()));
    reply.booleans(outcomes[..progress.handled].iter().map(|&outcome| outcome == Outcome::New));
    failure.map_or(Ok(()), Err)
}

pub fn advance(call: &Call) -> Handled {
    if !call.is_replay() {
        return Err("ERR BF.ADVANCE is only for replication and the AOF".into());
    }
    let now = parse(call.args[1].bytes()).map(Millis).ok_or("ERR bad time")?;
    let mut key = call.write(call.args[0])?;
    if key.filter_mut()?.is_some_and(|filter| filter.advance(now)) {
        call.commit(key, [], &[]);
    }
    call.reply().ok();
    Ok(())
}
