// Opening and closing streams, and temporary files.
#include <climits>
#include <optional>

#include "base/text.h"
#include "os/process.h"
#include "os/thread.h"
#include "win32/crt/descriptors.h"
#include "win32/crt/exports.h"
#include "win32/crt/heap.h"
#include "win32/crt/stream_table.h"
#include "win32/crt/thread_state.h"
#include "win32/kernel32/environment.h"
#include "win32/kernel32/file_facts.h"
#include "win32/kernel32/paths.h"

namespace dlgraft::win32::crt {
namespace {

struct Mode {
  int open_flags = 0;
  int32_t stream_flags = 0;
};

// From what follows the comma in "r, ccs=UTF-8".
std::optional<int> encoding_flag(std::string_view text) {
  std::string name;
  for (const char character : text) {
    if (character != ' ') name += static_cast<char>(ascii_lower(character));
  }
  if (name == "ccs=utf-8") return open_flag::utf8_text;
  if (name == "ccs=utf-16le") return open_flag::utf16_text;
  if (name == "ccs=unicode") return open_flag::wide_text;
  return std::nullopt;
}

std::optional<Mode> parse_mode(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const std::string_view letters = take_field(text, ",");
  const auto has = [&](char letter) { return letters.find(letter) != letters.npos; };
  Mode mode{open_flag::write_only | open_flag::create, Stream::writing};
  if (letters.starts_with('r')) {
    mode = {open_flag::read_only, Stream::reading};
  } else if (letters.starts_with('w')) {
    mode.open_flags |= open_flag::truncate | (has('x') ? open_flag::exclusive : 0);
  } else if (letters.starts_with('a')) {
    mode.open_flags |= open_flag::append;
  } else {
    return std::nullopt;
  }
  if (has('+')) mode = {(mode.open_flags & ~open_flag::access_mask) | open_flag::read_write, Stream::for_update};
  if (has('b') && has('t')) return std::nullopt;
  if (has('b')) mode.open_flags |= open_flag::binary;
  if (has('t')) mode.open_flags |= open_flag::text;
  if (has('D')) mode.open_flags |= open_flag::temporary;
  if (has('c')) mode.stream_flags |= Stream::commits;
  if (text.empty()) return mode;
  const std::optional<int> encoding = encoding_flag(text);
  if (!encoding) return std::nullopt;
  mode.open_flags |= *encoding;
  return mode;
}

template <typename Char>
std::optional<Mode> checked_mode(const Char* text) {
  const std::optional<Mode> mode = text != nullptr ? parse_mode(narrow(text)) : std::nullopt;
  return mode ? mode : rejected(std::nullopt);
}

// The stream is reserved and closed. It is released if the file cannot be opened.
Stream* open_in(Stream* stream, std::string_view path, Mode mode, int sharing) {
  if (stream == nullptr) return nullptr;
  const int descriptor = open_descriptor(path, mode.open_flags, sharing, owner_may_read | owner_may_write);
  if (descriptor < 0) {
    release_stream(*stream);
    return nullptr;
  }
  const os::Locked locked(*stream);
  stream->open(descriptor, mode.stream_flags);
  return stream;
}

template <typename Char>
Stream* open_stream_shared(const Char* path, const Char* mode_text, int sharing) {
  if (path == nullptr) return rejected(nullptr);
  const std::optional<Mode> mode = checked_mode(mode_text);
  return mode ? open_in(reserve_stream(), narrow(path), *mode, sharing) : nullptr;
}

template <typename Char>
Stream* open_stream_by_path(const Char* path, const Char* mode) {
  return open_stream_shared(path, mode, deny_none);
}

template <typename Char, int sharing>
Stream* reopen(const Char* path, const Char* mode_text, Stream* stream) {
  if (path == nullptr || stream == nullptr) return rejected(nullptr);
  const std::optional<Mode> mode = checked_mode(mode_text);
  if (!mode) return nullptr;
  flush_streams_at_exit();
  const os::Locked locked(*stream);
  if (stream->is_open()) stream->close();
  stream->reserved = 1;
  return open_in(stream, narrow(path), *mode, sharing);
}

// The _s forms share a file only if it is opened for reading.
constexpr int secure_sharing = 0x80;

Errno store_opened(Stream** result, FunctionRef<Stream*()> open) {
  if (result == nullptr) return invalid_parameter();
  *result = open();
  return *result != nullptr ? Errno::none : current_errno();
}

template <typename Char>
Errno open_stream_checked(Stream** result, const Char* path, const Char* mode) {
  return store_opened(result, [&] { return open_stream_shared(path, mode, secure_sharing); });
}

template <typename Char>
Errno reopen_checked(Stream** result, const Char* path, const Char* mode, Stream* stream) {
  return store_opened(result, [&] { return reopen<Char, secure_sharing>(path, mode, stream); });
}

template <typename Char>
Stream* open_around(int descriptor, const Char* mode_text) {
  const std::optional<Mode> mode = checked_mode(mode_text);
  Stream* stream = mode && file_of_descriptor(descriptor) ? reserve_stream() : nullptr;
  if (stream == nullptr) return nullptr;
  const os::Locked locked(*stream);
  stream->open(descriptor, mode->stream_flags);
  return stream;
}

int close_stream(Stream* stream) {
  if (stream == nullptr) return rejected(end_of_file);
  const os::Locked locked(*stream);
  const bool was_open = stream->is_open();
  const bool closed = stream->close();
  if (was_open) release_stream(*stream);
  return closed ? 0 : end_of_file;
}

// `start` and up to 12 characters, which no file has for a name now.
std::string unused_name(std::string_view start) {
  static constinit std::atomic<uint32_t> serial{0};
  std::string name;
  do {
    name = concat(start, concat(Hex{os::process_id()}).substr(2), ".", concat(Hex{++serial % 0x100000}).substr(2));
  } while (details_at(name));
  return name;
}

std::string unused_temporary_path() { return unused_name(windows_path(join_path(temporary_folder(), "s"))); }
// msvcrt's L_tmpnam has no room for a folder.
std::string unused_short_name() { return unused_name("s"); }

template <typename Char, std::string (*make_name)()>
Errno temporary_name_checked(Char* target, size_t capacity) {
  return copy_checked<Char>(target, capacity, text_as<Char>(make_name()));
}

template <typename Char, std::string (*make_name)()>
Char* temporary_name(Char* target) {
  if (target == nullptr) target = thread_texts<Char>().temporary_name.data();
  return temporary_name_checked<Char, make_name>(target, MAX_PATH) == Errno::none ? target : nullptr;
}

template <typename Char>
Char* temporary_name_in(const Char* given_folder, const Char* prefix) {
  std::optional<std::string> folder = environment_value("TMP");
  if ((!folder || !details_at(*folder)) && given_folder != nullptr) folder = narrow(given_folder);
  if (!folder || !details_at(*folder)) folder = windows_path(temporary_folder());
  if (!folder->ends_with('\\') && !folder->ends_with('/')) *folder += '\\';
  return duplicate<Char>(text_as<Char>(unused_name(*folder + (prefix != nullptr ? narrow(prefix) : ""))));
}

// The six final Xs become a letter and five digits of the thread's id.
template <typename Char>
Errno fill_template_checked(Char* pattern, size_t capacity) {
  if (pattern == nullptr) return invalid_parameter();
  const size_t length = bounded(pattern, capacity).size();
  if (length == capacity || !narrow(pattern).ends_with("XXXXXX")) return reject_and_empty(pattern, capacity);
  uint64_t id = current_teb().thread_id;
  for (size_t place = 1; place <= 5; ++place, id /= 10) pattern[length - place] = static_cast<Char>('0' + id % 10);
  for (Char letter = 'a'; letter <= 'z'; ++letter) {
    pattern[length - 6] = letter;
    if (!details_at(narrow(pattern))) return Errno::none;
  }
  pattern[0] = 0;
  return set_errno(Errno::exists);
}

template <typename Char>
Char* fill_template(Char* pattern) {
  return fill_template_checked(pattern, SIZE_MAX) == Errno::none ? pattern : nullptr;
}

}  // namespace

CRT_EXPORT_PAIR(fopen, _wfopen, open_stream_by_path);
CRT_EXPORT_PAIR(fopen_s, _wfopen_s, open_stream_checked);
CRT_EXPORT_PAIR(_fsopen, _wfsopen, open_stream_shared);
CRT_EXPORT_PAIR(freopen, _wfreopen, reopen, deny_none);
CRT_EXPORT_PAIR(freopen_s, _wfreopen_s, reopen_checked);
CRT_EXPORT_PAIR(_fdopen, _wfdopen, open_around);
CRT_EXPORT(fclose, close_stream);
CRT_EXPORT(_fclose_nolock, close_stream);

WIN32_EXPORT(crt, int, _fcloseall, ()) {
  int closed = 0;
  for_each_open_stream([&](Stream& stream) {
    const bool is_standard = &stream >= standard_stream(0) && &stream <= standard_stream(2);
    if (!is_standard && close_stream(&stream) == 0) ++closed;
  });
  return closed;
}

WIN32_EXPORT(crt, Stream*, tmpfile, ()) {
  Stream* stream = nullptr;
  do {
    stream = open_stream_by_path(unused_temporary_path().c_str(), "w+bxD");
  } while (stream == nullptr && current_errno() == Errno::exists);
  return stream;
}

WIN32_EXPORT(crt, Errno, tmpfile_s, (Stream * *result)) {
  return store_opened(result, [] { return api_tmpfile(); });
}

CRT_EXPORT_PAIR(tmpnam, _wtmpnam, temporary_name, unused_temporary_path);
CRT_EXPORT_PAIR(tmpnam_s, _wtmpnam_s, temporary_name_checked, unused_temporary_path);
WIN32_EXPORT_AS(msvcrt, tmpnam, temporary_name<char, unused_short_name>);
WIN32_EXPORT_AS(msvcrt, _wtmpnam, temporary_name<char16_t, unused_short_name>);
WIN32_EXPORT_AS(msvcrt, tmpnam_s, temporary_name_checked<char, unused_short_name>);
WIN32_EXPORT_AS(msvcrt, _wtmpnam_s, temporary_name_checked<char16_t, unused_short_name>);
CRT_EXPORT_PAIR(_tempnam, _wtempnam, temporary_name_in);
CRT_EXPORT_PAIR(_mktemp, _wmktemp, fill_template);
CRT_EXPORT_PAIR(_mktemp_s, _wmktemp_s, fill_template_checked);

}  // namespace dlgraft::win32::crt
