//! BF.BULKADD and BF.BULKEXISTS: many items in one argument, and a character for each in reply.

use super::add::{Items, add_items, stored};
use super::text::Text;
use super::{Handled, create};
use crate::filter::Outcome;
use crate::number::parse;
use crate::server::{Call, Failure, Replay};

/// Keeps one call to a fraction of a second.
const MAX_ITEMS: usize = 10_000_000;
/// The answer for an item that the filter could not take, and for each one after it.
const REFUSED: u8 = b'!';

/// Items packed in one argument. Some of its slots may be blank, and hold no item.
trait Packed<'a>: Items<'a> {
    fn slots(&self) -> usize;

    /// Turns answers for the items into answers for the slots.
    fn spread(&self, answers: Vec<u8>) -> Vec<u8> {
        answers
    }
}

struct Fixed<'a> {
    data: &'a [u8],
    width: usize,
}

impl<'a> Items<'a> for Fixed<'a> {
    fn each(&self) -> impl Iterator<Item = &'a [u8]> {
        self.data.chunks_exact(self.width)
    }

    fn replay(&self, outcomes: &[Outcome]) -> Replay<'a> {
        let mut data = Vec::new();
        stored(self.each(), outcomes).for_each(|item| data.extend_from_slice(item));
        Replay::new(c"BF.BULKADD", ["FIXED".into(), create::digits(self.width as u64), data])
    }
}

impl<'a> Packed<'a> for Fixed<'a> {
    fn slots(&self) -> usize {
        self.data.len() / self.width
    }
}

impl<'a> Items<'a> for Text<'a> {
    #[inline(always)]
    fn each(&self) -> impl Iterator<Item = &'a [u8]> {
        self.lines::<false>()
    }

    fn replay(&self, outcomes: &[Outcome]) -> Replay<'a> {
        // A blank line first, and CRLF, keep an item that starts with a mark or ends with a CR whole.
        let mut data = b"\n".to_vec();
        for item in stored(self.each(), outcomes) {
            data.extend_from_slice(item);
            data.extend_from_slice(b"\r\n");
        }
        Replay::new(c"BF.BULKADD", ["LINES".into(), data])
    }
}

impl<'a> Packed<'a> for Text<'a> {
    fn slots(&self) -> usize {
        self.line_count()
    }

    fn spread(&self, answers: Vec<u8>) -> Vec<u8> {
        let mut answers = answers.into_iter();
        self.lines::<true>()
            .map(|line| if line.is_empty() { b'0' } else { answers.next().unwrap_or(REFUSED) })
            .collect()
    }
}

enum Packing<'a> {
    Fixed(Fixed<'a>),
    Lines(Text<'a>),
}

fn unpack<'a>(call: &Call<'a>) -> Result<Packing<'a>, Failure> {
    let is = |name: &str| call.args[1].bytes().eq_ignore_ascii_case(name.as_bytes());
    match call.args[2..] {
        [data] if is("LINES") => Ok(Packing::Lines(Text::new(data.bytes())?)),
        [width, data] if is("FIXED") => {
            let width = parse(width.bytes()).filter(|&width: &usize| width > 0);
            let (width, data) =
                (width.ok_or("ERR width must be a whole number above 0")?, data.bytes());
            if !data.len().is_multiple_of(width) {
                let length = data.len();
                return Err(format!(
                    "ERR data length {length} is not a multiple of the width {width}"
                )
                .into());
            }
            Ok(Packing::Fixed(Fixed { data, width }))
        }
        _ if is("LINES") || is("FIXED") => Err(Failure::WrongArity),
        _ => Err("ERR unknown packing; use LINES data or FIXED width data".into()),
    }
}

/// Replies with what `answer` gives for the items, when it is told how many there can be.
fn reply<'a>(
    call: &Call,
    packed: &impl Packed<'a>,
    answer: impl FnOnce(usize) -> Result<Vec<u8>, Failure>,
) -> Handled {
    let slots = packed.slots();
    // A replay may have one more: the blank line that starts it.
    if slots > MAX_ITEMS && !call.is_replay() {
        return Err(
            format!("ERR more than {MAX_ITEMS} items in one call; send them in pieces").into()
        );
    }
    let mut answers = answer(slots)?;
    if answers.len() < slots {
        answers = packed.spread(answers);
        answers.resize(slots, REFUSED);
    }
    call.reply().bytes(&answers);
    Ok(())
}

fn add_packed<'a>(call: &Call, packed: &impl Packed<'a>) -> Handled {
    reply(call, packed, |slots| {
        let mut outcomes = vec![Outcome::Present; slots];
        let progress = add_items(call, packed, &mut outcomes, || Some(create::by_default(call)))?;
        progress.refusal.inspect(|&error| crate::server::count_refusal(error));
        outcomes.truncate(progress.handled);
        Ok(outcomes.into_iter().map(|outcome| b'0' + u8::from(outcome == Outcome::New)).collect())
    })
}

fn look_up_packed<'a>(call: &Call, packed: &impl Packed<'a>) -> Handled {
    reply(call, packed, |slots| {
        let mut answers = vec![false; slots];
        if let Some(filter) = call.read(call.args[0])?.filter()? {
            let items = filter.may_contain(packed.each(), call.time_for(filter), &mut answers);
            answers.truncate(items);
        }
        Ok(answers.into_iter().map(|present| b'0' + u8::from(present)).collect())
    })
}

pub fn add(call: &Call) -> Handled {
    match unpack(call)? {
        Packing::Fixed(fixed) => add_packed(call, &fixed),
        Packing::Lines(lines) => add_packed(call, &lines),
    }
}

pub fn exists(call: &Call) -> Handled {
    match unpack(call)? {
        Packing::Fixed(fixed) => look_up_packed(call, &fixed),
        Packing::Lines(lines) => look_up_packed(call, &lines),
    }
}
