//! The commands that describe a filter.

use std::ffi::CStr;

use gpoint::GPoint;

use super::{Handled, NOT_FOUND};
use crate::filter::{LayerStats, Lifetime};
use crate::server::{Call, Failure, Reply};

#[derive(Clone, Copy)]
enum Figure {
    Count(u64),
    Ratio(f64),
    Name(&'static str),
    None,
}

impl Figure {
    fn send(self, reply: Reply) {
        match self {
            Self::Count(count) => reply.integer(count),
            Self::Ratio(ratio) => reply.double(ratio),
            Self::Name(name) => reply.bytes(name.as_bytes()),
            Self::None => reply.null(),
        }
    }
}

fn send_map(reply: Reply, pairs: impl ExactSizeIterator<Item = (&'static CStr, Figure)>) {
    reply.map(pairs.len());
    for (label, figure) in pairs {
        reply.label(label);
        figure.send(reply);
    }
}

pub fn card(call: &Call) -> Handled {
    let key = call.read(call.args[0])?;
    call.reply().integer(key.filter()?.map_or(0, |filter| filter.items(call.time_for(filter))));
    Ok(())
}

pub fn info(call: &Call) -> Handled {
    /// Clients fail on any field but RedisBloom's, so the rest are given only when asked for.
    const PLAIN_FIELDS: usize = 5;
    if call.args.len() > 2 {
        return Err(Failure::WrongArity);
    }
    let key = call.read(call.args[0])?;
    let filter = key.filter()?.ok_or(NOT_FOUND)?;
    let now = call.time_for(filter);
    let stats = filter.stats(now);
    let expansion =
        if stats.expansion == 0 { Figure::None } else { Figure::Count(stats.expansion.into()) };
    let fields = [
        ("CAPACITY", (c"Capacity", Figure::Count(stats.capacity))),
        ("SIZE", (c"Size", Figure::Count(filter.bytes()))),
        ("FILTERS", (c"Number of filters", Figure::Count(stats.layers as u64))),
        ("ITEMS", (c"Number of items inserted", Figure::Count(filter.items(now)))),
        ("EXPANSION", (c"Expansion rate", expansion)),
        ("ERROR", (c"Error rate", Figure::Ratio(stats.rate))),
    ];
    let reply = call.reply();
    let Some(asked) = call.args.get(1) else {
        send_map(reply, fields[..PLAIN_FIELDS].iter().map(|field| field.1));
        return Ok(());
    };
    let field = fields.iter().find(|(name, _)| asked.bytes().eq_ignore_ascii_case(name.as_bytes()));
    let (_, (label, figure)) = *field.ok_or("Invalid information value")?;
    if reply.is_resp3() {
        send_map(reply, [(label, figure)].into_iter());
    } else {
        reply.array(1);
        figure.send(reply);
    }
    Ok(())
}

pub fn stats(call: &Call) -> Handled {
    let key = call.read(call.args[0])?;
    let filter = key.filter()?.ok_or(NOT_FOUND)?;
    let now = call.time_for(filter);
    let (stats, items) = (filter.stats(now), filter.items(now));
    let pairs = [
        (c"error_rate", Figure::Ratio(stats.rate)),
        (c"estimated_error_rate", Figure::Ratio(filter.estimated_rate(now))),
        (c"items", Figure::Count(items)),
        (c"capacity", Figure::Count(stats.capacity)),
        (c"fill", Figure::Ratio(items as f64 / stats.capacity as f64)),
        (c"bytes", Figure::Count(filter.bytes())),
        (c"layers", Figure::Count(stats.layers as u64)),
        (c"layout", Figure::Name(filter.layout().name())),
        (c"window", Figure::Count(stats.lifetime.map_or(0, Lifetime::seconds).into())),
    ];
    send_map(call.reply(), pairs.into_iter());
    Ok(())
}

pub fn debug(call: &Call) -> Handled {
    let key = call.read(call.args[0])?;
    let filter = key.filter()?.ok_or(NOT_FOUND)?;
    let mut lines = vec![format!("size:{}", filter.items(call.time_for(filter)))];
    for LayerStats { bytes, bits, hashes, hash_width, capacity, items, rate } in
        filter.layer_stats()
    {
        lines.push(format!(
            "bytes:{bytes} bits:{bits} hashes:{hashes} hashwidth:{hash_width} capacity:{capacity} \
             size:{items} ratio:{}",
            GPoint(rate)
        ));
    }
    call.reply().array(lines.len());
    lines.iter().for_each(|line| call.reply().bytes(line.as_bytes()));
    Ok(())
}
