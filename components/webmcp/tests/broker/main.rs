//! The broker and its values, through the crate's public interface.

mod agents;
mod claims;
mod pages;
mod policy;
mod random;
mod values;
mod world;
