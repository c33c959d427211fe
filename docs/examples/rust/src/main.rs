//! A static Rust program that loads the system's zlib: RUSTFLAGS='-C target-feature=+crt-static' cargo build
use std::ffi::{c_void, CStr};
use std::os::raw::{c_char, c_uint, c_ulong};
use std::{mem, ptr};

#[cfg(not(target_feature = "crt-static"))]
compile_error!("dlgraft-static is for static programs; build with -C target-feature=+crt-static");

type Error = *mut c_void;
type Crc32 = unsafe extern "C" fn(c_ulong, *const u8, c_uint) -> c_ulong;

extern "C" {
    fn dlgraft_load_library(name: *const c_char, options: *const c_void, error: *mut Error) -> *mut c_void;
    fn dlgraft_get_symbol(library: *mut c_void, name: *const c_char, error: *mut Error) -> *mut c_void;
    fn dlgraft_free_library(library: *mut c_void);
    fn dlgraft_error_message(error: Error) -> *const c_char;
    fn dlgraft_error_free(error: Error);
}

unsafe fn checked(call: impl FnOnce(*mut Error) -> *mut c_void) -> Result<*mut c_void, String> {
    let mut error = ptr::null_mut();
    let result = call(&mut error);
    if error.is_null() {
        return Ok(result);
    }
    let message = CStr::from_ptr(dlgraft_error_message(error)).to_string_lossy().into_owned();
    dlgraft_error_free(error);
    Err(message)
}

fn main() -> Result<(), String> {
    let text = b"123456789";
    unsafe {
        let zlib = checked(|error| dlgraft_load_library(b"libz.so.1\0".as_ptr().cast(), ptr::null(), error))?;
        let address = checked(|error| dlgraft_get_symbol(zlib, b"crc32\0".as_ptr().cast(), error))?;
        let crc32: Crc32 = mem::transmute(address);
        println!("{:08x}", crc32(0, text.as_ptr(), text.len() as c_uint));
        dlgraft_free_library(zlib);
    }
    Ok(())
}
