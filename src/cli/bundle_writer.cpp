#include "cli/bundle_writer.h"

#include <minizip/zip.h>

#include <cerrno>

#include "os/error.h"
#include "os/file_system.h"
#include "os/private_files.h"
#include "os/process.h"
#include "zip/format.h"

namespace dlgraft::cli {
namespace {

// An ELF library can be mapped with any size of page up to its segments' alignment.
uint64_t alignment_for(const inspect::Module& library) {
  constexpr uint64_t smallest_page = 4 << 10;
  constexpr uint64_t largest_page = 64 << 10;
  return std::clamp(library.object ? library.object->image.layout().alignment() : 0, smallest_page, largest_page);
}

// The extra field that takes an entry's data from `offset` to a multiple of `alignment`. Where there is no room for
// Android's field, plain zeros do.
std::string padding_from(uint64_t offset, uint64_t alignment) {
  std::string padding(align_up(offset, alignment) - offset, '\0');
  const struct {
    zip::ExtraField field;
    uint16_t alignment;
  } start{{zip::alignment_field, static_cast<uint16_t>(padding.size() - sizeof(zip::ExtraField))},
          static_cast<uint16_t>(std::min<uint64_t>(alignment, 1 << 15))};
  if (padding.size() >= sizeof start) std::memcpy(padding.data(), &start, sizeof start);
  return padding;
}

// Gives the offset at which the entry ends. Nothing if a write fails.
std::optional<uint64_t> write_entry(zipFile archive, uint64_t offset, const std::string& name,
                                    const inspect::BundleContents::Entry& entry) {
  constexpr uint32_t first_of_january_1980 = 0x00210000;
  constexpr uint32_t made_by = zip::system_unix << 8 | 20;
  const bool is_link = !entry.link_target.empty();
  const Bytes data = is_link ? Bytes(entry.link_target) : entry.library->file_bytes();
  offset += sizeof(zip::LocalHeader) + name.size();
  const std::string padding = is_link ? "" : padding_from(offset, alignment_for(*entry.library));
  zip_fileinfo facts{};
  facts.dosDate = first_of_january_1980;
  facts.external_fa = (is_link ? zip::mode_link | 0777 : zip::mode_regular | 0755) << 16;
  const bool is_written =
      zipOpenNewFileInZip4(archive, name.c_str(), &facts, padding.data(), static_cast<uInt>(padding.size()), nullptr, 0,
                           nullptr, static_cast<int>(zip::Method::stored), 0, 0, 0, 0, 0, nullptr, 0, made_by,
                           printable(name) == name ? zip::flag_utf8 : 0) == ZIP_OK &&
      zipWriteInFileInZip(archive, data.data(), static_cast<unsigned>(data.size())) == ZIP_OK &&
      zipCloseFileInZip(archive) == ZIP_OK;
  return is_written ? std::optional(offset + padding.size() + data.size()) : std::nullopt;
}

Result<void> write_archive(const std::string& path, const inspect::BundleContents& contents) {
  zipFile archive = zipOpen64(path.c_str(), APPEND_STATUS_CREATE);
  if (archive == nullptr) return os::system_error(errno, "cannot create");
  std::optional<uint64_t> offset = 0;
  for (const auto& [name, entry] : contents.entries()) {
    if (offset) offset = write_entry(archive, *offset, name, entry);
  }
  const int error_number = errno;
  const bool is_closed = zipClose(archive, concat(zip::bundle_mark, zip::bundle_format).c_str()) == ZIP_OK;
  return offset && is_closed ? Result<void>() : os::system_error(offset ? errno : error_number, "cannot write");
}

// `dlgraft bundle -o a.so b.so` is an easy slip.
Result<void> check_may_replace(const std::string& path) {
  const auto existing = os::file_info(path.c_str());
  if (!existing) return {};
  if (existing->kind != os::FileKind::regular) return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is not a regular file");
  if (const auto source = link::Source::open(path); !source || !link::identify(*source)) return {};
  return fail(DLGRAFT_ERROR_UNSUPPORTED, "the bundle would overwrite this library or program");
}

}  // namespace

Result<void> write_bundle(const std::string& path, const inspect::BundleContents& contents) {
  DLGRAFT_TRY(check_may_replace(path));
  for (const auto& [name, entry] : contents.entries()) {
    if (entry.library->file_bytes().size() <= zip::max_entry_size) continue;
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, Untrusted{entry.library->path()}, " is larger than the limit of ",
                zip::max_entry_size, " bytes");
  }
  // A new file takes the place of the old, which a running host may have mapped.
  const std::string target = os::real_path(path.c_str()).value_or(path);
  const std::string unfinished = concat(target, ".", os::process_id(), ".part");
  const ScopeExit tidy([&] { os::discard_file(unfinished.c_str()); });
  DLGRAFT_TRY(write_archive(unfinished, contents));
  return os::rename_file(unfinished.c_str(), target.c_str(), true);
}

}  // namespace dlgraft::cli
