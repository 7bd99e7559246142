//! BF.SCANDUMP and BF.LOADCHUNK.

use super::{Handled, NOT_FOUND};
use crate::filter::{Allowance, Error, HEADER_CURSOR, Layout, Loader, Receipt};
use crate::number::parse;
use crate::server::{Call, Event, State, Value};

pub fn scandump(call: &Call) -> Handled {
    let mut key = call.read(call.args[0])?;
    key.filter()?;
    let Some(Value { state: State::Ready(filter), scans, .. }) = key.value_mut() else {
        return Err(NOT_FOUND.into());
    };
    let cursor = parse::<i64>(call.args[1].bytes()).ok_or("Second argument must be numeric")?;
    let chunk = scans.next(filter, u64::try_from(cursor).map_err(|_| Error::ScanInterrupted)?)?;
    let reply = call.reply();
    reply.array(2);
    reply.integer(chunk.as_ref().map_or(0, |chunk| chunk.cursor));
    reply.bytes(chunk.as_ref().map_or(&[], |chunk| &chunk.data));
    Ok(())
}

pub fn loadchunk(call: &Call) -> Handled {
    let cursor = parse::<i64>(call.args[1].bytes()).ok_or("ERR Second argument must be numeric")?;
    let cursor =
        u64::try_from(cursor).ok().filter(|&cursor| cursor > 0).ok_or(Error::NotAHeader)?;
    let data = call.args[2].bytes();
    let receipt = Receipt::of(cursor, data);
    let mut key = call.write(call.args[0])?;
    let created = key.value().is_none().then_some(Event::Reserve);
    let changed = match key.value_mut() {
        None if Loader::is_header(cursor, data) => {
            let loader = Loader::new(data, &mut Allowance::new(0, &call.limits()))?;
            key.set(Value { receipt, ..loader.into() });
            true
        }
        None => return Err(NOT_FOUND.into()),
        Some(Value { state: State::Loading(loader), .. }) => {
            let new = loader.accept(cursor, data)?;
            if let Some(filter) = loader.finish() {
                key.set(Value { receipt, ..filter.into() });
            }
            new
        }
        Some(value) if value.receipt == receipt => false,
        // RedisBloom has no loading state, so its snapshot may hold a filter whose chunks follow.
        Some(Value { state: State::Ready(filter), .. })
            if filter.layout() == Layout::RedisBloom
                && cursor != HEADER_CURSOR
                && call.is_replay() =>
        {
            filter.overlay(cursor, data).map(|()| true)?
        }
        Some(_) => {
            return Err("ERR item exists; BF.LOADCHUNK needs a new key, or DEL this one".into());
        }
    };
    if changed {
        call.commit(key, created, &[]);
    }
    call.reply().ok();
    Ok(())
}
