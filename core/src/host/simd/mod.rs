//! What depends on the processor. Only x86-64 has kernels of its own, for AVX2 with F16C,
//! and in matrix products, single steps and folds of columns for AVX-512.

pub mod vector;

core::cfg_select! {
    all(target_arch = "x86_64", target_feature = "sse2") => {
        pub mod level;
        mod shuffle;
        mod transpose;
        mod x86;

        pub use x86::{STREAMS, fence, folded_kernel, has_f16, kernel, prefetch, stream, stream_joined, to_f16, widen};
        pub(crate) use level::vectorised;
    }
    _ => {
        mod portable;

        pub use portable::{STREAMS, fence, folded_kernel, has_f16, kernel, prefetch, stream, stream_joined, to_f16, widen};

        macro_rules! vectorised {
            (widest $function:item) => {
                $function
            };
            ($function:item) => {
                $function
            };
        }

        pub(crate) use vectorised;
    }
}

/// The bytes in a cache line.
pub const LINE: usize = 64;

/// The bytes in a page.
pub const PAGE: usize = 4096;

/// A buffer on the stack that starts a cache line. A vector store across two pages is very slow.
#[repr(C, align(64))]
pub struct Aligned<T>(pub T);
