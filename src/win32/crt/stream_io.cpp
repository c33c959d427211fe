// Reading, writing and seeking in streams. Their locks are recursive, so a _nolock name is the same function.
#include <climits>
#include <cstdio>

#include "os/thread.h"
#include "win32/crt/descriptors.h"
#include "win32/crt/exports.h"
#include "win32/crt/stream_table.h"
#include "win32/crt/text.h"

namespace dlgraft::win32::crt {
namespace {

// EOF, or WEOF.
template <typename Char>
constexpr int end_mark = is_wide<Char> ? 0xffff : end_of_file;

template <typename Char>
int get_unit(Stream* stream) {
  if (stream == nullptr) return rejected(end_mark<Char>);
  const os::Locked locked(*stream);
  const int unit = stream->read_unit<Char>();
  return unit == end_of_file ? end_mark<Char> : unit;
}

template <typename Char>
int get_from_input() {
  return get_unit<Char>(standard_stream(0));
}

template <typename Char>
int unget_unit(std::conditional_t<is_wide<Char>, char16_t, int> value, Stream* stream) {
  if (stream == nullptr) return rejected(end_mark<Char>);
  const os::Locked locked(*stream);
  const auto unit = static_cast<Char>(value);
  return value != end_mark<Char> && stream->put_back(unit) ? unit_value(unit) : end_mark<Char>;
}

template <typename Char>
bool put_texts(Stream* stream, Text<Char> first, Text<Char> second = {}) {
  if (stream == nullptr) return rejected(false);
  const os::Locked locked(*stream);
  const bool written = stream->write(first) && (second.empty() || stream->write(second));
  return stream->finish_writing() && written;
}

template <typename Char>
int put_unit(Char unit, Stream* stream) {
  return put_texts<Char>(stream, {&unit, 1}) ? unit_value(unit) : end_mark<Char>;
}

template <typename Char>
int put_to_output(Char unit) {
  return put_unit(unit, standard_stream(1));
}

template <typename Char>
int put_string(const Char* text, Stream* stream) {
  if (text == nullptr) return rejected(end_of_file);
  return put_texts<Char>(stream, text) ? 0 : end_of_file;
}

template <typename Char>
int put_line(const Char* text) {
  if (text == nullptr) return rejected(end_of_file);
  const Char line_end = '\n';
  return put_texts<Char>(standard_stream(1), text, {&line_end, 1}) ? 0 : end_of_file;
}

template <typename Char>
Char* get_string(Char* target, int capacity, Stream* stream) {
  if (target == nullptr || capacity <= 0 || stream == nullptr) return rejected(nullptr);
  const os::Locked locked(*stream);
  int length = 0;
  for (int unit = 0; length < capacity - 1 && unit != '\n';) {
    unit = stream->read_unit<Char>();
    if (unit == end_of_file && length == 0) return nullptr;
    if (unit == end_of_file) break;
    target[length++] = static_cast<Char>(unit);
  }
  target[length] = 0;
  return target;
}

template <typename Char>
Char* get_line_checked(Char* target, size_t capacity) {
  std::basic_string<Char> line;
  int unit = 0;
  {
    Stream& input = *standard_stream(0);
    const os::Locked locked(input);
    while ((unit = input.read_unit<Char>()) != '\n' && unit != end_of_file) line += static_cast<Char>(unit);
  }
  if (unit == end_of_file && line.empty()) return nullptr;
  return copy_checked<Char>(target, capacity, line) == Errno::none ? target : nullptr;
}

template <typename Char>
Char* get_line(Char* target) {
  return get_line_checked(target, SIZE_MAX);
}

size_t read_items_checked(char* target, size_t capacity, size_t size, size_t count, Stream* stream) {
  if (size == 0 || count == 0) return 0;
  if (target == nullptr || stream == nullptr || count > SIZE_MAX / size) return rejected(size_t{0});
  {
    const os::Locked locked(*stream);
    const size_t done = stream->read(target, std::min(size * count, capacity));
    if (done < capacity || done == size * count || stream->read_unit<char>() == end_of_file) return done / size;
  }
  std::memset(target, 0, capacity);
  return rejected(size_t{0}, Errno::range);
}

size_t read_items(char* target, size_t size, size_t count, Stream* stream) {
  return read_items_checked(target, SIZE_MAX, size, count, stream);
}

size_t write_items(const char* bytes, size_t size, size_t count, Stream* stream) {
  if (size == 0 || count == 0) return 0;
  if (bytes == nullptr || count > SIZE_MAX / size) return rejected(size_t{0});
  return put_texts<char>(stream, {bytes, size * count}) ? count : 0;
}

int flush(Stream* stream) {
  if (stream == nullptr) return flush_all_streams() ? 0 : end_of_file;
  const os::Locked locked(*stream);
  return stream->flush() ? 0 : end_of_file;
}

template <typename Offset>
int seek(Stream* stream, Offset distance, int origin) {
  if (stream == nullptr || origin < SEEK_SET || origin > SEEK_END) return rejected(-1);
  const os::Locked locked(*stream);
  return stream->seek(distance, origin) ? 0 : -1;
}

int64_t tell(Stream* stream) {
  if (stream == nullptr) return rejected(-1);
  const os::Locked locked(*stream);
  return stream->position();
}

int32_t tell_as_long(Stream* stream) { return within_long(tell(stream)); }

Errno clear_error(Stream* stream) {
  if (stream == nullptr) return invalid_parameter();
  const os::Locked locked(*stream);
  stream->flags &= ~(Stream::at_end | Stream::in_error);
  return Errno::none;
}

template <Stream::Flag flag>
int test_flag(Stream* stream) {
  return stream == nullptr ? rejected(0) : stream->flags & flag;
}

}  // namespace

CRT_EXPORT_PAIR(fgetc, fgetwc, get_unit);
CRT_EXPORT_PAIR(getc, getwc, get_unit);
CRT_EXPORT_PAIR(_fgetc_nolock, _fgetwc_nolock, get_unit);
CRT_EXPORT_PAIR(_getc_nolock, _getwc_nolock, get_unit);
CRT_EXPORT_PAIR(getchar, getwchar, get_from_input);
CRT_EXPORT_PAIR(_fgetchar, _fgetwchar, get_from_input);
CRT_EXPORT_PAIR(ungetc, ungetwc, unget_unit);
CRT_EXPORT_PAIR(_ungetc_nolock, _ungetwc_nolock, unget_unit);
CRT_EXPORT_PAIR(fputc, fputwc, put_unit);
CRT_EXPORT_PAIR(putc, putwc, put_unit);
CRT_EXPORT_PAIR(_fputc_nolock, _fputwc_nolock, put_unit);
CRT_EXPORT_PAIR(_putc_nolock, _putwc_nolock, put_unit);
CRT_EXPORT_PAIR(putchar, putwchar, put_to_output);
CRT_EXPORT_PAIR(_fputchar, _fputwchar, put_to_output);
CRT_EXPORT_PAIR(fputs, fputws, put_string);
CRT_EXPORT_PAIR(puts, _putws, put_line);
CRT_EXPORT_PAIR(fgets, fgetws, get_string);
CRT_EXPORT_PAIR(gets, _getws, get_line);
CRT_EXPORT_PAIR(gets_s, _getws_s, get_line_checked);
// What msvcrt's getc and putc macros call when the buffer cannot serve them.
WIN32_EXPORT_AS(msvcrt, _filbuf, get_unit<char>);
WIN32_EXPORT_AS(msvcrt, _flsbuf, put_unit<char>);

CRT_EXPORT(fread, read_items);
CRT_EXPORT(_fread_nolock, read_items);
CRT_EXPORT(fread_s, read_items_checked);
CRT_EXPORT(_fread_nolock_s, read_items_checked);
CRT_EXPORT(fwrite, write_items);
CRT_EXPORT(_fwrite_nolock, write_items);
CRT_EXPORT(fflush, flush);
CRT_EXPORT(_fflush_nolock, flush);
CRT_EXPORT(fseek, seek<int32_t>);
CRT_EXPORT(_fseek_nolock, seek<int32_t>);
CRT_EXPORT(_fseeki64, seek<int64_t>);
CRT_EXPORT(_fseeki64_nolock, seek<int64_t>);
CRT_EXPORT(ftell, tell_as_long);
CRT_EXPORT(_ftell_nolock, tell_as_long);
CRT_EXPORT(_ftelli64, tell);
CRT_EXPORT(_ftelli64_nolock, tell);
CRT_EXPORT(clearerr, clear_error);
CRT_EXPORT(clearerr_s, clear_error);
CRT_EXPORT(feof, test_flag<Stream::at_end>);
CRT_EXPORT(ferror, test_flag<Stream::in_error>);
WIN32_EXPORT(crt, int, _fileno, (Stream * stream)) { return stream == nullptr ? rejected(-1) : stream->descriptor; }

WIN32_EXPORT(crt, int, _getw, (Stream * stream)) {
  int32_t word = 0;
  return read_items(reinterpret_cast<char*>(&word), sizeof word, 1, stream) == 1 ? word : end_of_file;
}

WIN32_EXPORT(crt, int, _putw, (int32_t word, Stream* stream)) {
  return write_items(reinterpret_cast<const char*>(&word), sizeof word, 1, stream) == 1 ? word : end_of_file;
}

WIN32_EXPORT(crt, int, _flushall, ()) {
  flush_all_streams();
  int open = 0;
  for_each_open_stream([&](Stream&) { ++open; });
  return open;
}

WIN32_EXPORT(crt, int, fgetpos, (Stream * stream, int64_t* position)) {
  if (position == nullptr) return rejected(-1);
  *position = tell(stream);
  return *position < 0 ? -1 : 0;
}

WIN32_EXPORT(crt, int, fsetpos, (Stream * stream, const int64_t* position)) {
  return position == nullptr ? rejected(-1) : seek(stream, *position, SEEK_SET);
}

WIN32_EXPORT(crt, void, rewind, (Stream * stream)) {
  if (clear_error(stream) == Errno::none) seek(stream, 0, SEEK_SET);
}

// As on Windows, line buffering is full buffering.
WIN32_EXPORT(crt, int, setvbuf, (Stream * stream, char* buffer, int mode, size_t size)) {
  constexpr int full = 0, none = 0x4, by_line = 0x40;
  const bool buffered = mode == full || mode == by_line;
  if (stream == nullptr || (buffered ? size < 2 || size > INT_MAX - 8 : mode != none)) return rejected(-1);
  flush_streams_at_exit();
  const os::Locked locked(*stream);
  return stream->set_buffer(buffer, size, buffered) ? 0 : -1;
}

WIN32_EXPORT(crt, void, setbuf, (Stream * stream, char* buffer)) {
  api_setvbuf(stream, buffer, buffer != nullptr ? 0 : Stream::unbuffered, 512);
}

WIN32_EXPORT(crt, Errno, _get_stream_buffer_pointers,
             (Stream * stream, char*** buffer, char*** cursor, int32_t** count)) {
  if (stream == nullptr) return invalid_parameter();
  if (buffer != nullptr) *buffer = &stream->buffer;
  if (cursor != nullptr) *cursor = &stream->cursor;
  if (count != nullptr) *count = &stream->count;
  return Errno::none;
}

}  // namespace dlgraft::win32::crt
