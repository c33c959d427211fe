// A file's version resource.
#include <mutex>
#include <set>

#include "base/lifetime.h"
#include "base/text.h"
#include "os/file.h"
#include "os/thread.h"
#include "pe/headers.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

// Reads a PE file by the addresses that it would have in memory.
class VersionedFile {
 public:
  explicit VersionedFile(os::File file) : file_(std::move(file)) {
    std::string start = read_at(FileOffset(0), 0x10000);
    const auto info = file_.info();
    if (auto headers = pe::read_headers(Bytes(start), info ? info->size : 0)) headers_ = std::move(*headers);
  }

  // Empty, with the last error set, if it has none.
  std::string version_resource() const {
    constexpr uint32_t RT_VERSION = 16;
    if (headers_.directory(pe::Directory::resources).address == 0)
      return failure(ERROR_RESOURCE_DATA_NOT_FOUND, std::string());
    std::optional<uint32_t> place = entry_of(0, RT_VERSION);
    for (int level = 0; level < 2 && place; ++level) place = entry_of(*place, std::nullopt);
    const auto leaf = place ? in_tree<Pair>(*place) : std::nullopt;
    std::string block = leaf ? read(leaf->first, std::min(leaf->second, 0xffffU)) : "";
    if (block.empty()) set_last_error(ERROR_RESOURCE_TYPE_NOT_FOUND);
    return block;
  }

 private:
  struct Pair {
    uint32_t first, second;
  };

  std::string read_at(FileOffset offset, size_t size) const {
    std::string bytes(size, 0);
    const auto count = file_.read_at(offset, std::as_writable_bytes(std::span(bytes)));
    bytes.resize(count ? *count : 0);
    return bytes;
  }

  std::string read(uint64_t address, size_t size) const {
    const pe::Section* section = headers_.section_at(LinkAddress(address));
    if (section == nullptr || !fits(address - section->address.value, size, section->file_size)) return "";
    return read_at(FileOffset(section->file_offset.value + address - section->address.value), size);
  }

  template <typename T>
  std::optional<T> in_tree(uint64_t offset) const {
    return Bytes(read(headers_.directory(pe::Directory::resources).address + offset, sizeof(T))).read<T>(0);
  }

  // Where the entry `name` of a table leads, or its first entry.
  std::optional<uint32_t> entry_of(uint64_t table, std::optional<uint32_t> name) const {
    const uint64_t count = uint64_t{in_tree<WORD>(table + 12).value_or(0)} + in_tree<WORD>(table + 14).value_or(0);
    for (uint64_t i = 0; i < count; ++i) {
      const auto entry = in_tree<Pair>(table + 16 + i * sizeof(Pair));
      if (entry && entry->first == name.value_or(entry->first)) return entry->second & 0x7fffffff;
    }
    return std::nullopt;
  }

  os::File file_;
  pe::Headers headers_;
};

std::string version_resource_of(const std::string& path) {
  const auto on_host = host_path(path);
  int error_number = 0;
  os::File file = on_host ? os::File::try_open(on_host->c_str(), error_number) : os::File();
  if (file) return VersionedFile(std::move(file)).version_resource();
  if (on_host) set_path_error(error_number, *on_host);
  return "";
}

template <typename Char>
DWORD get_version_size(const Char* path, DWORD* unused) {
  store_if_wanted(unused, 0);
  return static_cast<DWORD>(version_resource_of(narrow(path)).size());
}

template <typename Char>
BOOL get_version_block(const Char* path, DWORD, DWORD capacity, char* buffer) {
  if (buffer == nullptr || capacity < sizeof(WORD)) return failure(ERROR_INSUFFICIENT_BUFFER);
  const std::string block = version_resource_of(narrow(path));
  if (block.empty()) return FALSE;
  // VerQueryValue has only the block's own length to go by, so that must not claim more than was copied.
  const auto length = static_cast<WORD>(block.copy(buffer, capacity));
  if (Bytes(block).read<WORD>(0).value_or(0xffff) > length) std::memcpy(buffer, &length, sizeof length);
  return TRUE;
}

