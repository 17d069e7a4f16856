//! Covers as bitmaps in which the rows of one word have one weight, and nearly one value of the target.
//!
//! The words are in descending order of their highest value. Taking that for each row of a word turns a sum over
//! rows into a sum over words, which is a close upper bound. The best part of a cover is then its first few words.

use super::sample::Sample;
use crate::bitmap::digits;
use crate::data::NONE;
use crate::sort::sort_by;
use crate::{Claim, Control, Result};

/// The values in one word differ by no more than this many standard deviations.
const SPREAD: f64 = 1.0 / 128.0;
const LANES: usize = 8;

/// Rows that share a word.
struct Word {
    weight: f64,
    rows: Vec<u32>,
}

pub(super) struct Bitmaps<'b> {
    sample: &'b Sample<'b>,
    words: Vec<Word>,
    /// By word: the weight of a row, and the most that a row adds to the excess.
    weights: Vec<f64>,
    gains: Vec<f64>,
    /// The words before this have a positive gain.
    gainful: usize,
    /// By id, the place of its bitmap. That of a bin has the lower bins of its column too.
    places: Vec<u32>,
    bits: Vec<u64>,
    /// A bitmap with no rows, and one with all.
    pub none: Vec<u64>,
    pub all: Vec<u64>,
    _claim: Claim<'b>,
}

impl<'b> Bitmaps<'b> {
    /// The bitmaps of these items, and of every bin.
    pub fn new(sample: &'b Sample, items: &[u32], control: &'b Control) -> Result<Self> {
        let words = words_of(sample, control)?;
        let (len, mut places) = (words.len(), vec![NONE; sample.width()]);
        let ids: Vec<u32> = items.iter().copied().chain(sample.items..sample.width() as u32).collect();
        ids.iter().zip(0..).for_each(|(&id, place)| places[id as usize] = place);
        let mut claim = control.empty_claim();
        let mut bits: Vec<u64> = claim.zeroed(ids.len().saturating_mul(len))?;
        for (word, Word { rows, .. }) in words.iter().enumerate() {
            control.check()?;
            for (bit, &row) in rows.iter().enumerate() {
                let held = sample.rows.get(row as usize).iter().map(|&id| places[id as usize]);
                held.filter(|&place| place != NONE).for_each(|place| bits[place as usize * len + word] |= 1 << bit);
            }
        }
        for bin in sample.scales.iter().flat_map(|scale| scale.first..scale.last()) {
            let (lower, higher) = bits[places[bin as usize] as usize * len..].split_at_mut(len);
            higher.iter_mut().zip(lower).for_each(|(higher, lower)| *higher |= *lower);
        }
        let gain = |word: &Word| word.weight * (sample.values[word.rows[0] as usize] - sample.mean);
        let gains: Vec<f64> = words.iter().map(gain).collect();
        Ok(Self {
            sample,
            weights: words.iter().map(|word| word.weight).collect(),
            gainful: gains.partition_point(|&gain| gain > 0.0),
            gains,
            places,
            bits,
            none: vec![0; len],
            all: words.iter().map(|word| u64::MAX >> (64 - word.rows.len())).collect(),
            words,
            _claim: claim,
        })
    }

    #[inline(always)]
    pub fn of(&self, id: u32) -> &[u64] {
        &self.bits[self.places[id as usize] as usize * self.words.len()..][..self.words.len()]
    }

    /// The weight of a cover's rows.
    #[inline(always)]
    pub fn count(&self, cover: &[u64]) -> f64 {
        weighted(cover, &self.weights)
    }

    /// The quality of a cover.
    pub fn quality(&self, cover: &[u64]) -> f64 {
        let value = |word: &Word, bit: usize| self.sample.values[word.rows[bit] as usize];
        let sum_of = |(word, &bits): (&Word, &u64)| {
            let is_even = value(word, 0) == value(word, word.rows.len() - 1);
            let even = || value(word, 0) * f64::from(bits.count_ones());
            word.weight * if is_even { even() } else { digits(bits).map(|bit| value(word, bit)).sum() }
        };
        let (sum, count): (f64, _) = (self.words.iter().zip(cover).map(sum_of).sum(), self.count(cover));
        if count == self.sample.total { 0.0 } else { self.sample.quality(sum - count * self.sample.mean, count) }
    }

