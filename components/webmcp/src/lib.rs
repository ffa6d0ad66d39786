//! trimtab-webmcp

pub mod forms;
