//! Random numbers that are the same for a seed on every machine.

use rand_pcg::Pcg64Mcg;

pub(crate) fn generator(seed: u128) -> Pcg64Mcg {
    // The state is made odd, and small ones start badly, so the seed is spread over all its bits.
    Pcg64Mcg::new((2 * seed + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835))
}
