// A request on an open file, and the ways in which its end is reported. It is carried out before its call returns.
#pragma once

#include "base/bytes.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/thread_object.h"

namespace dlgraft::win32 {

inline constexpr uint64_t at_end_of_file = UINT64_MAX, at_file_position = UINT64_MAX - 1;

// IO_STATUS_BLOCK.
struct IoStatus {
  ULONG_PTR status;
  ULONG_PTR transferred;
};

// Who wants to hear that a request has succeeded. Each may be null.
struct Listeners {
  IoStatus* outcome = nullptr;  // also hears of a failure
  HANDLE event = nullptr;
  void* packet_context = nullptr;  // for the file's completion port
};

// Gives the count of bytes moved, or nothing with the last error set.
using FileRequest = FunctionRef<std::optional<size_t>(FileObject&)>;

std::optional<size_t> perform(HANDLE handle, const Listeners& listeners, FileRequest request);

std::optional<size_t> read_from(FileObject& file, std::span<std::byte> buffer, uint64_t offset, bool end_is_error);
std::optional<size_t> write_to(FileObject& file, std::span<const std::byte> bytes, uint64_t offset);
std::optional<size_t> control_file(FileObject& file, DWORD code, Bytes input, std::span<std::byte> output);

inline std::optional<size_t> nothing_moved(bool success) { return success ? std::optional<size_t>(0) : std::nullopt; }

// A lock may reach the very last byte, and then its end is one more than fits.
inline ByteRange range_of(uint64_t start, uint64_t length) {
  return {start, start != 0 && start + length == 0 ? UINT64_MAX : start + length};
}

}  // namespace dlgraft::win32
