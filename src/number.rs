//! Numbers in arguments and settings.

use std::str::FromStr;

pub fn parse<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}
