/// `JS::InitSelfHostedCode`, which `src/self_hosted.rs` stands in front of.
const INIT_SELF_HOSTED_CODE: &str =
    "_ZN2JS18InitSelfHostedCodeEP9JSContextN7mozilla4SpanIKhLm18446744073709551615EEEPFbS1_S5_E";

fn main() {
    println!("cargo::rerun-if-env-changed=TRIMTAB_LINK_ORDER");
    println!("cargo::rustc-link-arg-bins=-Wl,--wrap={INIT_SELF_HOSTED_CODE}");
    println!("cargo::rustc-env=INIT_SELF_HOSTED_CODE={INIT_SELF_HOSTED_CODE}");
    // Every process would otherwise read 6 MB of relocations as it starts.
    println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");

    // `xtask/src/hot.rs` says why. Only on x86-64 is Rust's linker one that can do it.
    if let Ok(order) = std::env::var("TRIMTAB_LINK_ORDER")
        && cfg!(target_arch = "x86_64")
    {
        println!("cargo::rerun-if-changed={order}");
        if std::fs::exists(&order).is_ok_and(|exists| exists) {
            for option in [
                &format!("--symbol-ordering-file={order}"),
                "--no-warn-symbol-ordering",
            ] {
                println!("cargo::rustc-link-arg-bins=-Xlinker");
                println!("cargo::rustc-link-arg-bins={option}");
            }
        }
    }
}
