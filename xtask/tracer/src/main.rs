//! Stands in for the program named by `TRACED`, and appends to the file named by `TRACE` each
//! function that it, or any process that it starts from its own binary, ever enters.
//!
//! A copy of the binary gets a breakpoint at the start of every function. Each is removed when hit.

#[cfg(target_arch = "x86_64")]
mod trace;

fn main() -> anyhow::Result<()> {
    #[cfg(target_arch = "x86_64")]
    return trace::run();
    #[cfg(not(target_arch = "x86_64"))]
    anyhow::bail!("tracing needs an x86-64 machine");
}
