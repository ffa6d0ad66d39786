use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

const BREAKPOINT: u8 = 0xcc;

/// By address: a function's name, and its first byte.
type Functions<'a> = HashMap<u64, (&'a str, u8)>;

pub fn run() -> Result<()> {
    let path = |name| std::env::var_os(name).map(PathBuf::from).context(name);
    let (program, trace) = (path("TRACED")?, path("TRACE")?);
    let binary = fs::read(&program)?;
    let (functions, patched) = set_breakpoints(&binary)?;
    let copy = trace.with_file_name("traced");
    if !copy.exists() {
        fs::write(&copy, patched)?;
        fs::set_permissions(&copy, fs::metadata(program)?.permissions())?;
    }

    let mut command = Command::new(copy);
    // SAFETY: `traceme` is one system call.
    unsafe { command.pre_exec(|| Ok(ptrace::traceme()?)) };
    let first = Pid::from_raw(command.args(std::env::args_os().skip(1)).spawn()?.id() as i32);
    waitpid(first, None)?;
    let follow = Options::PTRACE_O_TRACECLONE | Options::PTRACE_O_TRACEVFORK;
    ptrace::setoptions(
        first,
        follow | Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_EXITKILL,
    )?;
    ptrace::cont(first, None)?;

    let mut trace = File::options().create(true).append(true).open(trace)?;
    let mut bases = HashMap::new();
    while let Ok(status) = waitpid(None, Some(WaitPidFlag::__WALL)) {
        let signal = match status {
            WaitStatus::Stopped(thread, Signal::SIGTRAP) => {
                // It fails if the thread was killed meanwhile.
                if let Ok(name) = remove_breakpoint(thread, &functions, &mut bases) {
                    trace.write_all(format!("{name}\n").as_bytes())?;
                }
                None
            }
            WaitStatus::Stopped(_, signal) if signal != Signal::SIGSTOP => Some(signal),
            WaitStatus::PtraceEvent(thread, ..) => bases.remove(&thread).and(None),
            _ => None,
        };
        let _ = status.pid().map(|thread| ptrace::cont(thread, signal));
    }
    Ok(())
}

fn set_breakpoints(binary: &[u8]) -> Result<(Functions<'_>, Vec<u8>)> {
    let file = object::File::parse(binary)?;
    let text = file.section_by_name(".text").context("no code")?;
    let (start, _) = text.file_range().context("no code")?;
    let (mut functions, mut patched) = (Functions::new(), binary.to_vec());
    for symbol in file.symbols() {
        if symbol.kind() == SymbolKind::Text && symbol.section_index() == Some(text.index()) {
            let offset = (symbol.address() - text.address() + start) as usize;
            functions.insert(symbol.address(), (symbol.name()?, binary[offset]));
            patched[offset] = BREAKPOINT;
        }
    }
    Ok((functions, patched))
}

/// `bases` keeps where the binary is loaded for each thread.
fn remove_breakpoint<'a>(
    thread: Pid,
    functions: &Functions<'a>,
    bases: &mut HashMap<Pid, u64>,
) -> Result<&'a str> {
    if let Entry::Vacant(entry) = bases.entry(thread) {
        let maps = fs::read_to_string(format!("/proc/{thread}/maps"))?;
        let line = maps.lines().find(|line| line.ends_with("/traced"));
        let base = line
            .and_then(|line| line.split('-').next())
            .context("not the binary")?;
        entry.insert(u64::from_str_radix(base, 16)?);
    }
    let mut registers = ptrace::getregs(thread)?;
    registers.rip -= 1;
    let (name, byte) = functions
        .get(&(registers.rip - bases[&thread]))
        .context("not ours")?;
    let word = ptrace::read(thread, registers.rip as _)?;
    ptrace::write(thread, registers.rip as _, word & !0xff | i64::from(*byte))?;
    ptrace::setregs(thread, registers)?;
    Ok(name)
}
