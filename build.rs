//! Sends pgrx's calls of `FreeErrorData` to `src/pg/error.rs`, which says why.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Apple's and Microsoft's linkers lack the option.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os != "macos" && os != "windows") {
        println!("cargo::rustc-link-arg=-Wl,--wrap=FreeErrorData");
    }
}
