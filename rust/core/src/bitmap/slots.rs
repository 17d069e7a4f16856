//! Which bits of a bitmap stand for each weighted row.

/// Hands out bit positions to rows, one for each binary digit of the row's weight.
pub(crate) struct Slots {
    next: [usize; 64],
    /// The digit of each word.
    pub shifts: Vec<u64>,
}

impl Slots {
    /// Makes room for rows of these weights, in at least one word.
    pub fn new(weights: impl Iterator<Item = u64>) -> Self {
        let mut rows = [0_usize; 64];
        weights.flat_map(digits).for_each(|digit| rows[digit] += 1);
        let (mut next, mut shifts) = ([0; 64], Vec::new());
        for digit in 0..64 {
            next[digit] = 64 * shifts.len();
            shifts.resize(shifts.len() + rows[digit].div_ceil(64), digit as u64);
        }
        shifts.resize(shifts.len().max(1), 0);
        Self { next, shifts }
    }

    /// The positions of the next row.
    #[inline]
    pub fn take(&mut self, weight: u64) -> impl Iterator<Item = usize> {
        digits(weight).map(|digit| {
            self.next[digit] += 1;
            self.next[digit] - 1
        })
    }
}

/// The positions of the ones in `word`, ascending.
#[inline(always)]
pub(crate) fn digits(mut word: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let digit = (word != 0).then_some(word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        digit
    })
}
