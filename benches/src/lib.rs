//! What the host and GPU benchmark programs share.
