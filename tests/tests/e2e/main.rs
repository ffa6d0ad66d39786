//! The real binary, driven against loopback pages.

mod ask;
mod broker;
mod forms;
mod gate;
mod lab;
mod safety;
mod window;
