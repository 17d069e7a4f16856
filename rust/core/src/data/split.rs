//! A seeded random split of transactions into two parts.

use rand_distr::{Bernoulli, Binomial, Distribution};

use super::Transactions;
use crate::{Control, Result};

impl Transactions {
    /// How many occurrences of each row are held out, each with probability `share`, in [0, 1].
    ///
    /// A row's draw depends only on its key, a random number, so it is the same in any part of the data. The
    /// occurrences of a row that `stays_whole` fall together.
    pub fn held_out(&self, share: f64, keys: &[u64], stays_whole: &[bool], control: &Control) -> Result<Vec<u64>> {
        let one = |(row, (&key, &stays_whole)): (usize, (&u64, &bool))| {
            let (frequency, mut generator) = (self.frequency(row), crate::random::generator(key.into()));
            let times = if stays_whole || frequency == 1 {
                frequency * u64::from(Bernoulli::new(share).expect("the share is a probability").sample(&mut generator))
            } else {
                Binomial::new(frequency, share).expect("the share is a probability").sample(&mut generator)
            };
            control.check().map(|()| times)
        };
        keys.iter().zip(stays_whole).enumerate().map(one).collect()
    }

    /// The rest, and the transactions that were each held out with probability `share`, in [0, 1]. Each
    /// part comes with the positions that its rows had. Ids stay as they are.
    ///
    /// `customers` is as in [`Design`](super::Design). A customer's rows stay together, and the occurrences
    /// of any other row fall independently.
    pub fn split(&self, share: f64, seed: u64, customers: &[u32], control: &Control) -> Result<[(Self, Vec<u32>); 2]> {
        let mut generator = crate::random::generator(seed.into());
        let mut draw = |times| Binomial::new(times, share).expect("the share is a probability").sample(&mut generator);
        let _claim = control.claim::<[u32; 5]>(self.rows().len())?;
        let mut is_held_out: Vec<Option<bool>> = vec![None; customers.len()];
        let mut parts = [(); 2].map(|()| (Vec::new(), Vec::new()));
        for row in 0..self.rows().len() {
            control.check()?;
            let frequency = self.frequency(row);
            let held_out = match customers.get(row).and_then(|&customer| is_held_out.get_mut(customer as usize)) {
                Some(decision) => frequency * u64::from(*decision.get_or_insert_with(|| draw(1) == 1)),
                None => draw(frequency),
            };
            for ((rows, frequencies), times) in parts.iter_mut().zip([frequency - held_out, held_out]) {
                if times > 0 {
                    rows.push(row as u32);
                    frequencies.push(times);
                }
            }
        }
        let [rest, held_out] = parts.map(|(rows, frequencies)| {
            let lists = self.project(&rows, &[], control)?;
            Ok((Self::new(lists, self.item_counts().len(), frequencies, control)?, rows))
        });
        Ok([rest?, held_out?])
    }
}
