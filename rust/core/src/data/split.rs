//! A seeded random split of transactions into two parts.

use rand_distr::{Binomial, Distribution};
use rand_pcg::Pcg64Mcg;

use super::Transactions;
use crate::{Control, Lists, Result};

impl Transactions {
    /// The rest, and the transactions that were each held out with probability `share`, in [0, 1].
    /// The occurrences of a row with a frequency fall independently. Ids stay as they are.
    pub fn split(&self, share: f64, seed: u64, control: &Control) -> Result<[Self; 2]> {
        // The state is made odd, and small ones start badly, so the seed is spread over all its bits.
        let mut generator =
            Pcg64Mcg::new((2 * u128::from(seed) + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835));
        let _claim = control.claim::<u8>(2 * self.rows().bytes())?;
        let mut parts = [(); 2].map(|()| (Lists::default(), Vec::new()));
        for (row, items) in self.rows().iter().enumerate() {
            control.check()?;
            let frequency = self.frequency(row);
            let held_out = Binomial::new(frequency, share).expect("the share is a probability").sample(&mut generator);
            for ((rows, frequencies), times) in
                parts.iter_mut().zip([frequency - held_out, held_out]).filter(|part| part.1 > 0)
            {
                rows.push(items.iter().copied());
                frequencies.push(times);
            }
        }
        let [rest, held_out] =
            parts.map(|(rows, frequencies)| Self::new(rows, self.item_counts().len(), frequencies, control));
        Ok([rest?, held_out?])
    }
}
