//! What Trimtab adds to the constellation.

pub(crate) mod frames;
