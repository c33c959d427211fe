// Writing, seeking and locking: what loaded code does with open files, beyond the reading that the loader needs.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "os/file.h"

namespace dlgraft::os {

struct OpenMode {
  bool read = false;  // with neither, the descriptor only names the file
  bool write = false;
  bool append = false;
  bool synchronous = false;
  bool create = false;       // fails if it exists
  bool link_itself = false;  // only to name it
  uint32_t permissions = 0666;
};
Result<File> open_file(const char* path, const OpenMode& mode);
// The end to read, and the end to write.
Result<std::array<File, 2>> open_pipe();
Result<File> duplicate(const File& file);

// These use and move the file's position unless given an offset.
Result<size_t> read_some(const File& file, std::span<std::byte> buffer, std::optional<uint64_t> offset);
Result<void> write_fully(const File& file, std::span<const std::byte> bytes, std::optional<uint64_t> offset);
// A pipe that nobody reads gives EPIPE, and no SIGPIPE.
Result<void> write_to_pipe(const File& file, std::span<const std::byte> bytes);
// `whence` is SEEK_SET, SEEK_CUR or SEEK_END.
Result<uint64_t> seek(const File& file, int64_t distance, int whence);
Result<void> resize(const File& file, uint64_t size);
Result<void> write_to_disk(const File& file);

enum class RangeLock : uint8_t { none, shared, exclusive };
// The lock belongs to the open file, and not to the process. It never waits: a conflict gives EAGAIN.
Result<void> set_range_lock(const File& file, uint64_t start, uint64_t end, RangeLock lock);

enum class StreamKind : uint8_t { other, character_device, pipe };
StreamKind stream_kind(const File& file);

struct PipeContents {
  size_t available = 0;
  size_t copied = 0;
  bool writer_gone = false;
};
// Copies what waits in a pipe, without removing it.
Result<PipeContents> peek_pipe(const File& file, std::span<std::byte> buffer);

struct Terminal {
  uint16_t columns = 0;
  uint16_t rows = 0;
  bool signals = false;  // Ctrl+C interrupts
  bool by_line = false;
  bool echo = false;
};
// Nothing if `file` is no terminal.
std::optional<Terminal> terminal_of(const File& file);
// Its size is left alone.
Result<void> set_terminal_modes(const File& file, const Terminal& modes);

// Whether a read would return at once.
bool has_input(const File& file);

// A path that leads to the open file, wherever it has moved.
std::string path_through_descriptor(const File& file);

}  // namespace dlgraft::os
