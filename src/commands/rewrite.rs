//! BF.MERGE and BF.CLEAR, which build a whole new filter and then swap it in.

use super::{Handled, NOT_FOUND, create};
use crate::filter::{Allowance, Demand, Filter};
use crate::server::{Call, Event, Failure};

const MAX_SOURCES: usize = 1000;
/// A filter that starts as a list asks for the layer that it will become, which is below this.
const LARGEST_LAZY_LAYER: u64 = 1 << 20;

pub fn merge(call: &Call) -> Handled {
    if call.args.len() - 1 > MAX_SOURCES {
        return Err(
            format!("ERR more than {MAX_SOURCES} sources; merge them in several calls").into()
        );
    }
    let union = union(call)?;
    let mut key = call.write(call.args[0])?;
    let created = key.value().is_none().then_some(Event::Reserve);
    if let Some(union) = union {
        key.set(union.into());
        call.commit(key, created.into_iter().chain([Event::Merge]), &[]);
    } else if created.is_some() {
        return create::create_empty(call, key, &create::by_default(call));
    }
    call.reply().ok();
    Ok(())
}

/// The union of all the keys, unless they are all missing or it is the first one as it stands.
fn union(call: &Call) -> Result<Option<Filter>, Failure> {
    let keys = call.args.iter().map(|&name| call.read(name)).collect::<Result<Vec<_>, _>>()?;
    let filters =
        keys.iter().filter_map(|key| key.filter().transpose()).collect::<Result<Vec<_>, _>>()?;
    let Some((first, rest)) = filters.split_first() else { return Ok(None) };
    filters.iter().try_for_each(|filter| first.check_merge(filter))?;
    let limits = call.limits();
    let allowance = &mut Allowance::new(0, &limits);
    let mut union = first.try_clone(allowance)?;
    let mut changed = keys[0].value().is_none();
    for source in rest {
        changed |= union.merge(source, allowance)?;
    }
    Ok(changed.then_some(union))
}

pub fn clear(call: &Call) -> Handled {
    let mut key = call.write(call.args[0])?;
    let filter = key.filter()?.ok_or(NOT_FOUND)?;
    // Only a loaded filter whose layers belie its parameters can be larger when it is emptied.
    let (free, limits) = (filter.bytes() + LARGEST_LAZY_LAYER, call.limits());
    let limits = |demand: Demand| if demand.total <= free { Ok(()) } else { limits(demand) };
    if let Some(empty) = filter.emptied(&mut Allowance::new(0, &limits))? {
        key.set(empty.into());
        call.commit(key, [Event::Clear], &[]);
    }
    call.reply().ok();
    Ok(())
}
