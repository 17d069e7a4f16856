//! Sharing out the evidence for an item among its neighbours, so that those which come together count once.
//!
//! Whether a transaction has the item is regressed on whether it has each neighbour, by ridge regression with no
//! negative coefficient. This is SLIM (Ning and Karypis, 2011) without its L1 penalty. Least squares needs only the
//! weights of pairs, so the transactions are not read again. Two neighbours of which neither is a neighbour of the
//! other are taken never to meet.

/// An item has at most this many neighbours.
pub(super) const NEIGHBOURS: usize = 150;
/// The penalty on a squared coefficient is this, plus a share of the neighbour's weight. That share spreads the
/// evidence evenly over near copies, however common they are.
pub(super) const RIDGE: f64 = 20.0;
const RIDGE_SHARE: f64 = 0.1;
/// The descent ends when no coefficient moves further than this, or after so many sweeps.
const TOLERANCE: f32 = 1e-4;
const SWEEPS: usize = 50;
/// The place of every item that is not a neighbour. Writing there spares a branch that is hard to predict.
const ELSEWHERE: u8 = NEIGHBOURS as u8;
const SIDE: usize = NEIGHBOURS + 1;
const PAIRS_PER_LINE: usize = 8;

/// Other items, each with the weight of the transactions that have both.
pub(super) type Neighbourhood = Vec<(u32, f32)>;

/// Reused from one item to the next.
pub(super) struct Regression<'r> {
    /// By id.
    neighbourhoods: &'r [Neighbourhood],
    item_weights: &'r [f64],
    places: Vec<u8>,
    /// By the places of two neighbours, the weight of the transactions that have both.
    products: Vec<[f32; SIDE]>,
}

impl<'r> Regression<'r> {
    pub fn new(neighbourhoods: &'r [Neighbourhood], item_weights: &'r [f64]) -> Self {
        let places = vec![ELSEWHERE; neighbourhoods.len()];
        Self { neighbourhoods, item_weights, places, products: vec![[0.0; SIDE]; SIDE] }
    }

    /// The coefficient of each neighbour of `item`, by coordinate descent.
    pub fn solve(&mut self, item: usize) -> Vec<f32> {
        let neighbours = &self.neighbourhoods[item];
        self.fill_products(neighbours);
        let mut coefficients = vec![0.0; neighbours.len()];
        let mut unexplained: Vec<f32> = neighbours.iter().map(|&(_, both)| both).collect();
        for _ in 0..SWEEPS {
            let mut furthest = 0f32;
            for (place, (coefficient, products)) in coefficients.iter_mut().zip(&self.products).enumerate() {
                let step = (unexplained[place] / products[place]).max(-*coefficient);
                if step != 0.0 {
                    *coefficient += step;
                    unexplained.iter_mut().zip(products).for_each(|(rest, product)| *rest -= step * product);
                    furthest = furthest.max(step.abs());
                }
            }
            if furthest < TOLERANCE {
                break;
            }
        }
        coefficients
    }

    fn fill_products(&mut self, neighbours: &Neighbourhood) {
        let (places, products) = (&mut self.places[..], &mut self.products[..]);
        for (place, &(neighbour, _)) in neighbours.iter().enumerate() {
            places[neighbour as usize] = place as u8;
            products[place][..neighbours.len()].fill(0.0);
            products[place][place] = ((1.0 + RIDGE_SHARE) * self.item_weights[neighbour as usize] + RIDGE) as f32;
            // A read from each cache line that nothing waits for, so that the processor fetches them all at once.
            let lines = self.neighbourhoods[neighbour as usize].iter().step_by(PAIRS_PER_LINE);
            std::hint::black_box(lines.fold(0, |sum, pair| sum ^ pair.0));
        }
        for (place, &(neighbour, _)) in neighbours.iter().enumerate() {
            for &(other, both) in &self.neighbourhoods[neighbour as usize] {
                let other = usize::from(places[other as usize]);
                (products[place][other], products[other][place]) = (both, both);
            }
        }
        neighbours.iter().for_each(|&(neighbour, _)| places[neighbour as usize] = ELSEWHERE);
    }
}
