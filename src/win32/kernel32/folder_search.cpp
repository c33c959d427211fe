#include "win32/kernel32/folder_search.h"

#include <algorithm>

#include "win32/kernel32/errors.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

template <typename Char>
struct FindData {
  FileFacts facts;
  DWORD reparse_tag;
  DWORD reserved;
  Char name[MAX_PATH];
  Char short_name[14];
};

template <typename Char>
BOOL report_next(FolderSearch& search, FindData<Char>* data) {
  const auto found = search.next();
  if (!found) return FALSE;
  *data = {found->facts, found->facts.reparse_tag(), 0, {}, {}};
  copy_or_measure(to_utf8(found->name), data->name, MAX_PATH);
  return TRUE;
}

template <typename Char>
HANDLE find_first(const Char* pattern, FindData<Char>* data) {
  auto search = FolderSearch::start(narrow(pattern));
  return search && report_next(*search, data) ? open_handle(std::move(search)) : invalid_handle();
}

// The wish to see only folders is advice, which NTFS ignores too.
template <typename Char>
HANDLE find_first_ex(const Char* pattern, DWORD level, FindData<Char>* data, DWORD operation, const void* filter) {
  if (level > 1 || operation > 1 || filter != nullptr) return failure(ERROR_INVALID_PARAMETER, invalid_handle());
  return find_first(pattern, data);
}

template <typename Char>
BOOL find_next(HANDLE handle, FindData<Char>* data) {
  const auto search = object_of<FolderSearch>(handle);
  return search && report_next(*search, data);
}

}  // namespace

std::shared_ptr<FolderSearch> FolderSearch::start(std::string_view pattern) {
  if (pattern.empty()) return failure(ERROR_PATH_NOT_FOUND);
  const std::string full = full_path(pattern);
  const size_t name_start = full.rfind('\\') + 1;
  const auto folder = host_path(full.substr(0, name_start));
  if (!folder) return nullptr;
  // A final dot, which the full path has lost, asks for names without an extension.
  auto search = in_folder(*folder, to_utf16(full.substr(name_start)) + (pattern.ends_with("*.") ? u"." : u""));
  if (search && search->found_.empty()) return failure(ERROR_FILE_NOT_FOUND);
  return search;
}

std::shared_ptr<FolderSearch> FolderSearch::in_folder(const std::string& host_folder, std::u16string_view pattern,
                                                      bool only_dots) {
  auto names = os::list_directory(host_folder.c_str());
  if (!names) {
    const ErrorCode error = error_from_errno(names.error().system_error);
    return failure(error == ERROR_FILE_NOT_FOUND ? ERROR_PATH_NOT_FOUND : error);
  }
  if (only_dots) names->clear();
  if (host_folder != "/") names->insert(names->begin(), {".", ".."});

  auto search = std::make_shared<FolderSearch>();
  search->pattern_ = pattern;
  for (const std::string& name : *names) {
    std::u16string wide = to_utf16(name);
    const auto details =
        matches_wildcards(pattern, wide) ? details_of_name(join_path(host_folder, name)) : std::nullopt;
    if (details) search->found_.push_back({facts_from(*details), std::move(wide), *details});
  }
  // In NTFS's order.
  const auto is_dots = [](const FoundFile& file) { return file.name == u"." || file.name == u".."; };
  std::sort(std::find_if_not(search->found_.begin(), search->found_.end(), is_dots), search->found_.end(),
            [](const FoundFile& a, const FoundFile& b) { return compare_ignoring_case(a.name, b.name) < 0; });
  return search;
}

std::optional<FoundFile> FolderSearch::next() {
  const size_t index = taken_++;
  if (index >= found_.size()) return failure(ERROR_NO_MORE_FILES);
  return found_[index];
}

WIN32_EXPORT_A_AND_W(kernel32, FindFirstFile, find_first);
WIN32_EXPORT_A_AND_W(kernel32, FindFirstFileEx, find_first_ex);
WIN32_EXPORT_A_AND_W(kernel32, FindNextFile, find_next);
WIN32_EXPORT(kernel32, BOOL, FindClose, (HANDLE handle)) {
  return object_of<FolderSearch>(handle) && close_handle(handle);
}

}  // namespace dlgraft::win32
