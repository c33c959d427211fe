#include "win32/crt/stream.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "win32/crt/descriptors.h"
#include "win32/crt/locale.h"
#include "win32/crt/stream_table.h"
#include "win32/crt/text.h"

namespace dlgraft::win32::crt {
namespace {

constexpr size_t default_buffer_size = 4096;

}  // namespace

void Stream::open(int opened, int32_t mode) {
  descriptor = opened;
  flags = mode;
}

void Stream::release_buffer() {
  if (has(owns_buffer)) std::free(buffer);
  flags &= ~(owns_buffer | unbuffered);
  cursor = buffer = nullptr;
  count = buffer_size = 0;
}

bool Stream::close() {
  if (!is_open()) return failed(Errno::invalid, false);
  const bool flushed = flush();
  release_buffer();
  flags = 0;
  return close_descriptor(descriptor) == 0 && flushed;
}

// A buffer of the runtime's own has spare room, so that a whole character can always be put back.
bool Stream::allocate_buffer(size_t size) {
  auto* allocated = static_cast<char*>(std::malloc(size + longest_character));
  if (allocated != nullptr) flags |= owns_buffer;
  use_buffer(allocated, size);
  return allocated != nullptr;
}

// Null leaves the stream unbuffered.
void Stream::use_buffer(char* given, size_t size) {
  if (given == nullptr) flags |= unbuffered;
  cursor = buffer = given != nullptr ? given : small_buffer;
  buffer_size = static_cast<int32_t>(given != nullptr ? size : sizeof small_buffer);
}

bool Stream::set_buffer(char* given, size_t size, bool buffered) {
  if (has(reading) && count > 0) seek(0, SEEK_CUR);
  flush();
  release_buffer();
  flags &= ~flushes_each_call;
  size &= ~size_t{1};
  if (buffered && given == nullptr) return allocate_buffer(std::max(size, sizeof small_buffer));
  use_buffer(buffered && size >= sizeof small_buffer ? given : nullptr, size);
  return true;
}

bool Stream::mark_error() {
  flags |= in_error;
  return false;
}

// Windows demands a seek or a flush between reading and writing. Here the turn is made for a program that forgets.
bool Stream::prepare_to(Flag direction) {
  if (!has(direction)) {
    if (!has(for_update)) return failed(Errno::bad_descriptor, mark_error());
    if (has(reading) && count > 0 ? !seek(0, SEEK_CUR) : !flush()) return mark_error();
    flags = (flags & ~(reading | writing | at_end)) | direction;
    cursor = buffer;
    count = 0;
  }
  if (buffer == nullptr) allocate_buffer(default_buffer_size);
  count = std::max(count, 0);  // the getc and putc macros leave it at -1
  return true;
}

bool Stream::note_end_or_error(int64_t count_read) {
  if (count_read <= 0) flags |= count_read == 0 ? at_end : in_error;
  return count_read > 0;
}

bool Stream::fill() {
  const Translation translation = translation_of(descriptor);
  const bool may_need_a_pair = translation == Translation::utf8;
  size_t size = has(unbuffered) ? unit_size(translation) : static_cast<size_t>(buffer_size);
  if (may_need_a_pair) size = std::max(size, sizeof small_buffer);
  const int64_t filled = read_descriptor(descriptor, buffer, size);
  cursor = buffer;
  count = static_cast<int32_t>(std::max<int64_t>(filled, 0));
  return note_end_or_error(filled);
}

size_t Stream::read(char* target, size_t size) {
  if (size == 0 || !prepare_to(reading)) return 0;
  size_t done = 0;
  while (done < size) {
    const size_t wanted = size - done;
    if (count == 0 && wanted >= static_cast<size_t>(buffer_size) && translation_of(descriptor) == Translation::binary) {
      const int64_t got = read_descriptor(descriptor, target + done, wanted);
      if (!note_end_or_error(got)) break;
      done += static_cast<size_t>(got);
    } else if (count > 0 || fill()) {
      const size_t taken = std::min(wanted, static_cast<size_t>(count));
      std::memcpy(target + done, cursor, taken);
      cursor += taken;
      count -= static_cast<int32_t>(taken);
      done += taken;
    } else {
      break;
    }
  }
  return done;
}

template <>
int Stream::read_unit<char>() {
  if ((count <= 0 || !has(reading)) && !(prepare_to(reading) && fill())) return end_of_file;
  --count;
  return unit_value(*cursor++);
}

// In text mode, wide characters are the locale's multibyte ones. In every other mode they pass as they are.
template <>
int Stream::read_unit<char16_t>() {
  if (translation_of(descriptor) != Translation::text) {
    char16_t unit = 0;
    return read(reinterpret_cast<char*>(&unit), sizeof unit) == sizeof unit ? unit : end_of_file;
  }
  std::string bytes;
  for (int byte; (byte = read_unit<char>()) != end_of_file;) {
    const Decoded decoded = decode_character(current_locale(), bytes += static_cast<char>(byte));
    if (decoded.status == Decoded::Status::invalid) return failed(Errno::illegal_sequence, end_of_file);
    if (decoded.status == Decoded::Status::complete) return decoded.value > 0xffff ? 0xfffd : int(decoded.value);
  }
  return end_of_file;
}

bool Stream::put_back_bytes(std::string_view bytes) {
  if (bytes.empty() || !has(reading | for_update) || !prepare_to(reading)) return false;
  if (static_cast<size_t>(cursor - buffer) < bytes.size()) {
    const size_t capacity = static_cast<size_t>(buffer_size) + (has(owns_buffer) ? longest_character : 0);
    if (static_cast<size_t>(count) + bytes.size() > capacity) return false;
    cursor = static_cast<char*>(std::memmove(buffer + bytes.size(), cursor, static_cast<size_t>(count)));
  }
  cursor -= bytes.size();
  count += static_cast<int32_t>(bytes.copy(cursor, bytes.size()));
  flags &= ~at_end;
  return true;
}

template <>
bool Stream::put_back(char unit) {
  return put_back_bytes({&unit, 1});
}

template <>
bool Stream::put_back(char16_t unit) {
  if (translation_of(descriptor) == Translation::text) return put_back_bytes(encode_character(current_locale(), unit));
  return put_back_bytes({reinterpret_cast<const char*>(&unit), sizeof unit});
}

// Empties the buffer, and leaves it with no room, so that the next putc macro calls in.
bool Stream::write_out() {
  const auto size = static_cast<size_t>(cursor - buffer);
  cursor = buffer;
  count = 0;
  return size == 0 || write_descriptor(descriptor, buffer, size) >= 0 || mark_error();
}

size_t Stream::write(const char* bytes, size_t size) {
  if (size == 0 || !prepare_to(writing)) return 0;
  if (size > static_cast<size_t>(count)) {
    if (!write_out()) return 0;
    if (has(unbuffered) || size >= static_cast<size_t>(buffer_size)) {
      return write_descriptor(descriptor, bytes, size) >= 0 || mark_error() ? size : 0;
    }
    count = buffer_size;
  }
  cursor = std::copy_n(bytes, size, cursor);
  count -= static_cast<int32_t>(size);
  return size;
}

bool Stream::write(std::u16string_view text) {
  if (translation_of(descriptor) != Translation::text) {
    return write({reinterpret_cast<const char*>(text.data()), text.size() * sizeof(char16_t)});
  }
  std::string bytes;
  const bool converted = convert_text(current_locale(), text, bytes);
  return write(bytes) && (converted || failed(Errno::illegal_sequence, false));
}

bool Stream::finish_writing() {
  return !has(writing) || !(has(flushes_each_call) || is_process_ending()) || write_out();
}

bool Stream::flush() {
  if (!has(writing)) return true;
  const bool written = write_out();
  if (has(for_update)) flags &= ~writing;
  return written && (!has(commits) || commit_descriptor(descriptor) == 0);
}

int64_t Stream::position() {
  if (!is_open()) return failed(Errno::invalid, -1);
  if (has(writing) && !write_out()) return -1;
  return position_before_unread(descriptor, has(reading) ? static_cast<size_t>(std::max(count, 0)) : 0);
}

bool Stream::seek(int64_t distance, int origin) {
  if (!is_open()) return failed(Errno::invalid, false);
  if (origin == SEEK_CUR) {
    const int64_t here = position();
    if (here < 0) return false;
    if (__builtin_add_overflow(here, distance, &distance)) return failed(Errno::invalid, false);
    origin = SEEK_SET;
  }
  if (!flush() || seek_descriptor(descriptor, distance, origin) < 0) return false;
  cursor = buffer;
  count = 0;
  flags &= ~(at_end | (has(for_update) ? reading : 0));
  return true;
}

}  // namespace dlgraft::win32::crt
