//! The widest vectors of floats that the processor has, for loops that keep their sums in registers.

use crate::element::{Float, Scalar};

/// The most lanes of any vector.
pub const MAX_LANES: usize = 16;

/// A register of floats. Each method is unsafe because the processor must have its instructions.
#[cfg_attr(not(feature = "alloc"), expect(dead_code, reason = "blocked products use the rest"))]
pub trait Vector: Copy {
    type Item: Lane;
    const LANES: usize;
    /// The number of such registers.
    const REGISTERS: usize;

    unsafe fn splat(value: Self::Item) -> Self;
    /// Reads `LANES` floats, of the type `Item` or of a narrower one.
    unsafe fn load<T: Scalar>(from: *const T) -> Self;
    /// Writes `LANES` floats.
    unsafe fn store(self, to: *mut Self::Item);
    unsafe fn add(self, other: Self) -> Self;
    /// `self + a * b`, rounded once if the processor can.
    unsafe fn add_product(self, a: Self, b: Self) -> Self;
}

/// Work that is compiled for each kind of vector. Its `run` should be `#[inline(always)]`.
pub trait VectorWork<F> {
    type Output;

    /// # Safety
    ///
    /// The processor has the instructions of `V`, and the work's own contract holds.
    unsafe fn run<V: Vector<Item = F>>(self) -> Self::Output;
}

/// A float that vectors hold.
pub trait Lane: Float {
    /// Runs the work on the widest vectors of at most `bits` bits that the processor has.
    ///
    /// # Safety
    ///
    /// The work's own contract holds.
    unsafe fn on_vectors<W: VectorWork<Self>>(bits: usize, work: W) -> W::Output;
}

/// An array that the compiler makes a vector of 128 bits.
#[derive(Clone, Copy)]
struct Portable<F, const N: usize>([F; N]);

impl<F: Lane, const N: usize> Vector for Portable<F, N> {
    type Item = F;
    const LANES: usize = N;
    const REGISTERS: usize = if cfg!(target_arch = "aarch64") { 32 } else { 16 };

    #[inline(always)]
    unsafe fn splat(value: F) -> Self {
        Self([value; N])
    }

    #[inline(always)]
    unsafe fn load<T: Scalar>(from: *const T) -> Self {
        // SAFETY: the caller vouches for that many.
        Self(unsafe { from.cast::<[T; N]>().read() }.map(Scalar::cast))
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut F) {
        // SAFETY: the caller vouches for that many.
        unsafe { to.cast::<[F; N]>().write(self.0) }
    }

    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        Self(core::array::from_fn(|at| self.0[at] + other.0[at]))
    }

    #[inline(always)]
    unsafe fn add_product(self, a: Self, b: Self) -> Self {
        // Elsewhere `mul_add` can be a call.
        Self(core::array::from_fn(|at| match cfg!(all(target_arch = "aarch64", feature = "std")) {
            true => a.0[at].mul_add(b.0[at], self.0[at]),
            false => self.0[at] + a.0[at] * b.0[at],
        }))
    }
}

macro_rules! lane {
    ($F:ty, $lanes:literal, $Avx2:ident, $Avx512:ident) => {
        impl Lane for $F {
            #[inline]
            unsafe fn on_vectors<W: VectorWork<Self>>(bits: usize, work: W) -> W::Output {
                // SAFETY: the processor has vectors of that width, and the caller vouches for the work.
                unsafe {
                    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
                    match bits.min(x86::widest()) {
                        512.. => return x86::with_avx512::<core::arch::x86_64::$Avx512, W>(work),
                        256.. => return x86::with_avx2::<core::arch::x86_64::$Avx2, W>(work),
                        _ => {}
                    }
                    let _ = bits;
                    work.run::<Portable<Self, $lanes>>()
                }
            }
        }
    };
}

