//! Tests of tenspan as a downstream crate sees it.

/// The code in the manual runs as documentation tests.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($(#[$cfg:meta])* $name:ident $path:literal)*) => {$(
            $(#[$cfg])*
            #[doc = include_str!(concat!("../../", $path))]
            mod $name {}
        )*};
    }

    pages! {
        readme "README.md"
        #[cfg(feature = "cuda")] tutorial "docs/tutorial.md"
        shapes "docs/shapes.md"
        small "docs/small.md"
        numerics "docs/numerics.md"
        algorithms "docs/algorithms.md"
        functions "docs/functions.md"
        #[cfg(all(feature = "cuda", feature = "interop"))]
        interop "docs/interop.md"
        #[cfg(feature = "cuda")] memory "docs/memory.md"
        #[cfg(feature = "cuda")] migrating "docs/migrating.md"
        #[cfg(feature = "cuda")] deploying "docs/deploying.md"
        #[cfg(feature = "cuda")] collectives "docs/collectives.md"
        dynamic "docs/dynamic.md"
        rust_kernels "docs/rust-kernels.md"
        tile_kernels "docs/tile-kernels.md"
        #[cfg(feature = "cuda")]
        kernels "docs/kernels.md"
    }

    // What followed a release's manual keeps working, whatever the pages above become.
    pages! {
        #[cfg(feature = "interop")]
        release_0_1_0_host "tests/releases/0.1.0/manual/host.md"
        #[cfg(all(feature = "cuda", feature = "interop"))]
        release_0_1_0_cuda "tests/releases/0.1.0/manual/cuda.md"
    }
}
