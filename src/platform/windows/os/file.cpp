// What a load needs of os/file.h.
#include "os/file.h"

#include <algorithm>

#include "platform/windows/system.h"

namespace dlgraft::os {
namespace {

using platform::handle_of;
using platform::windows_error;

// A folder opens too, so that the error can say what it is.
File open_with(const char* path, DWORD access) {
  constexpr DWORD shared = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  constexpr DWORD flags = FILE_FLAG_BACKUP_SEMANTICS | SECURITY_SQOS_PRESENT | SECURITY_ANONYMOUS;
  const std::wstring wide = platform::system_path(path);
  return File::adopt(
      platform::descriptor_of(CreateFileW(wide.c_str(), access, shared, nullptr, OPEN_EXISTING, flags, nullptr)));
}

uint64_t joined(DWORD high, DWORD low) { return uint64_t{high} << 32 | low; }

}  // namespace

File::~File() {
  if (owned_ && descriptor_ >= 0) CloseHandle(handle_of(*this));
}

File File::try_open(const char* path, int& error_number) {
  File file = open_with(path, GENERIC_READ);
  error_number = file ? 0 : platform::errno_for(GetLastError());
  return file;
}

Result<File> File::open(const char* path) {
  File file = open_with(path, GENERIC_READ);
  if (!file) return windows_error(GetLastError(), "cannot open");
  return file;
}

Result<FileInfo> File::info() const {
  const DWORD type = GetFileType(handle_of(*this));
  if (type == FILE_TYPE_CHAR || type == FILE_TYPE_PIPE) return FileInfo{};
  BY_HANDLE_FILE_INFORMATION facts;
  if (!GetFileInformationByHandle(handle_of(*this), &facts)) return windows_error(GetLastError(), "cannot examine");
  const auto modified_ns =
      static_cast<int64_t>(joined(facts.ftLastWriteTime.dwHighDateTime, facts.ftLastWriteTime.dwLowDateTime) * 100);
  return FileInfo{
      .id = {facts.dwVolumeSerialNumber, joined(facts.nFileIndexHigh, facts.nFileIndexLow)},
      .kind = (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? FileKind::directory : FileKind::regular,
      .size = joined(facts.nFileSizeHigh, facts.nFileSizeLow),
      .modified_ns = modified_ns,
      .changed_ns = modified_ns};
}

Result<size_t> File::read_at(FileOffset offset, std::span<std::byte> buffer) const {
  const HANDLE handle = handle_of(*this);
  // Even a read at a given offset moves the position, and a borrowed file is to keep that.
  LARGE_INTEGER position{};
  const bool has_position = !owned_ && SetFilePointerEx(handle, {}, &position, FILE_CURRENT);
  const ScopeExit go_back([&] {
    if (has_position) SetFilePointerEx(handle, position, nullptr, FILE_BEGIN);
  });
  // The low bit keeps a completion port that the host has bound the file to from hearing of these reads.
  const File event = adopt(owned_ ? -1 : platform::descriptor_of(CreateEventW(nullptr, TRUE, FALSE, nullptr)));
  size_t done = 0;
  while (done < buffer.size()) {
    OVERLAPPED at{};
    if (event.descriptor() > 0) at.hEvent = LongToHandle(event.descriptor() | 1);
    at.Offset = static_cast<DWORD>(offset.value + done);
    at.OffsetHigh = static_cast<DWORD>((offset.value + done) >> 32);
    const auto wanted = static_cast<DWORD>(std::min<size_t>(buffer.size() - done, 1 << 30));
    DWORD count = 0;
    const bool has_read = ReadFile(handle, &buffer[done], wanted, &count, &at) ||
                          (GetLastError() == ERROR_IO_PENDING && GetOverlappedResult(handle, &at, &count, TRUE));
    if (!has_read && GetLastError() != ERROR_HANDLE_EOF) return windows_error(GetLastError(), "cannot read");
    if (count == 0) break;
    done += count;
  }
  return done;
}

bool File::is_on_noexec_mount() const { return false; }

std::optional<FileInfo> file_info(const char* path) {
  const File file = open_with(path, FILE_READ_ATTRIBUTES);
  if (!file) return std::nullopt;
  const auto info = file.info();
  return info ? std::optional(*info) : std::nullopt;
}

std::optional<arena::String> link_target(const char* /*path*/) { return std::nullopt; }

arena::String absolute_path(std::string_view path) {
  return arena::String(platform::narrow(platform::full_path(path)));
}

Result<std::vector<std::string>> list_directory(const char* path) {
  WIN32_FIND_DATAW entry;
  const std::wstring pattern = platform::system_path(join_path(path, "*"));
  const HANDLE search = FindFirstFileExW(pattern.c_str(), FindExInfoBasic, &entry, FindExSearchNameMatch, nullptr, 0);
  if (search == INVALID_HANDLE_VALUE) return windows_error(GetLastError(), "cannot list");
  const ScopeExit close([&] { FindClose(search); });
  std::vector<std::string> names;
  do {
    const std::wstring_view name = entry.cFileName;
    if (name != L"." && name != L"..") names.push_back(platform::narrow(name));
  } while (FindNextFileW(search, &entry));
  if (GetLastError() != ERROR_NO_MORE_FILES) return windows_error(GetLastError(), "cannot list");
  std::ranges::sort(names);
  return names;
}

}  // namespace dlgraft::os
