use tenspan::prelude::*;

dim!(Batch);

// Unsafe code trusts this relation, so no other crate may add to it.
impl tenspan::shape::Insertion<Batch> for shape![3] {
    type At = Axis<7>;
}

fn main() {}
