//! The real binary, driven against loopback pages.

mod ask;
mod forms;
mod lab;
mod safety;