template <typename Char>
DWORD get_version_size_ex(DWORD /*flags*/, const Char* path, DWORD* unused) {
  return get_version_size(path, unused);
}

template <typename Char>
BOOL get_version_block_ex(DWORD /*flags*/, const Char* path, DWORD unused, DWORD capacity, char* buffer) {
  return get_version_block(path, unused, capacity, buffer);
}

// Its length, that of its value, whether that is text, a key, the value, and more nodes. Each of the last three starts
// at a multiple of 4.
struct VersionNode {
  Bytes bytes;

  static VersionNode first_of(Bytes rest) { return {rest.slice(0, rest.read<WORD>(0).value_or(0)).value_or(rest)}; }
  static std::u16string_view text_at(Bytes start) {
    const auto units = start.as_array<WCHAR>();
    const std::u16string_view text(units.data(), units.size());
    return text.substr(0, text.find(u'\0'));
  }

  WORD value_length() const { return bytes.read<WORD>(2).value_or(0); }
  bool is_text() const { return bytes.read<WORD>(4) == 1; }
  std::u16string_view key() const { return text_at(bytes.from(6)); }
  size_t value_offset() const { return std::min<size_t>(align_up(8 + 2 * key().size(), 4), bytes.size()); }

  std::optional<VersionNode> child(std::u16string_view name) const {
    Bytes rest = bytes.from(value_offset() + align_up(size_t{value_length()} * (is_text() ? 2 : 1), 4));
    for (VersionNode node; !(node = first_of(rest)).bytes.empty(); rest = rest.from(align_up(node.bytes.size(), 4))) {
      if (compare_ignoring_case(node.key(), name) == 0) return node;
    }
    return std::nullopt;
  }
};

// The block has no room for the narrow form of a text, and no call frees one.
const std::string& kept_for_ever(std::string text) {
  static constinit os::Mutex mutex;
  static Immortal<std::set<std::string>> kept;
  const std::lock_guard lock(mutex);
  return *kept->insert(std::move(text)).first;
}

template <typename Char>
BOOL query_version_value(const WORD* block, const Char* path, const void** value, UINT* length) {
  store_if_wanted(length, 0);
  if (block == nullptr || value == nullptr) return failure(ERROR_INVALID_PARAMETER);
  std::optional node = VersionNode{Bytes(block, *block)};
  const std::string names = narrow(path);
  for (std::string_view rest = names; node && !rest.empty();) {
    if (const std::string_view name = take_field(rest, "\\"); !name.empty()) node = node->child(to_utf16(name));
  }
  if (!node) return failure(ERROR_RESOURCE_TYPE_NOT_FOUND);
  const Bytes contents = node->bytes.from(node->value_offset());
  size_t size = std::min<size_t>(node->value_length(), contents.size());
  *value = contents.data();
  if (node->is_text() || size == 0) {
    const std::u16string_view text = VersionNode::text_at(size != 0 ? contents : Bytes());
    const bool is_in_place = std::is_same_v<Char, WCHAR> && text.size() < contents.size() / 2 && size != 0;
    if (!is_in_place)
      *value = std::is_same_v<Char, char> ? static_cast<const void*>(kept_for_ever(to_utf8(text)).c_str()) : u"";
    if (size != 0) size = std::basic_string_view(static_cast<const Char*>(*value)).size() + 1;
  }
  store_if_wanted(length, static_cast<UINT>(size));
  return TRUE;
}

}  // namespace

WIN32_EXPORT_A_AND_W(version, GetFileVersionInfoSize, get_version_size);
WIN32_EXPORT_A_AND_W(version, GetFileVersionInfoSizeEx, get_version_size_ex);
WIN32_EXPORT_A_AND_W(version, GetFileVersionInfo, get_version_block);
WIN32_EXPORT_A_AND_W(version, GetFileVersionInfoEx, get_version_block_ex);
WIN32_EXPORT_A_AND_W(version, VerQueryValue, query_version_value);

}  // namespace dlgraft::win32
