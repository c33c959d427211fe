// The small directories. They hold absolute addresses, so read them before base relocations are applied.
#pragma once

#include "pe/image.h"

namespace dlgraft::pe {

struct Tls {
  LinkAddress data;  // what each thread's block starts as; inside the image
  uint32_t data_size = 0;
  uint32_t zero_fill = 0;
  uint32_t alignment = 1;
  LinkAddress index;                   // 4 bytes in a section, to be given the module's place in each thread's table
  std::vector<LinkAddress> callbacks;  // in executable sections
};

// Nothing if the image has no TLS directory.
Result<std::optional<Tls>> read_tls(const Image& image);

// False where the directory is there for its callbacks alone, as in every DLL that MinGW's GCC builds. For x64.
bool has_tls_variables(const Image& image, const Tls& tls);

struct LoadConfig {
  LinkAddress security_cookie;  // zero, or 8 bytes in a section
};

// It fails for an ARM64EC image, which only this directory tells from an x64 one.
Result<LoadConfig> read_load_config(const Image& image);

// The table of functions that unwinding searches. Its entries are unchecked.
inline Result<Bytes> read_exception_table(const Image& image) {
  return image.directory(Directory::exceptions, "exception");
}

}  // namespace dlgraft::pe