lane!(f32, 4, __m256, __m512);
lane!(f64, 2, __m256d, __m512d);

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod x86 {
    use core::arch::x86_64::*;

    use super::{Scalar, Vector, VectorWork};
    use crate::DType;
    use crate::host::simd::level::has;

    /// The bits in the processor's widest vector with a fused multiply-add, or else 128.
    pub fn widest() -> usize {
        // Products gain from AVX-512 on the first such processors too, which `level::avx512` leaves out.
        match (has!(["avx2" "fma" "f16c"]), has!(["avx512f"])) {
            (true, true) => 512,
            (true, false) => 256,
            (false, _) => 128,
        }
    }

    #[target_feature(enable = "avx512f")]
    pub unsafe fn with_avx512<V: Vector, W: VectorWork<V::Item>>(work: W) -> W::Output {
        // SAFETY: the caller's promise.
        unsafe { work.run::<V>() }
    }

    #[target_feature(enable = "avx2,fma,f16c")]
    pub unsafe fn with_avx2<V: Vector, W: VectorWork<V::Item>>(work: W) -> W::Output {
        // SAFETY: the caller's promise.
        unsafe { work.run::<V>() }
    }

    macro_rules! vector {
        (
            $V:ty: $F:ty, $registers:literal, $splat:ident $load:ident $store:ident $add:ident $fma:ident
            $(, $narrow:ident($from:ident) => $widened:expr)*
        ) => {
            impl Vector for $V {
                type Item = $F;
                const LANES: usize = size_of::<$V>() / size_of::<$F>();
                const REGISTERS: usize = $registers;

                #[inline(always)]
                unsafe fn splat(value: $F) -> Self {
                    // SAFETY: the caller vouches for the instruction.
                    unsafe { $splat(value) }
                }

                #[inline(always)]
                unsafe fn load<T: Scalar>(from: *const T) -> Self {
                    // SAFETY: the caller vouches for the instructions, and each reads `LANES` of `T`.
                    unsafe {
                        $(if const { matches!(T::DTYPE, DType::$narrow) } {
                            let $from = from.cast();
                            return $widened;
                        })*
                        assert!(const { T::DTYPE.size() == size_of::<$F>() }, "no load widens this type");
                        $load(from.cast())
                    }
                }

                #[inline(always)]
                unsafe fn store(self, to: *mut $F) {
                    // SAFETY: the caller vouches for the instruction and the memory.
                    unsafe { $store(to, self) }
                }

                #[inline(always)]
                unsafe fn add(self, other: Self) -> Self {
                    // SAFETY: the caller vouches for the instruction.
                    unsafe { $add(self, other) }
                }

                #[inline(always)]
                unsafe fn add_product(self, a: Self, b: Self) -> Self {
                    // SAFETY: the caller vouches for the instruction.
                    unsafe { $fma(a, b, self) }
                }
            }
        };
    }

    vector! {
        __m256: f32, 16, _mm256_set1_ps _mm256_loadu_ps _mm256_storeu_ps _mm256_add_ps _mm256_fmadd_ps,
        F16(from) => _mm256_cvtph_ps(_mm_loadu_si128(from)),
        BF16(from) => _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(_mm_loadu_si128(from))))
    }
    vector! {
        __m512: f32, 32, _mm512_set1_ps _mm512_loadu_ps _mm512_storeu_ps _mm512_add_ps _mm512_fmadd_ps,
        F16(from) => _mm512_cvtph_ps(_mm256_loadu_si256(from)),
        BF16(from) => _mm512_castsi512_ps(_mm512_slli_epi32::<16>(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from))))
    }
    vector! {
        __m256d: f64, 16, _mm256_set1_pd _mm256_loadu_pd _mm256_storeu_pd _mm256_add_pd _mm256_fmadd_pd
    }
    vector! {
        __m512d: f64, 32, _mm512_set1_pd _mm512_loadu_pd _mm512_storeu_pd _mm512_add_pd _mm512_fmadd_pd
    }
}
