#include "cli/report_file.h"

#include "base/bytes.h"
#include "os/descriptor.h"

namespace dlgraft::cli {
namespace {

// `explain --html a.so b.so` is an easy slip.
bool is_library(const std::string& path) {
  const auto file = os::File::open(path.c_str());
  std::array<std::byte, 4> start = {};
  if (!file || !file->read_at(FileOffset(), start)) return false;
  const std::string_view magic = Bytes(start.data(), start.size()).as_text();
  return magic == "\177ELF" || magic.starts_with("MZ");
}

Result<os::File> empty_file(const std::string& path) {
  const auto existing = os::file_info(path.c_str());
  const bool is_regular = existing && existing->kind == os::FileKind::regular;
  if (is_regular && is_library(path)) {
    return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the report would overwrite this library or program");
  }
  DLGRAFT_TRY_ASSIGN(os::File file, os::open_file(path.c_str(), {.write = true, .append = true, .create = !existing}));
  if (is_regular) DLGRAFT_TRY(os::resize(file, 0));
  return file;
}

}  // namespace

Result<os::File> create_report_file(const std::string& path) { return about(path, empty_file(path)); }

Result<void> write_report_file(const std::string& path, std::string_view text) {
  DLGRAFT_TRY_ASSIGN(const os::File file, create_report_file(path));
  return about(path, file.write_all(std::as_bytes(std::span(text))));
}

}  // namespace dlgraft::cli
