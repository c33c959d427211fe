#include "win32/crt/translation.h"

#include <algorithm>
#include <cstring>

#include "win32/crt/text.h"
#include "win32/thread.h"

namespace dlgraft::win32::crt {
namespace {

constexpr int control_z = 0x1a;

template <typename Unit>
std::basic_string<Unit> units_of(std::string_view bytes) {
  std::basic_string<Unit> units(bytes.size() / sizeof(Unit), 0);
  bytes.copy(reinterpret_cast<char*>(units.data()), units.size() * sizeof(Unit));
  return units;
}

template <typename Unit>
std::string_view bytes_of(const std::basic_string<Unit>& units) {
  return {reinterpret_cast<const char*>(units.data()), units.size() * sizeof(Unit)};
}

template <typename Unit>
std::basic_string<Unit> with_carriage_returns(Text<Unit> text) {
  std::basic_string<Unit> result;
  for (size_t end; (end = text.find('\n')) != text.npos; text.remove_prefix(end + 1)) {
    result.append(text.substr(0, end)).append({'\r', '\n'});
  }
  return result.append(text);
}

// Whether `bytes` ends in an ASCII character, written in units of `size` bytes.
bool ends_in(std::string_view bytes, char character, size_t size) {
  const char unit[] = {character, 0};
  return bytes.ends_with(std::string_view(unit, size));
}

// How many bytes at the end of `text` look like one UTF-8 character, or the start of one.
size_t last_character_size(std::string_view text) {
  size_t size = 1;
  while (size < std::min<size_t>(text.size(), 4) && (text[text.size() - size] & 0xc0) == 0x80) ++size;
  return size;
}

}  // namespace

std::string translate_for_writing(Translation translation, std::string_view data) {
  if (translation == Translation::text) return with_carriage_returns(data);
  const std::u16string units = with_carriage_returns<char16_t>(units_of<char16_t>(data));
  return translation == Translation::utf8 ? to_utf8(units) : std::string(bytes_of(units));
}

std::optional<size_t> TranslatingReader::read_raw(FileObject& file, std::span<std::byte> buffer) {
  if (!lookahead_.empty()) {
    const size_t count = lookahead_.copy(reinterpret_cast<char*>(buffer.data()), buffer.size());
    lookahead_.erase(0, count);
    return count;
  }
  const std::optional<size_t> count = file.read(buffer);
  return !count && last_error() == ERROR_BROKEN_PIPE ? 0 : count;
}

// False if the file ends first.
bool TranslatingReader::extend(FileObject& file, size_t count) {
  for (std::byte byte{}; count != 0; --count) {
    if (read_raw(file, {&byte, 1}).value_or(0) == 0) return false;
    last_read_ += static_cast<char>(byte);
  }
  return true;
}

void TranslatingReader::give_back(FileObject& file, size_t count) {
  const size_t kept = last_read_.size() - count;
  if (file.type() == FileType::disk) {
    file.seek(-static_cast<int64_t>(count), SeekOrigin::current);
  } else {
    lookahead_.insert(0, last_read_, kept);
  }
  last_read_.resize(kept);
}

void TranslatingReader::complete_last_character(FileObject& file, Translation translation) {
  if (translation == Translation::utf16 && last_read_.size() % 2 != 0 && !extend(file, 1)) last_read_.pop_back();
  if (translation != Translation::utf8 || last_read_.empty()) return;
  const size_t present = last_character_size(last_read_);
  const int first = unit_value(last_read_[last_read_.size() - present]);
  const size_t needed = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : first >= 0xc0 ? 2 : 1;
  if (present >= needed) return;
  if (present < last_read_.size()) {
    give_back(file, present);
  } else {
    extend(file, needed - present);
  }
}

// A final CR may be half of a line end.
template <typename Unit>
void TranslatingReader::complete_line_end(FileObject& file) {
  if (!ends_in(last_read_, '\r', sizeof(Unit))) return;
  const size_t size = last_read_.size();
  if (!extend(file, sizeof(Unit)) || !ends_in(last_read_, '\n', sizeof(Unit))) {
    give_back(file, last_read_.size() - size);
  }
}

template <typename Unit>
std::basic_string<Unit> TranslatingReader::take_lines(FileObject& file) {
  complete_line_end<Unit>(file);
  std::basic_string<Unit> units = units_of<Unit>(last_read_);
  if (const size_t end = units.find(control_z); end != units.npos && file.type() != FileType::character) {
    ended_ = true;
    give_back(file, last_read_.size() - end * sizeof(Unit));
    units.resize(end);
  }
  size_t kept = 0;
  for (size_t index = 0; index < units.size(); ++index) {
    if (units[index] != '\r' || units[index + 1] != '\n') units[kept++] = units[index];
  }
  units.resize(kept);
  return units;
}

std::optional<size_t> TranslatingReader::read(FileObject& file, Translation translation, std::span<std::byte> buffer) {
  last_read_ = {};
  if (translation == Translation::binary) return read_raw(file, buffer);
  if (ended_) return 0;
  const auto count = read_raw(file, buffer.first(translation == Translation::utf8 ? buffer.size() / 2 : buffer.size()));
  if (!count) return std::nullopt;
  last_read_.assign(reinterpret_cast<const char*>(buffer.data()), *count);
  complete_last_character(file, translation);

  const auto deliver = [&](const auto& units) -> std::optional<size_t> {
    const std::string_view bytes = bytes_of(units);
    if (bytes.size() <= buffer.size()) return bytes.copy(reinterpret_cast<char*>(buffer.data()), bytes.size());
    give_back(file, last_read_.size());
    return failure(ERROR_INSUFFICIENT_BUFFER).nothing();
  };
  if (translation == Translation::utf16) return deliver(take_lines<char16_t>(file));
  const std::string lines = take_lines<char>(file);
  return translation == Translation::utf8 ? deliver(to_utf16(lines)) : deliver(lines);
}

size_t TranslatingReader::bytes_ahead(Translation translation, size_t unread) const {
  const size_t file_unit = translation == Translation::utf16 ? 2 : 1;
  std::string_view used = last_read_;
  while (unread != 0 && used.size() >= file_unit) {
    const size_t size = translation == Translation::utf8 ? last_character_size(used) : file_unit;
    const bool ends_line = ends_in(used, '\n', file_unit);
    used.remove_suffix(size);
    if (ends_line && ends_in(used, '\r', file_unit)) used.remove_suffix(file_unit);
    unread -= std::min(unread, size == 4 ? 4 : unit_size(translation));
  }
  return last_read_.size() - used.size() + unread;
}

}  // namespace dlgraft::win32::crt
