// Windows' types, at Windows' sizes: `long` has 4 bytes there, and `wchar_t` has 2.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace dlgraft::win32 {

using BOOL = int32_t;
using BOOLEAN = uint8_t;
using BYTE = uint8_t;
using WORD = uint16_t;
using DWORD = uint32_t;
using UINT = uint32_t;
using LONG = int32_t;
using ULONG = uint32_t;
using ULONGLONG = uint64_t;
using LONG_PTR = intptr_t;
using ULONG_PTR = uintptr_t;
using SIZE_T = size_t;
using WCHAR = char16_t;
using HRESULT = int32_t;
using NTSTATUS = uint32_t;
using HANDLE = void*;
using HMODULE = void*;  // the address of a module's headers

inline constexpr BOOL TRUE = 1;
inline constexpr BOOL FALSE = 0;
inline constexpr DWORD INFINITE = 0xffffffff;
inline constexpr DWORD MAX_PATH = 260;
inline constexpr DWORD STILL_ACTIVE = 259;  // the exit code of what has not ended

// Windows passes many 64-bit values in two halves.
constexpr uint64_t joined(DWORD low, DWORD high) { return uint64_t{high} << 32 | low; }
constexpr DWORD high_half(uint64_t value) { return static_cast<DWORD>(value >> 32); }

// INVALID_HANDLE_VALUE, which as a pointer cannot be a constant.
inline HANDLE invalid_handle() { return reinterpret_cast<HANDLE>(intptr_t{-1}); }

// Windows' va_list: a pointer to 8-byte slots. An exported function takes it by value.
class VaList {
 public:
  explicit VaList(const void* slots) : slot_(static_cast<const std::byte*>(slots)) {}

  template <typename T>
  T next() {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= slot_size);  // NOLINT(bugprone-sizeof-expression)
    T value;
    std::memcpy(&value, slot_, sizeof(T));  // NOLINT(bugprone-sizeof-expression): T may be a pointer
    slot_ += slot_size;
    return value;
  }

 private:
  static constexpr size_t slot_size = 8;
  const std::byte* slot_;
};

// What GetLastError reports.
enum ErrorCode : DWORD {
  ERROR_SUCCESS = 0,
  ERROR_INVALID_FUNCTION = 1,
  ERROR_FILE_NOT_FOUND = 2,
  ERROR_PATH_NOT_FOUND = 3,
  ERROR_TOO_MANY_OPEN_FILES = 4,
  ERROR_ACCESS_DENIED = 5,
  ERROR_INVALID_HANDLE = 6,
  ERROR_NOT_ENOUGH_MEMORY = 8,
  ERROR_INVALID_DATA = 13,
  ERROR_OUTOFMEMORY = 14,
  ERROR_NOT_SAME_DEVICE = 17,
  ERROR_NO_MORE_FILES = 18,
  ERROR_WRITE_PROTECT = 19,
  ERROR_BAD_LENGTH = 24,
  ERROR_GEN_FAILURE = 31,
  ERROR_SHARING_VIOLATION = 32,
  ERROR_LOCK_VIOLATION = 33,
  ERROR_HANDLE_EOF = 38,
  ERROR_NOT_SUPPORTED = 50,
  ERROR_BAD_NETPATH = 53,
  ERROR_FILE_EXISTS = 80,
  ERROR_INVALID_PARAMETER = 87,
  ERROR_BROKEN_PIPE = 109,
  ERROR_BUFFER_OVERFLOW = 111,
  ERROR_DISK_FULL = 112,
  ERROR_CALL_NOT_IMPLEMENTED = 120,
  ERROR_INSUFFICIENT_BUFFER = 122,
  ERROR_INVALID_NAME = 123,
  ERROR_MOD_NOT_FOUND = 126,
  ERROR_PROC_NOT_FOUND = 127,
  ERROR_NEGATIVE_SEEK = 131,
  ERROR_SEEK_ON_DEVICE = 132,
  ERROR_DIR_NOT_EMPTY = 145,
  ERROR_SIGNAL_REFUSED = 156,
  ERROR_NOT_LOCKED = 158,
  ERROR_BAD_ARGUMENTS = 160,
  ERROR_BAD_PATHNAME = 161,
  ERROR_ALREADY_EXISTS = 183,
  ERROR_ENVVAR_NOT_FOUND = 203,
  ERROR_FILENAME_EXCED_RANGE = 206,
  ERROR_FILE_TOO_LARGE = 223,
  ERROR_NO_DATA = 232,
  ERROR_MORE_DATA = 234,
  WAIT_TIMEOUT = 258,
  ERROR_NO_MORE_ITEMS = 259,
  ERROR_DIRECTORY = 267,
  ERROR_NOT_OWNER = 288,
  ERROR_TOO_MANY_POSTS = 298,
  ERROR_INVALID_LOCK_RANGE = 307,
  ERROR_MR_MID_NOT_FOUND = 317,
  ERROR_INVALID_ADDRESS = 487,
  ERROR_ARITHMETIC_OVERFLOW = 534,
  ERROR_IO_PENDING = 997,
  ERROR_NOACCESS = 998,
  ERROR_INVALID_FLAGS = 1004,
  ERROR_FILE_INVALID = 1006,
  ERROR_NO_UNICODE_TRANSLATION = 1113,
  ERROR_IO_DEVICE = 1117,
  ERROR_MAPPED_ALIGNMENT = 1132,
  ERROR_TOO_MANY_LINKS = 1142,
  ERROR_OLD_WIN_VERSION = 1150,
  ERROR_NOT_FOUND = 1168,
  ERROR_REQUEST_ABORTED = 1235,
  ERROR_PRIVILEGE_NOT_HELD = 1314,
  ERROR_NO_SYSTEM_RESOURCES = 1450,
  ERROR_WORKING_SET_QUOTA = 1453,
  ERROR_TIMEOUT = 1460,
  ERROR_RESOURCE_DATA_NOT_FOUND = 1812,
  ERROR_RESOURCE_TYPE_NOT_FOUND = 1813,
  ERROR_RESOURCE_NAME_NOT_FOUND = 1814,
  ERROR_RESOURCE_LANG_NOT_FOUND = 1815,
  ERROR_CANT_RESOLVE_FILENAME = 1921,
  ERROR_NOT_A_REPARSE_POINT = 4390,
};

}  // namespace dlgraft::win32
