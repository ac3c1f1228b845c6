//! `generate` on the host.

mod command;
mod hub;
mod real_weights;
mod sampling;
