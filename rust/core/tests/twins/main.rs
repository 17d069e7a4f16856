//! Seeded property tests of each fast path against its brute-force twin.

mod brute;
mod counting;
mod itemsets;
mod rules;
mod sparse;
