// FILE. Compiled code reaches into it: msvcrt's getc and putc macros move its cursor, MinGW locks the critical section
// that follows it, and Microsoft's C++ library reads and writes its buffer. So all of its state is in msvcrt's fields.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace dlgraft::win32::crt {

inline constexpr int end_of_file = -1;

struct Stream {
  // msvcrt's _IO constants. A stream for update has `reading` or `writing` only while its buffer serves that way.
  enum Flag : int32_t {
    reading = 0x1,
    writing = 0x2,
    unbuffered = 0x4,
    owns_buffer = 0x8,
    at_end = 0x10,
    in_error = 0x20,
    for_update = 0x80,
    flushes_each_call = 0x1000,
    commits = 0x4000,
  };

  char* cursor;
  int32_t count;  // of the bytes left to read in the buffer, or of the room left to write
  char* buffer;
  int32_t flags;
  int32_t descriptor;
  char small_buffer[4];
  int32_t buffer_size;
  uintptr_t reserved;  // not zero while the stream is in use, or being opened

  bool has(int32_t any_of) const { return (flags & any_of) != 0; }
  bool is_open() const { return has(reading | writing | for_update); }

  void lock();
  void unlock();

  // The caller holds the lock for all of these. Failure sets errno and, for a transfer, the stream's error flag.
  void open(int opened, int32_t mode);
  bool close();
  bool set_buffer(char* given, size_t size, bool buffered);
  size_t read(char* target, size_t size);
  size_t write(const char* bytes, size_t size);
  bool write(std::string_view text) { return write(text.data(), text.size()) == text.size(); }
  bool write(std::u16string_view text);
  // A code unit, or end_of_file.
  template <typename Char>
  int read_unit();
  template <typename Char>
  bool put_back(Char unit);
  // Each call that writes ends with this.
  bool finish_writing();
  bool flush();
  int64_t position();
  bool seek(int64_t distance, int origin);

 private:
  bool mark_error();
  bool prepare_to(Flag direction);
  bool allocate_buffer(size_t size);
  void use_buffer(char* given, size_t size);
  void release_buffer();
  bool fill();
  bool note_end_or_error(int64_t count_read);
  bool write_out();
  bool put_back_bytes(std::string_view bytes);
};
static_assert(sizeof(Stream) == 48);

template <>
int Stream::read_unit<char>();
template <>
int Stream::read_unit<char16_t>();
template <>
bool Stream::put_back(char unit);
template <>
bool Stream::put_back(char16_t unit);

}  // namespace dlgraft::win32::crt
