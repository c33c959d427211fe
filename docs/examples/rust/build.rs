use std::process::Command;

// As link arguments, the flags keep their order, and come after Rust's own libraries.
fn main() {
    let flags = Command::new("pkg-config").args(["--libs", "dlgraft-static"]).output().expect("cannot run pkg-config");
    assert!(flags.status.success(), "{}", String::from_utf8_lossy(&flags.stderr));
    for flag in String::from_utf8_lossy(&flags.stdout).split_whitespace() {
        println!("cargo:rustc-link-arg={flag}");
    }
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
}
