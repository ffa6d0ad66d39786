//! The real binary, driven against loopback pages.

mod ask;
mod forms;
mod gate;
mod lab;
mod safety;
