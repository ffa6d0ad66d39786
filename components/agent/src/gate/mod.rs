//! The gate: the one function, outside the model, that decides what a caller may do.

/// Proof that the gate allowed one action. Nothing outside this module can make or copy one.
#[derive(Debug)]
pub struct Permit(());
