#include "loader/prepared/image_file.h"

#include "loader/trace.h"
#include "os/process.h"

namespace dlgraft::loader::prepared {

namespace {

Result<void> check_trust(const os::FileInfo& info) {
  constexpr uint32_t writable_by_group_or_others = 022;
  if ((info.permissions & writable_by_group_or_others) == 0 && (info.owner == 0 || info.owner == os::user_id()))
    return {};
  return fail(DLGRAFT_ERROR_PERMISSION_DENIED, "another user could write it");
}

}  // namespace

Result<void> check_folder(const std::string& folder) {
  const auto info = os::file_info(folder.c_str());
  return info ? check_trust(*info) : Result<void>();
}

bool may_use_folder(const std::string& folder) {
  if (os::is_privileged()) return false;
  if (check_folder(folder)) return true;
  trace(Topic::libs, "libs: no prepared image is used, as another user could write ", Untrusted{folder});
  return false;
}

bool can_have_image(const link::Source& library) {
  if (library.file() != nullptr) return true;
  trace(Topic::libs, "libs: ", Untrusted{library.name()},
        " gets no prepared image, as it cannot be mapped from a file");
  return false;
}

arena::String image_path(std::string_view folder, std::string_view library_path, uint64_t key) {
  constexpr size_t longest_stem = 100;
  const std::string_view stem = file_name_of(library_path).substr(0, longest_stem);
  return arena::join_path(folder, arena::concat(stem, "-", Hex{key}, file_suffix));
}

Result<Bytes> ImageFile::copy_start(size_t size) {
  copy_ = arena::Buffer(size);
  DLGRAFT_TRY_ASSIGN(const size_t count, file_.read_at({}, {copy_.data(), size}));
  return Bytes(copy_.data(), count);
}

Result<Bytes> ImageFile::fetch_metadata(Bytes start, size_t size) {
  if (size <= start.size()) return Bytes(start.data(), size);
  // Beyond this, the faults of fresh memory cost more than a mapping.
  constexpr size_t most_copied = 8 << 10;
  if (size <= most_copied) return copy_start(size);
  DLGRAFT_TRY_ASSIGN(mapping_, os::Mapping::of_file(file_, {}, size, os::read_only));
  return mapping_.bytes();
}

Result<ImageFile> ImageFile::open(const char* path) {
  ImageFile image;
  DLGRAFT_TRY_ASSIGN(image.file_, os::File::open(path));
  DLGRAFT_TRY_ASSIGN(const os::FileInfo info, image.file_.info());
  if (info.kind != os::FileKind::regular) return bad_image("it is no regular file");
  DLGRAFT_TRY(check_trust(info));
  constexpr size_t metadata_of_a_small_library = 1024;
  DLGRAFT_TRY_ASSIGN(const Bytes start, image.copy_start(metadata_of_a_small_library));
  DLGRAFT_TRY_ASSIGN(const Header header, read_header(start, info.size));
  if (info.modified_ns / 1'000'000'000 != header.modified_seconds)
    return bad_image("it has been changed since it was written");
  DLGRAFT_TRY_ASSIGN(const Bytes metadata, image.fetch_metadata(start, header.metadata_size));
  DLGRAFT_TRY_ASSIGN(image.metadata_, read_metadata(metadata, info.size));
  return image;
}

}  // namespace dlgraft::loader::prepared
