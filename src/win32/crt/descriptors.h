// The C runtime's file descriptors. They are numbered apart from the host's, and each holds a HANDLE.
#pragma once

#include <memory>
#include <string_view>

#include "win32/crt/errors.h"
#include "win32/crt/translation.h"
#include "win32/kernel32/file_object.h"

namespace dlgraft::win32::crt {

// The _O_ constants.
namespace open_flag {
inline constexpr int read_only = 0, write_only = 1, read_write = 2, access_mask = 3, append = 0x8, temporary = 0x40,
                     create = 0x100, truncate = 0x200, exclusive = 0x400, any_folder = 0x2000, text = 0x4000,
                     binary = 0x8000, wide_text = 0x10000, utf16_text = 0x20000, utf8_text = 0x40000;
}
inline constexpr int deny_none = 0x40;  // _SH_DENYNO
inline constexpr int owner_may_read = 0x100, owner_may_write = 0x80;
inline constexpr int descriptor_limit = 8192;

// Whatever can fail here returns -1 or null, and sets errno.
int open_descriptor(std::string_view path, int flags, int sharing, int permissions);
// Gives an open file the lowest free number.
int add_file(std::shared_ptr<KernelObject> file, Translation translation, bool appends);
int close_descriptor(int number);
int64_t read_descriptor(int number, void* buffer, size_t size);
int64_t write_descriptor(int number, const void* bytes, size_t size);
int64_t seek_descriptor(int number, int64_t distance, int origin);
int commit_descriptor(int number);
// The position in the file of the data that was last read, less its final `unread` bytes.
int64_t position_before_unread(int number, size_t unread);

// A size or position for a function that returns a long.
inline int32_t within_long(int64_t value) {
  return value <= INT32_MAX ? static_cast<int32_t>(value) : failed(Errno::invalid, -1);
}

std::shared_ptr<FileObject> file_of_descriptor(int number);
// Binary if it is not open.
Translation translation_of(int number);
// What the _O_ flags ask for, or _fmode if they name no translation.
Translation translation_for(int flags);

}  // namespace dlgraft::win32::crt
