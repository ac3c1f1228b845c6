//! Tests of tenspan as a downstream crate sees it.