    /// No cover with all of `inner` and only rows of `outer` has a higher quality.
    #[inline(always)]
    pub fn bound(&self, outer: &[u64], inner: &[u64]) -> f64 {
        let gainful = self.gainful;
        if self.sample.target.is_additive() {
            let excess = weighted(&outer[..gainful], &self.gains) + weighted(&inner[gainful..], &self.gains[gainful..]);
            return self.sample.quality(excess, 0.0);
        }
        if self.sample.target.exponent == 0.5 {
            // Comparing squares spares a root for each word.
            self.best_prefix(outer, inner, |excess, count| excess * excess.abs() / count.max(1.0)).sqrt()
        } else {
            self.best_prefix(outer, inner, |excess, count| self.sample.quality(excess, count))
        }
    }

    /// The highest `score`, from an excess and a count, of `inner` with the first few words of `outer`.
    #[inline(always)]
    fn best_prefix(&self, outer: &[u64], inner: &[u64], score: impl Fn(f64, f64) -> f64) -> f64 {
        let (mut excess, mut count) = (weighted(inner, &self.gains), weighted(inner, &self.weights));
        // Along the rows of one word the quality first falls and then rises, so it is highest at the end of a word.
        let mut best = score(excess, count).max(0.0);
        for ((outer, inner), (gain, weight)) in
            outer[..self.gainful].iter().zip(inner).zip(self.gains.iter().zip(&self.weights))
        {
            let rows = f64::from((outer & !inner).count_ones());
            (excess, count) = (excess + rows * gain, count + rows * weight);
            let current = score(excess, count);
            best = if current > best { current } else { best };
        }
        best
    }

    /// The cover's own quality is no higher. Quicker than [`bound`](Self::bound), and far quicker than the quality.
    #[inline(always)]
    pub fn ceiling(&self, cover: &[u64]) -> f64 {
        let count = if self.sample.target.is_additive() { 0.0 } else { self.count(cover) };
        self.sample.quality(weighted(cover, &self.gains), count)
    }
}

/// The sum over the words of their rows times their factors.
#[inline(always)]
fn weighted(words: &[u64], factors: &[f64]) -> f64 {
    let ((blocks, rest), (factors, last)) = (words.as_chunks::<LANES>(), factors[..words.len()].as_chunks::<LANES>());
    let term = |word: &u64, factor: &f64| f64::from(word.count_ones() as i32) * factor;
    let mut sums = [0.0; LANES];
    for (block, factors) in blocks.iter().zip(factors) {
        for lane in 0..LANES {
            sums[lane] += term(&block[lane], &factors[lane]);
        }
    }
    sums.iter().sum::<f64>() + rest.iter().zip(last).map(|(word, factor)| term(word, factor)).sum::<f64>()
}

/// A row with a frequency is in one word for each binary digit of that.
fn words_of(sample: &Sample, control: &Control) -> Result<Vec<Word>> {
    let (values, rows) = (&sample.values, 0..sample.rows.len());
    let squares: f64 = rows.clone().map(|row| sample.weight(row) * (values[row] - sample.mean).powi(2)).sum();
    let spread = SPREAD * (squares / sample.total).sqrt();
    let mut order: Vec<u32> = rows.map(|row| row as u32).collect();
    sort_by(&mut order, &|&a, &b| values[b as usize].total_cmp(&values[a as usize]).then(a.cmp(&b)), control)?;
    let (mut words, mut open): (Vec<Word>, _) = (Vec::new(), [usize::MAX; 64]);
    for row in order {
        for digit in digits(sample.table.data.frequency(row as usize)) {
            let fits = |word: &&mut Word| {
                word.rows.len() < 64 && values[word.rows[0] as usize] - values[row as usize] <= spread
            };
            if let Some(word) = words.get_mut(open[digit]).filter(fits) {
                word.rows.push(row);
            } else {
                open[digit] = words.len();
                words.push(Word { weight: (1_u64 << digit) as f64, rows: vec![row] });
            }
        }
    }
    Ok(words)
}
