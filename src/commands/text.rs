//! A text file's lines, found 64 bytes at a time.

use wide::u8x64;

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";
const UTF16_MARKS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];
const BLOCK: usize = 64;

/// Text without its byte-order mark.
pub struct Text<'a>(&'a [u8]);

impl<'a> Text<'a> {
    pub fn new(data: &'a [u8]) -> Result<Self, &'static str> {
        if UTF16_MARKS.iter().any(|mark| data.starts_with(mark)) {
            return Err("ERR data starts with a UTF-16 byte-order mark; save it as UTF-8");
        }
        Ok(Self(data.strip_prefix(UTF8_MARK).unwrap_or(data)))
    }

    pub fn line_count(&self) -> usize {
        let unterminated = self.0.last().is_some_and(|&last| last != b'\n');
        memchr::memchr_iter(b'\n', self.0).count() + usize::from(unterminated)
    }

    /// The lines without their endings, the blank ones too if `BLANKS`.
    pub fn lines<const BLANKS: bool>(&self) -> Lines<'a, BLANKS> {
        Lines { text: self.0, start: 0, block: 0, ends: line_ends(self.0) }
    }
}

/// A search for each line's end would take as long as hashing a URL does.
pub struct Lines<'a, const BLANKS: bool> {
    text: &'a [u8],
    /// Where the next line starts.
    start: usize,
    /// Where the current block starts, and a bit for each line that ends in it and is yet to come.
    block: usize,
    ends: u64,
}

/// A bit for each newline in the first block of `text`, and for the end of `text` if that is in it.
#[inline(always)]
fn line_ends(text: &[u8]) -> u64 {
    match text.first_chunk() {
        Some(&block) => u8x64::from(block).simd_eq(u8x64::splat(b'\n')).to_bitmask(),
        None => text.iter().rfold(1, |ends, &byte| ends << 1 | u64::from(byte == b'\n')),
    }
}

impl<'a, const BLANKS: bool> Iterator for Lines<'a, BLANKS> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        while self.start < self.text.len() {
            while self.ends == 0 {
                self.block += BLOCK;
                self.ends = line_ends(&self.text[self.block..]);
            }
            let end = self.block + self.ends.trailing_zeros() as usize;
            self.ends &= self.ends - 1;
            let line = &self.text[std::mem::replace(&mut self.start, end + 1)..end];
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            if BLANKS || !line.is_empty() {
                return Some(line);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_match_a_plain_split_wherever_blocks_end() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..300).cycle().take(6000) {
            let rarity = random.u8(3..200);
            let byte = |_| *b"\n\r".get(usize::from(random.u8(..rarity))).unwrap_or(&b'x');
            let data: Vec<u8> = (0..length).map(byte).collect();
            let mut expected: Vec<&[u8]> = (data.split_inclusive(|&byte| byte == b'\n'))
                .map(|line| line.strip_suffix(b"\n").unwrap_or(line))
                .map(|line| line.strip_suffix(b"\r").unwrap_or(line))
                .collect();
            let text = Text::new(&data).unwrap();
            assert_eq!(text.line_count(), expected.len());
            assert_eq!(text.lines::<true>().collect::<Vec<_>>(), expected);
            expected.retain(|line| !line.is_empty());
            assert_eq!(text.lines::<false>().collect::<Vec<_>>(), expected);
        }
    }
}
