//! `generate` on the host.

mod command;
mod real_weights;
mod sampling;
