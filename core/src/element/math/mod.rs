//! The host's float functions, for `f32` and `f64`.
//!
//! They have no call and no branch, so that a loop over them vectorises: both sides of each `if`
//! are cheap enough to compute, and harmless where they do not apply. They use no fused
//! multiply-add, so every processor gives the same bits.
//!
//! Debug builds call the public functions. Inlined there, they would only fill the stack.

mod erf;
mod exp;
mod fits;
mod hyperbolic;
mod ln;
mod pair;
mod polynomial;
mod power;
mod quadrant;
mod real;
mod rounding;
mod trigonometric;

pub use erf::{erf, gelu};
pub use exp::{exp, exp_m1, gelu_tanh, sigmoid, silu};
pub use hyperbolic::{acosh, asinh, atanh, cosh, sinh, tanh};
pub use ln::{ln, ln_1p, log2, log10, logaddexp};
pub use power::powi;
pub use real::Real;
pub use rounding::{div_floor, rem_floor, round_ties_even};
pub use trigonometric::{cos, sin, tan};
