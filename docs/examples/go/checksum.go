// A static Go program that loads the system's zlib: go build checksum.go
package main

/*
#cgo pkg-config: dlgraft-static
#cgo LDFLAGS: -static
#include <dlgraft/dlgraft.h>

// Go cannot call through a C function pointer.
static unsigned long call_crc32(void* function, _GoString_ text) {
  typedef unsigned long crc32_function(unsigned long, const char*, unsigned);
  return ((crc32_function*)function)(0, _GoStringPtr(text), (unsigned)_GoStringLen(text));
}
*/
import "C"

import (
	"fmt"
	"log"
)

func check(failure *C.dlgraft_error) {
	if failure != nil {
		log.Fatal(C.GoString(C.dlgraft_error_message(failure)))
	}
}

func main() {
	var failure *C.dlgraft_error
	zlib := C.dlgraft_load_library(C.CString("libz.so.1"), nil, &failure)
	check(failure)
	defer C.dlgraft_free_library(zlib)
	crc32 := C.dlgraft_get_symbol(zlib, C.CString("crc32"), &failure)
	check(failure)
	fmt.Printf("%08x\n", C.call_crc32(crc32, "123456789"))
}
