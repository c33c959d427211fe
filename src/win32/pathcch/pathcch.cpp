// The path functions that are told the size of their buffer.
#include <algorithm>

#include "win32/hresult.h"
#include "win32/kernel32/heap.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/pathcch/path_text.h"

namespace dlgraft::win32 {
namespace {

constexpr size_t PATHCCH_MAX_CCH = 0x8000;
constexpr HRESULT path_buffer_is_small = hresult_of_error(ERROR_INSUFFICIENT_BUFFER),
                  path_is_too_long = hresult_of_error(ERROR_FILENAME_EXCED_RANGE);

path_text::View path_view(const WCHAR* path) { return path != nullptr ? path : u""; }

bool is_path_buffer(const WCHAR* path, size_t capacity) {
  return path != nullptr && capacity != 0 && capacity <= PATHCCH_MAX_CCH;
}

// Nothing unless the buffer holds a terminated text.
std::optional<path_text::View> path_in(const WCHAR* path, size_t capacity) {
  if (!is_path_buffer(path, capacity)) return std::nullopt;
  const WCHAR* end = std::find(path, path + capacity, 0);
  return end != path + capacity ? std::optional(path_text::View(path, end)) : std::nullopt;
}

HRESULT put_path(path_text::View path, WCHAR* buffer, size_t capacity) {
  if (path.size() >= capacity) return path_buffer_is_small;
  buffer[path.copy(buffer, path.size())] = 0;
  return S_OK;
}

// Shortens the path to the length that `kept` gives.
template <size_t (*kept)(path_text::View)>
HRESULT cut_path(WCHAR* buffer, size_t capacity) {
  const auto path = path_in(buffer, capacity);
  if (!path) return E_INVALIDARG;
  const size_t length = kept(*path);
  buffer[length] = 0;
  return length < path->size() ? S_OK : S_FALSE;
}

size_t length_without_backslash(path_text::View path) {
  return path.size() - (path.ends_with('\\') && !path_text::is_root(path) ? 1 : 0);
}

size_t length_of_root_alone(path_text::View path) {
  return length_without_backslash(path.substr(0, path_text::root_length(path)));
}

std::u16string without_verbatim_prefix(path_text::View path) {
  if (path_text::server_offset(path) > 2)
    return std::u16string(uR"(\\)").append(path.substr(path_text::server_offset(path)));
  return std::u16string(path.starts_with(uR"(\\?\)") && path_text::starts_with_drive(path.substr(4)) ? path.substr(4)
                                                                                                     : path);
}

// Replaces `path` with its canonical form. The process counts as one that has not opted into long paths.
HRESULT canonicalize_path(std::u16string& path, ULONG flags) {
  enum : ULONG {
    allow_long = 1,
    long_process = 2,
    short_process = 4,
    keep_dots = 8,
    extended = 0x10,
    final_backslash = 0x20,
    slashes = 0x40
  };
  const ULONG process = flags & (long_process | short_process);
  if (process == (long_process | short_process) || (flags & allow_long ? flags & extended : process))
    return E_INVALIDARG;
  if (flags & slashes) std::ranges::replace(path, u'/', u'\\');
  path = path_text::without_dots(without_verbatim_prefix(path));
  if (!(flags & (keep_dots | extended))) {
    while (path.ends_with('.') && !path.ends_with(u"*.")) path.pop_back();
    if (path.empty()) path = u"\\";
  }
  if ((flags & final_backslash) && !path.ends_with('\\')) path += '\\';
  if ((flags & extended) || (path.size() >= MAX_PATH && (flags & allow_long) && !(flags & long_process))) {
    if (path_text::starts_with_drive(path)) path.insert(0, uR"(\\?\)");
    if (path_text::server_offset(path) == 2) path.insert(2, uR"(?\UNC\)");
  }
  return path.size() < (flags & (allow_long | extended) ? PATHCCH_MAX_CCH : MAX_PATH) ? S_OK : path_is_too_long;
}

HRESULT set_path_extension(WCHAR* buffer, size_t capacity, const WCHAR* given, bool replaces) {
  const auto path = path_in(buffer, capacity);
  path_text::View extension = path_view(given);
  if (extension.starts_with('.')) extension.remove_prefix(1);
  if (!path || given == nullptr || extension.find_first_of(u"\\ .") != extension.npos) return E_INVALIDARG;
  const size_t dot = path_text::extension_offset(*path);
  if (!replaces && dot != path->size()) return S_FALSE;
  return put_path(extension.empty() ? u"" : std::u16string(u".").append(extension), buffer + dot, capacity - dot);
}

}  // namespace

WIN32_EXPORT(pathcch, HRESULT, PathCchCombineEx,
             (WCHAR * buffer, size_t capacity, const WCHAR* base, const WCHAR* more, ULONG flags)) {
  if (!is_path_buffer(buffer, capacity)) return E_INVALIDARG;
  std::u16string path = path_text::combined(path_view(base), path_view(more));
  *buffer = 0;
  const HRESULT result = base != nullptr || more != nullptr ? canonicalize_path(path, flags) : E_INVALIDARG;
  return result == S_OK ? put_path(path, buffer, capacity) : result;
}

WIN32_EXPORT(pathcch, HRESULT, PathCchCombine,
             (WCHAR * buffer, size_t capacity, const WCHAR* base, const WCHAR* more)) {
  return api_PathCchCombineEx(buffer, capacity, base, more, 0);
}

WIN32_EXPORT(pathcch, HRESULT, PathCchCanonicalizeEx,
             (WCHAR * buffer, size_t capacity, const WCHAR* path, ULONG flags)) {
  return api_PathCchCombineEx(buffer, capacity, path, nullptr, flags);
}

WIN32_EXPORT(pathcch, HRESULT, PathCchCanonicalize, (WCHAR * buffer, size_t capacity, const WCHAR* path)) {
  return api_PathCchCombineEx(buffer, capacity, path, nullptr, 0);
}

WIN32_EXPORT(pathcch, HRESULT, PathCchAppendEx, (WCHAR * buffer, size_t capacity, const WCHAR* more, ULONG flags)) {
  const auto base = path_in(buffer, capacity);
  if (!base) return E_INVALIDARG;
  // Here one backslash at the start does not lead back to the root.
  if (!base->empty() && path_view(more).starts_with('\\') && more[1] != '\\') ++more;
  std::u16string path = path_text::combined(*base, path_view(more));
  const HRESULT result = canonicalize_path(path, flags);
  return result == S_OK ? put_path(path, buffer, capacity) : result;
}

WIN32_EXPORT(pathcch, HRESULT, PathCchAppend, (WCHAR * buffer, size_t capacity, const WCHAR* more)) {
  return api_PathCchAppendEx(buffer, capacity, more, 0);
}

WIN32_EXPORT(pathcch, HRESULT, PathAllocCombine, (const WCHAR* base, const WCHAR* more, ULONG flags, WCHAR** out)) {
  store_if_wanted(out, nullptr);
  if (out == nullptr || (base == nullptr && more == nullptr)) return E_INVALIDARG;
  std::u16string path = path_text::combined(path_view(base), path_view(more));
  if (const HRESULT result = canonicalize_path(path, flags); result != S_OK) return result;
  *out = local_copy<WCHAR>(path);
  return *out != nullptr ? S_OK : E_OUTOFMEMORY;
}

WIN32_EXPORT(pathcch, HRESULT, PathAllocCanonicalize, (const WCHAR* path, ULONG flags, WCHAR** out)) {
  return api_PathAllocCombine(path, nullptr, flags, out);
}

WIN32_EXPORT(pathcch, HRESULT, PathCchAddBackslashEx, (WCHAR * buffer, size_t capacity, WCHAR** end, size_t* left)) {
  const path_text::View path = path_view(buffer);
  const size_t length = path.size() + (path.empty() || path.ends_with('\\') ? 0 : 1);
  const bool has_room = buffer != nullptr && length < capacity;
  store_if_wanted(end, has_room ? buffer + length : nullptr);
  store_if_wanted(left, has_room ? capacity - length : 0);
  if (!has_room) return path_buffer_is_small;
  return length == path.size() ? S_FALSE : put_path(u"\\", buffer + path.size(), 2);
}

WIN32_EXPORT(pathcch, HRESULT, PathCchAddBackslash, (WCHAR * buffer, size_t capacity)) {
  return api_PathCchAddBackslashEx(buffer, capacity, nullptr, nullptr);
}

WIN32_EXPORT(pathcch, HRESULT, PathCchRemoveBackslashEx, (WCHAR * buffer, size_t capacity, WCHAR** end, size_t* left)) {
  const HRESULT result = cut_path<length_without_backslash>(buffer, capacity);
  const path_text::View path = path_view(result >= 0 ? buffer : nullptr);
  // The end of a root is its backslash, which stays.
  const size_t length = path.size() - (result == S_FALSE && path.ends_with('\\') ? 1 : 0);
  store_if_wanted(end, result >= 0 ? buffer + length : nullptr);
  store_if_wanted(left, result >= 0 ? capacity - length : 0);
  return result;
}

WIN32_EXPORT_AS(pathcch, PathCchRemoveBackslash, cut_path<length_without_backslash>);
WIN32_EXPORT_AS(pathcch, PathCchRemoveExtension, cut_path<path_text::extension_offset>);
WIN32_EXPORT_AS(pathcch, PathCchRemoveFileSpec, cut_path<path_text::folder_length>);

WIN32_EXPORT(pathcch, HRESULT, PathCchStripToRoot, (WCHAR * buffer, size_t capacity)) {
  if (path_text::root_length(path_in(buffer, capacity).value_or(u"")) == 0) return E_INVALIDARG;
  return cut_path<length_of_root_alone>(buffer, capacity);
}

WIN32_EXPORT(pathcch, HRESULT, PathCchStripPrefix, (WCHAR * buffer, size_t capacity)) {
  const auto path = path_in(buffer, capacity);
  if (!path) return E_INVALIDARG;
  const std::u16string plain = without_verbatim_prefix(*path);
  return plain == *path ? S_FALSE : put_path(plain, buffer, capacity);
}

WIN32_EXPORT(pathcch, HRESULT, PathCchAddExtension, (WCHAR * buffer, size_t capacity, const WCHAR* extension)) {
  return set_path_extension(buffer, capacity, extension, false);
}

WIN32_EXPORT(pathcch, HRESULT, PathCchRenameExtension, (WCHAR * buffer, size_t capacity, const WCHAR* extension)) {
  return set_path_extension(buffer, capacity, extension, true);
}

WIN32_EXPORT(pathcch, HRESULT, PathCchFindExtension, (const WCHAR* buffer, size_t capacity, const WCHAR** extension)) {
  const auto path = path_in(buffer, capacity);
  store_if_wanted(extension, path ? buffer + path_text::extension_offset(*path) : nullptr);
  return path ? S_OK : E_INVALIDARG;
}

WIN32_EXPORT(pathcch, HRESULT, PathCchSkipRoot, (const WCHAR* path, const WCHAR** rest)) {
  const size_t length = path_text::root_length(path_view(path));
  store_if_wanted(rest, length != 0 ? path + length : nullptr);
  return length != 0 && rest != nullptr ? S_OK : E_INVALIDARG;
}

WIN32_EXPORT(pathcch, BOOL, PathCchIsRoot, (const WCHAR* path)) { return path_text::is_root(path_view(path)); }

WIN32_EXPORT(pathcch, BOOL, PathIsUNCEx, (const WCHAR* path, const WCHAR** server)) {
  const size_t offset = path_text::server_offset(path_view(path));
  store_if_wanted(server, offset != 0 ? path + offset : nullptr);
  return offset != 0;
}

}  // namespace dlgraft::win32
