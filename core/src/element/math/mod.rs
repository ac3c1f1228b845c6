//! The float functions, for `f32` and `f64`.
//!
//! They have no call and no branch, so that a loop over them vectorises: both sides of each `if`
//! are cheap enough to compute, and harmless where they do not apply. On the host they use no
//! fused multiply-add, so every processor gives the same bits. What a GPU does otherwise is in `nvptx`.
//!
//! Debug builds call the public functions. Inlined there, they would only fill the stack.

mod erf;
mod exp;
mod extremes;
mod fits;
#[cfg(not(target_arch = "nvptx64"))]
mod host;
mod hyperbolic;
mod ln;
#[cfg(target_arch = "nvptx64")]
mod nvptx;
mod pair;
mod polynomial;
mod power;
mod quadrant;
mod real;
mod rounding;
mod trigonometric;

pub use erf::{erf, gelu};
pub use exp::{exp_m1, exp2, gelu_tanh, sigmoid};
#[cfg(not(target_arch = "nvptx64"))]
pub use host::*;
pub use hyperbolic::{acosh, asinh, atanh, cosh, sinh, tanh};
pub use ln::{ln, ln_1p, log2, log10, logaddexp};
#[cfg(target_arch = "nvptx64")]
pub use nvptx::*;
pub use power::powi;
pub use real::Real;
pub use rounding::{div_floor, rem_floor};
pub use trigonometric::{cos, sin, tan};
