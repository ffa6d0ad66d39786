//! The chrome, driven through its accessibility tree with no engine behind it.

mod approval;
mod browsing;
mod controls;
mod fixture;
mod sidebar;
