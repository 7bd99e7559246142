//! The commands that ask about items.

use super::{Handled, NOT_FOUND};
use crate::filter::Filter;
use crate::server::Call;

/// Writes an answer for each item, all false if the filter is missing.
#[inline]
fn look_up(call: &Call, filter: Option<&Filter>, answers: &mut [bool]) {
    if let Some(filter) = filter {
        filter.may_contain(
            call.args[1..].iter().map(|arg| arg.bytes()),
            call.time_for(filter),
            answers,
        );
    }
}

pub fn exists(call: &Call) -> Handled {
    let mut answer = [false];
    look_up(call, call.read(call.args[0])?.filter()?, &mut answer);
    call.reply().booleans(answer.into_iter());
    Ok(())
}

pub fn mexists(call: &Call) -> Handled {
    answer_many(call, call.read(call.args[0])?.filter()?);
    Ok(())
}

pub fn check(call: &Call) -> Handled {
    answer_many(call, Some(call.read(call.args[0])?.filter()?.ok_or(NOT_FOUND)?));
    Ok(())
}

fn answer_many(call: &Call, filter: Option<&Filter>) {
    let mut answers = vec![false; call.args.len() - 1];
    look_up(call, filter, &mut answers);
    call.reply().array(answers.len());
    call.reply().booleans(answers.into_iter());
}
