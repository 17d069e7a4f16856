//! A sum for each customer, where most rules concern so few customers that a pass over all of them would dominate.

pub(super) struct Sums {
    /// NaN for a customer who has no sum.
    by_customer: Vec<f64>,
    /// The others.
    customers: Vec<u32>,
}

impl Sums {
    pub fn new(customers: usize) -> Self {
        Self { by_customer: vec![f64::NAN; customers], customers: Vec::new() }
    }

    /// The sum of a customer, which starts at 0; None for a row that has no customer.
    #[inline]
    pub fn of(&mut self, customer: u32) -> Option<&mut f64> {
        let sum = self.by_customer.get_mut(customer as usize)?;
        if sum.is_nan() {
            *sum = 0.0;
            self.customers.push(customer);
        }
        Some(sum)
    }

    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.customers.iter().map(|&customer| self.by_customer[customer as usize])
    }

    /// Takes each customer's sum out. It must be read to its end.
    pub fn drain(&mut self) -> impl Iterator<Item = (usize, f64)> {
        let customers = self.customers.drain(..).map(|customer| customer as usize);
        customers.map(|customer| (customer, std::mem::replace(&mut self.by_customer[customer], f64::NAN)))
    }
}
