//! The real binary, driven against loopback pages.

mod ask;
mod broker;
mod forms;
mod gate;
mod lab;
mod mcp;
mod profile;
mod safety;
mod sidebar;
mod situations;
mod window;
