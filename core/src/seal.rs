//! Keeps other crates from implementing a trait that has type parameters.

/// The type of a required constant. Other crates cannot name it, so they cannot write the constant.
///
/// A private supertrait does not do here: it would hold for the type, whatever the parameters.
pub struct Seal;
