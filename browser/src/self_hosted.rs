//! SpiderMonkey's built-ins are written in JavaScript, which every content process would parse as it
//! starts. `cargo xtask build` has the linked binary compile them once, and writes the result into
//! the binary's [`SLOT`]. Servo's bindings have no way to pass it in, so the linker sends their call
//! through here.

use std::hint::black_box;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use js::glue::SetBuildId;
use js::jsapi::{BuildIdCharVector, JSContext, SetProcessBuildIdOp};
use js::rust::{JSEngine, Runtime};

#[repr(C, align(16))]
struct Slot {
    /// What the build looks for.
    marker: [u8; 24],
    length: u64,
    code: [u8; 1 << 20],
}

static SLOT: Slot = Slot {
    marker: *b"trimtab self-hosted slot",
    length: 0,
    code: [0; _],
};

static PRINTING: AtomicBool = AtomicBool::new(false);

/// `mozilla::Span<const uint8_t>`.
#[repr(C)]
struct Span {
    length: usize,
    start: *const u8,
}

type Writer = Option<unsafe extern "C" fn(*mut JSContext, Span) -> bool>;

unsafe extern "C" {
    #[link_name = concat!("__real_", env!("INIT_SELF_HOSTED_CODE"))]
    fn original(cx: *mut JSContext, code: Span, writer: Writer) -> bool;
}

#[unsafe(export_name = concat!("__wrap_", env!("INIT_SELF_HOSTED_CODE")))]
unsafe extern "C" fn init(cx: *mut JSContext, _: Span, _: Writer) -> bool {
    // The compiler must not assume that the slot is as empty as it left it.
    let slot = black_box(&SLOT);
    let code = &slot.code[..slot.length as usize];
    let code = Span {
        length: code.len(),
        start: code.as_ptr(),
    };
    let writer: Writer = PRINTING.load(Ordering::Relaxed).then_some(print_code);
    // SAFETY: `cx` is the caller's new context, and the code lives as long as the process.
    unsafe {
        SetProcessBuildIdOp(Some(build_id));
        original(cx, code, writer)
    }
}

/// The code never leaves the binary that made it, so any name will do.
unsafe extern "C" fn build_id(id: *mut BuildIdCharVector) -> bool {
    // SAFETY: the pointer is SpiderMonkey's, and the length is the string's.
    unsafe { SetBuildId(id, c"Trimtab".as_ptr(), 7) }
}

unsafe extern "C" fn print_code(_: *mut JSContext, code: Span) -> bool {
    // SAFETY: SpiderMonkey lends its buffer for this call.
    let code = unsafe { std::slice::from_raw_parts(code.start, code.length) };
    code.len() <= SLOT.code.len() && std::io::stdout().write_all(code).is_ok()
}

/// Prints what belongs in the slot, or nothing if it is there already.
pub fn print() -> u8 {
    PRINTING.store(true, Ordering::Relaxed);
    let Ok(engine) = JSEngine::init() else {
        return 1;
    };
    std::mem::forget((Runtime::new(engine.handle()), engine));
    0
}
