//! Compiles the kernels for the GPU.

fn main() {
    #[cfg(feature = "ptx")]
    tenspan_build::Build::new().compile();
}
