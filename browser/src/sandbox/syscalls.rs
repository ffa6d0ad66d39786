//! The system calls that a content process may make.

use std::collections::BTreeMap;

use anyhow::Result;
use libc::{c_int, c_long};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

#[rustfmt::skip]
const WITH_ANY_ARGUMENTS: &[c_long] = &[
    // Memory.
    libc::SYS_brk, libc::SYS_madvise, libc::SYS_membarrier, libc::SYS_memfd_create, libc::SYS_mmap,
    libc::SYS_mprotect, libc::SYS_mremap, libc::SYS_munmap,
    // Descriptors that it already has.
    libc::SYS_close, libc::SYS_dup, libc::SYS_fstat, libc::SYS_ftruncate, libc::SYS_getdents64,
    libc::SYS_lseek, libc::SYS_pread64, libc::SYS_read, libc::SYS_readv, libc::SYS_write,
    libc::SYS_writev,
    // Looking files up, as the time zone's name needs.
    libc::SYS_newfstatat, libc::SYS_readlinkat, libc::SYS_statx,
    // Channels to the browser. It can make no other kind of socket.
    libc::SYS_connect, libc::SYS_getsockopt, libc::SYS_recvfrom, libc::SYS_recvmsg,
    libc::SYS_sendmsg, libc::SYS_sendto, libc::SYS_setsockopt,
    // Waiting.
    libc::SYS_clock_nanosleep, libc::SYS_epoll_create1, libc::SYS_epoll_ctl, libc::SYS_epoll_pwait,
    libc::SYS_eventfd2, libc::SYS_futex, libc::SYS_nanosleep, libc::SYS_ppoll,
    libc::SYS_restart_syscall, libc::SYS_sched_yield,
    // Its own threads and signals.
    libc::SYS_exit, libc::SYS_exit_group, libc::SYS_rseq, libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask, libc::SYS_rt_sigreturn, libc::SYS_set_robust_list,
    libc::SYS_sigaltstack,
    // Facts about itself and the machine.
    libc::SYS_clock_getres, libc::SYS_clock_gettime, libc::SYS_getpid, libc::SYS_getrandom,
    libc::SYS_getrusage, libc::SYS_gettid, libc::SYS_gettimeofday, libc::SYS_sched_getaffinity,
    libc::SYS_sysinfo, libc::SYS_uname,
];

/// Older spellings of calls above.
#[cfg(target_arch = "x86_64")]
const OF_THIS_ARCHITECTURE: &[c_long] = &[libc::SYS_epoll_wait, libc::SYS_poll, libc::SYS_readlink];
#[cfg(not(target_arch = "x86_64"))]
const OF_THIS_ARCHITECTURE: &[c_long] = &[];

/// Any other call fails with `ENOSYS`, which makes the C library try an older one: `clone` for
/// `clone3`, whose flags a filter cannot see.
pub fn limit() -> Result<()> {
    let unconditional = WITH_ANY_ARGUMENTS.iter().chain(OF_THIS_ARCHITECTURE);
    let mut rules: BTreeMap<_, _> = unconditional.map(|&call| (call, Vec::new())).collect();
    rules.extend(with_some_arguments()?);
    let refuse = SeccompAction::Errno(libc::ENOSYS as u32);
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(rules, refuse, SeccompAction::Allow, architecture)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

fn with_some_arguments() -> Result<Vec<(c_long, Vec<SeccompRule>)>> {
    use libc::*;
    let all = |conditions| SeccompRule::new(conditions).map(|rule| vec![rule]);
    // The display, the session bus and agents' sockets are all streams, so these cannot reach them.
    let channel = all(vec![
        masked(0, !0, AF_UNIX)?,
        masked(1, 0xf, SOCK_SEQPACKET)?,
    ])?;
    let writing = O_ACCMODE | O_CREAT | O_TRUNC;
    let null = SeccompCondition::new(2, SeccompCmpArgLen::Qword, SeccompCmpOp::Eq, 0)?;
    let controls = [F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL];
    Ok(vec![
        (SYS_socket, channel.clone()),
        (SYS_socketpair, channel),
        (SYS_openat, all(vec![masked(2, writing, O_RDONLY)?])?),
        (
            SYS_clone,
            all(vec![masked(0, CLONE_THREAD, CLONE_THREAD)?])?,
        ),
        (SYS_prlimit64, all(vec![null])?),
        (SYS_tgkill, one_of(0, &[std::process::id() as c_int])?),
        (SYS_prctl, one_of(0, &[PR_GET_NAME, PR_SET_NAME])?),
        (SYS_fcntl, one_of(1, &controls)?),
        (SYS_ioctl, one_of(1, &[FIONBIO as c_int])?),
    ])
}

fn masked(argument: u8, mask: c_int, value: c_int) -> Result<SeccompCondition> {
    let test = SeccompCmpOp::MaskedEq(u64::from(mask as u32));
    let (width, value) = (SeccompCmpArgLen::Dword, u64::from(value as u32));
    Ok(SeccompCondition::new(argument, width, test, value)?)
}

fn one_of(argument: u8, values: &[c_int]) -> Result<Vec<SeccompRule>> {
    let rule = |&value| Ok(SeccompRule::new(vec![masked(argument, !0, value)?])?);
    values.iter().map(rule).collect()
}
