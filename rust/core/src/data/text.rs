//! A string as a key that is quick to hash, compare and sort.
//!
//! Most labels are short. The first 15 bytes and the length are packed into two integers, so for such a
//! label there is no loop over bytes, no call to `memcmp`, and no second cache miss to reach a stored copy.

use std::hash::{Hash, Hasher};

const HEAD: usize = 15;

/// Ordered as its bytes are.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialOrd)]
pub struct Text<'a> {
    /// The first bytes, most significant first and padded with zeros; then the length, up to `HEAD + 1`.
    head: [u64; 2],
    tail: &'a [u8],
}

impl<'a> Text<'a> {
    #[inline(always)]
    pub fn new(text: &'a str) -> Self {
        let (head, tail) = text.as_bytes().split_at(text.len().min(HEAD));
        let bits = 8 * head.len() as u32;
        // Two loads that overlap cover any length from one load's width to twice that.
        let [high, low] = if let (Some(&first), Some(&last)) = (head.first_chunk(), head.last_chunk()) {
            [u64::from_be_bytes(first), u64::from_be_bytes(last).unbounded_shl(128 - bits)]
        } else if let (Some(&first), Some(&last)) = (head.first_chunk(), head.last_chunk()) {
            [u64::from(u32::from_be_bytes(first)) << 32 | u64::from(u32::from_be_bytes(last)) << (64 - bits), 0]
        } else {
            [head.iter().zip([56, 48, 40]).fold(0, |high, (&byte, shift)| high | u64::from(byte) << shift), 0]
        };
        Self { head: [high, low | text.len().min(HEAD + 1) as u64], tail }
    }

    /// As [`new`](Self::new), for a text of `len` bytes, at most 15, that is given padded with zeros.
    #[inline(always)]
    pub fn padded(bytes: [u8; 16], len: u8) -> Self {
        let head = u128::from_be_bytes(bytes);
        Self { head: [(head >> 64) as u64, head as u64 | u64::from(len)], tail: &[] }
    }

    /// The whole of a short text, as a key that borrows nothing.
    #[inline(always)]
    pub fn packed(self) -> Option<(u64, u64)> {
        self.tail.is_empty().then_some(self.head.into())
    }
}

impl PartialEq for Text<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.head == other.head && (self.tail.is_empty() || self.tail == other.tail)
    }
}

impl Hash for Text<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.head.iter().for_each(|&word| state.write_u64(word));
        if !self.tail.is_empty() {
            state.write(self.tail);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_compare_as_their_strings_do() {
        let mut rng = fastrand::Rng::with_seed(12);
        // Each is a start of one string with a letter more, so that many are nearly equal.
        let stem: String = (0..20).map(|_| rng.choice(['\0', 'a', 'z']).unwrap()).collect();
        let starts = (0..=stem.len()).map(|len| &stem[..len]);
        let strings = Vec::from_iter(starts.flat_map(|start| ["", "\0", "a", "é"].map(|end| [start, end].concat())));
        for short in strings.iter().filter(|string| string.len() <= HEAD) {
            let bytes = std::array::from_fn(|at| short.as_bytes().get(at).copied().unwrap_or(0));
            assert_eq!(Text::padded(bytes, short.len() as u8), Text::new(short));
        }
        for (a, b) in strings.iter().flat_map(|a| strings.iter().map(move |b| (a, b))) {
            assert_eq!(Text::new(a).cmp(&Text::new(b)), a.cmp(b), "{a:?} {b:?}");
            assert_eq!(Text::new(a) == Text::new(b), a == b);
            assert_eq!(Text::new(a).packed() == Text::new(b).packed(), a == b || a.len().min(b.len()) > HEAD);
        }
    }
}
