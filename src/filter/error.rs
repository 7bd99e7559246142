//! Why a filter refused to do something.

use std::fmt;

use super::params::{MAX_BYTES, MAX_LAYERS, MIN_NATIVE_RATE};

/// The `Display` text is what a client reads after `ERR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// A non-scaling filter holds its capacity.
    Full,
    /// The filter would pass `bf.max-filter-bytes`.
    OverFilterLimit,
    /// The server would pass `maxmemory`.
    OverMaxMemory,
    /// The allocator refused.
    OutOfMemory,
    /// The filter would pass what the saved format can hold.
    TooLarge,
    TooManyLayers,
    RateTooLow,
    /// Options or filters that do not go together.
    Conflict(&'static str),
    /// The bytes are no header of either layout.
    NotAHeader,
    /// Saved data that breaks the named rule.
    BadData(&'static str),
    TooOld,
    TooNew,
    ChunkOutOfOrder,
    ScanInterrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full => f.write_str("non scaling filter is full"),
            Self::OverFilterLimit => {
                f.write_str("filter would exceed the size limit bf.max-filter-bytes")
            }
            Self::OverMaxMemory => f.write_str("filter would take the server past maxmemory"),
            Self::OutOfMemory => f.write_str("insufficient memory to allocate the filter"),
            Self::TooLarge => write!(f, "filter would exceed the size limit of {MAX_BYTES} bytes"),
            Self::TooManyLayers => {
                write!(f, "filter would exceed the limit of {MAX_LAYERS} layers")
            }
            Self::RateTooLow => write!(f, "error rate must be at least {MIN_NATIVE_RATE:e}"),
            Self::Conflict(reason) => f.write_str(reason),
            Self::NotAHeader => f.write_str("received bad data"),
            Self::BadData(rule) => write!(f, "received bad data: {rule}"),
            Self::TooOld => f.write_str(
                "filter is too old: it was made by a RedisBloom before 1.1.1, with a 32-bit hash; \
                 rebuild it from its items",
            ),
            Self::TooNew => {
                f.write_str("received bad data, or a filter in a newer format; upgrade the module")
            }
            Self::ChunkOutOfOrder => f.write_str(
                "chunk is out of order; send the chunks as BF.SCANDUMP gave them, or DEL the key",
            ),
            Self::ScanInterrupted => f.write_str(
                "filter grew or was replaced during the scan, or the cursor is not from a scan; \
                 start again from cursor 0",
            ),
        }
    }
}

impl std::error::Error for Error {}

impl From<bytes::TryGetError> for Error {
    fn from(_: bytes::TryGetError) -> Self {
        Self::BadData("it ends early")
    }
}

/// Refuses saved data unless it keeps a rule. `fault` says what is wrong if it does not.
pub(super) fn require(holds: bool, fault: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::BadData(fault)) }
}
