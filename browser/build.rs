/// `JS::InitSelfHostedCode`, which `src/self_hosted.rs` stands in front of.
const INIT_SELF_HOSTED_CODE: &str =
    "_ZN2JS18InitSelfHostedCodeEP9JSContextN7mozilla4SpanIKhLm18446744073709551615EEEPFbS1_S5_E";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-bins=-Wl,--wrap={INIT_SELF_HOSTED_CODE}");
    println!("cargo::rustc-env=INIT_SELF_HOSTED_CODE={INIT_SELF_HOSTED_CODE}");
    // Every process would otherwise read 6 MB of relocations as it starts.
    println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
}
