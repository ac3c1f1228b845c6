//! Compiles the kernels for the GPU.

fn main() {
    #[cfg(feature = "gpu")]
    tenspan_build::Build::new().compile();
}
