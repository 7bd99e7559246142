//! The table of commands. Each handler parses, looks up, works, commits if anything changed, and
//! then replies.

#![forbid(unsafe_code)]

mod add;
mod bulk;
mod chunks;
mod create;
mod inspect;
mod lookup;
pub mod options;
mod rewrite;
mod text;

use std::ffi::CStr;

use crate::server::Syntax::{
    After, Block, Double, Integer, Key, OneOf, Optional, Repeated, Text, Word,
};
use crate::server::{Access, Call, Command, Failure, Keys, Syntax};

type Handled = Result<(), Failure>;

const NOT_FOUND: &str = "ERR not found";

const KEY: Syntax = Key(c"key", 0);
const ITEM: Syntax = Text(c"item");
const ITEMS: Syntax = Repeated(&ITEM);
const PACKING: Syntax = OneOf(c"packing", &[Word(c"LINES"), After(c"FIXED", &Integer(c"width"))]);
const EXPANSION: Syntax = Optional(&After(c"EXPANSION", &Integer(c"expansion")));
const NONSCALING: Syntax = Optional(&Word(c"NONSCALING"));
const LAYOUT: Syntax =
    Optional(&After(c"LAYOUT", &OneOf(c"layout", &[Word(c"NATIVE"), Word(c"REDISBLOOM")])));
const WINDOW: Syntax = Optional(&Block(
    c"window",
    &[After(c"WINDOW", &Integer(c"seconds")), Optional(&Word(c"NOREFRESH"))],
));
const EX: Syntax = Optional(&After(c"EX", &Integer(c"ttl")));
const SEED: Syntax = Optional(&After(c"SEED", &Text(c"seed")));
const SCALE_TO: Syntax = Optional(&After(c"VALIDATESCALETO", &Integer(c"count")));

const EACH_LAYER: &CStr = c"O(L) for L layers";
const EACH_ITEM: &CStr = c"O(N*L) for N items and L layers";
const EACH_BYTE: &CStr = c"O(B) for B bytes";

const fn command(
    name: &'static CStr,
    arity: i32,
    access: Access,
    handler: fn(&Call) -> Handled,
    [summary, complexity]: [&'static CStr; 2],
    syntax: &'static [Syntax],
) -> Command {
    Command { name, handler, arity, access, keys: Keys::First, summary, complexity, syntax }
}

#[rustfmt::skip]
pub(crate) const COMMANDS: &[Command] = &[
    command(c"bf.reserve", -4, Access::Grow, create::reserve,
        [c"Creates an empty Bloom filter", c"O(1)"],
        &[KEY, Double(c"error_rate"), Integer(c"capacity"), EXPANSION, NONSCALING, LAYOUT, WINDOW, EX,
          SEED, SCALE_TO]),
    command(c"bf.add", 3, Access::Grow, add::add,
        [c"Adds an item, creating the filter if it is missing", EACH_LAYER],
        &[KEY, ITEM]),
    command(c"bf.madd", -3, Access::Grow, add::madd,
        [c"Adds items, creating the filter if it is missing", EACH_ITEM],
        &[KEY, ITEMS]),
    command(c"bf.insert", -4, Access::Grow, add::insert,
        [c"Adds items, creating the filter with the given options if it is missing", EACH_ITEM],
        &[KEY, Optional(&After(c"CAPACITY", &Integer(c"capacity"))),
          Optional(&After(c"ERROR", &Double(c"error"))), EXPANSION, Optional(&Word(c"NOCREATE")),
          NONSCALING, LAYOUT, WINDOW, EX, SEED, SCALE_TO, Word(c"ITEMS"), ITEMS]),
    command(c"bf.bulkadd", -4, Access::Grow, bulk::add,
        [c"Adds the items packed in one argument", EACH_ITEM],
        &[KEY, PACKING, Text(c"data")]),
    command(c"bf.exists", 3, Access::Read, lookup::exists,
        [c"Tells whether an item may have been added", EACH_LAYER],
        &[KEY, ITEM]),
    command(c"bf.mexists", -3, Access::Read, lookup::mexists,
        [c"Tells whether each item may have been added", EACH_ITEM],
        &[KEY, ITEMS]),
    command(c"bf.check", -3, Access::Read, lookup::check,
        [c"Tells whether each item may have been added, and fails if the filter is missing", EACH_ITEM],
        &[KEY, ITEMS]),
    command(c"bf.bulkexists", -4, Access::Read, bulk::exists,
        [c"Tells whether each item packed in one argument may have been added", EACH_ITEM],
        &[KEY, PACKING, Text(c"data")]),
    command(c"bf.card", 2, Access::Read, inspect::card,
        [c"Counts the items in a filter", EACH_LAYER],
        &[KEY]),
    command(c"bf.info", -2, Access::Read, inspect::info,
        [c"Gives a filter's capacity, size, layers, items and expansion", EACH_LAYER],
        &[KEY, Optional(&OneOf(c"field", &[Word(c"CAPACITY"), Word(c"SIZE"), Word(c"FILTERS"),
          Word(c"ITEMS"), Word(c"EXPANSION"), Word(c"ERROR")]))]),
    command(c"bf.stats", 2, Access::Read, inspect::stats,
        [c"Gives a filter's health, with its estimated false-positive rate", EACH_LAYER],
        &[KEY]),
    command(c"bf.debug", 2, Access::Read, inspect::debug,
        [c"Describes each stored layer of a filter", EACH_LAYER],
        &[KEY]),
    command(c"bf.scandump", 3, Access::Read, chunks::scandump,
        [c"Gives the next chunk of a filter", EACH_BYTE],
        &[KEY, Integer(c"iterator")]),
    command(c"bf.loadchunk", 4, Access::Grow, chunks::loadchunk,
        [c"Takes back a chunk that BF.SCANDUMP gave", EACH_BYTE],
        &[KEY, Integer(c"iterator"), Text(c"data")]),
    Command { keys: Keys::All, ..command(c"bf.merge", -3, Access::Grow, rewrite::merge,
        [c"Stores the union of filters", EACH_BYTE],
        &[Key(c"destination", 0), Repeated(&Key(c"source", 1))]) },
    command(c"bf.clear", 2, Access::Shrink, rewrite::clear,
        [c"Empties a filter, keeping its parameters and TTL", EACH_BYTE],
        &[KEY]),
    command(c"bf.advance", 3, Access::Shrink, add::advance,
        [c"Carries the primary's clock to replicas and the AOF; not for clients", EACH_BYTE],
        &[KEY, Integer(c"unix-time-milliseconds")]),
];
