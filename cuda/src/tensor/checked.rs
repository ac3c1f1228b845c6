//! Opening a GPU that is known to work.

use crate::prelude::*;

impl Gpu {
    /// As [`open`](Self::open), and then runs a small expression and a matrix product.
    ///
    /// So whatever the built-in operations lack on this machine is an error now, and not in the middle
    /// of the work: the driver, NVRTC, cuBLAS, or a GPU that is new enough.
    ///
    /// ```no_run
    /// match tenspan_cuda::Gpu::open_checked(0) {
    ///     Ok(gpu) => println!("running on {}", gpu.name()),
    ///     Err(error) => println!("running on the host: {error}"),
    /// }
    /// ```
    pub fn open_checked(ordinal: u32) -> tenspan::Result<Self> {
        let gpu = Self::open(ordinal)?;
        let ones = (&gpu.zeros::<f32, _>(extents![2, 2])? + 1.0).eval()?;
        ones.matmul(&ones)?.download()?;
        Ok(gpu)
    }
}
