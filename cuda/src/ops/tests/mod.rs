//! The device against the host, below the typed surface. `tests/gpu` has the tests from above it.

macro_rules! gpu_tests {
    ($($name:ident => $body:expr;)*) => {$(
        #[test]
        #[ignore = "needs a GPU"]
        fn $name() {
            $body
        }
    )*};
}

mod algorithms;
mod backend;
mod cases;
mod far;
mod faults;
mod functions;
mod layouts;
mod operands;
mod products;
mod rows;
mod rules;
mod shapes;
mod twin;
