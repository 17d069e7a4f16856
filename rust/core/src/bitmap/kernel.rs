//! The one CPU dispatch.
//!
//! The loops over bitmaps are plain safe Rust. [`Kernel::run`] compiles a copy of its closure for
//! each instruction set, and the compiler vectorises each copy with what that set offers.
#![allow(unsafe_code)]

/// An instruction set that this CPU was seen to support; there is no other way to make one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kernel(Level);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// Starts to bring `values[index]` into the cache, without waiting for it. The index may be out of bounds.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T], index: usize) {
    let address = values.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction, which reads nothing and accepts any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// The same for so many evenly spaced `PLACES` of a short range. A loop over its cache lines would be mispredicted.
#[inline(always)]
pub(crate) fn prefetch_range<const PLACES: usize, T>(values: &[T], range: std::ops::Range<usize>) {
    (0..PLACES).for_each(|place| prefetch(values, range.start + range.len().saturating_sub(1) * place / (PLACES - 1)));
}

impl Kernel {
    /// Every kernel that this CPU can run, slowest first.
    pub fn supported() -> Vec<Self> {
        #[allow(unused_mut)]
        let mut kernels = vec![Self(Level::Portable)];
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt") {
                kernels.push(Self(Level::Avx2));
                if has!("avx512f")
                    && has!("avx512cd")
                    && has!("avx512bw")
                    && has!("avx512vl")
                    && has!("avx512vpopcntdq")
                {
                    kernels.push(Self(Level::Avx512));
                }
            }
        }
        kernels
    }

    pub fn best() -> Self {
        Self::supported().pop().expect("the portable kernel runs everywhere")
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512",
        }
    }

    /// Runs `body`, which must be `#[inline(always)]` to be compiled for this kernel.
    #[inline(always)]
    pub fn run<R>(self, body: impl FnOnce() -> R) -> R {
        match self.0 {
            Level::Portable => body(),
            // SAFETY: `supported` makes this level only after detecting each feature it enables.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { with_avx2(body) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { with_avx512(body) },
        }
    }

    /// The bits of `word` that `mask` selects, moved together at the low end.
    #[inline(always)]
    pub(crate) fn extract(self, word: u64, mut mask: u64) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if self.0 != Level::Portable {
            // SAFETY: every level above the portable one has BMI2.
            return unsafe { std::arch::x86_64::_pext_u64(word, mask) };
        }
        let (mut packed, mut position) = (0, 0);
        while mask != 0 {
            packed |= (word >> mask.trailing_zeros() & 1) << position;
            position += 1;
            mask &= mask - 1;
        }
        packed
    }

    /// A bit for each word at which `a` and `b` overlap. The compiler does not find these instructions by itself.
    #[inline(always)]
    pub(crate) fn overlaps(self, a: &[u64; 8], b: &[u64; 8]) -> u8 {
        #[cfg(target_arch = "x86_64")]
        use std::arch::x86_64::*;
        match self.0 {
            Level::Portable => (0..8).fold(0, |bits, lane| bits | u8::from(a[lane] & b[lane] != 0) << lane),
            // SAFETY: this level has AVX2, and each load is of four of the eight words.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe {
                let low =
                    _mm256_and_si256(_mm256_loadu_si256(a.as_ptr().cast()), _mm256_loadu_si256(b.as_ptr().cast()));
                let high = _mm256_and_si256(
                    _mm256_loadu_si256(a[4..].as_ptr().cast()),
                    _mm256_loadu_si256(b[4..].as_ptr().cast()),
                );
                let low = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpeq_epi64(low, _mm256_setzero_si256())));
                let high = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpeq_epi64(high, _mm256_setzero_si256())));
                !(low | high << 4) as u8
            },
            // SAFETY: this level has AVX-512F, and each load is of the eight words.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe {
                _mm512_test_epi64_mask(_mm512_loadu_si512(a.as_ptr().cast()), _mm512_loadu_si512(b.as_ptr().cast()))
            },
        }
    }

    /// A bit for each position at which `a` is greater than `b`.
    #[inline(always)]
    pub(crate) fn exceeds(self, a: &[i8; 64], b: &[i8; 64]) -> u64 {
        #[cfg(target_arch = "x86_64")]
        use std::arch::x86_64::*;
        match self.0 {
            Level::Portable => (0..64).fold(0, |bits, lane| bits | u64::from(a[lane] > b[lane]) << lane),
            // SAFETY: this level has AVX2, and each load is of half of the 64 bytes.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe {
                let low =
                    _mm256_cmpgt_epi8(_mm256_loadu_si256(a.as_ptr().cast()), _mm256_loadu_si256(b.as_ptr().cast()));
                let high = _mm256_cmpgt_epi8(
                    _mm256_loadu_si256(a[32..].as_ptr().cast()),
                    _mm256_loadu_si256(b[32..].as_ptr().cast()),
                );
                u64::from(_mm256_movemask_epi8(low) as u32) | u64::from(_mm256_movemask_epi8(high) as u32) << 32
            },
            // SAFETY: this level has AVX-512BW, and each load is of the 64 bytes.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe {
                _mm512_cmpgt_epi8_mask(_mm512_loadu_si512(a.as_ptr().cast()), _mm512_loadu_si512(b.as_ptr().cast()))
            },
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
    body()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512cd,avx512bw,avx512vl,avx512vpopcntdq")]
fn with_avx512<R>(body: impl FnOnce() -> R) -> R {
    body()
}
