#include "loader/prepared/folder.h"
#include "link/files.h"

#include <algorithm>
#include <cerrno>

#include "base/digest.h"
#include "base/lifetime.h"
#include "loader/prepared/image_file.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/file_system.h"
#include "os/memory.h"
#include "os/private_files.h"
#include "os/process.h"

namespace dlgraft::loader::prepared {
namespace {

constexpr std::string_view unfinished_suffix = ".prepared-unfinished";
// The age at which the writer of an unfinished image is taken to have been killed.
constexpr int64_t longest_write_ns = int64_t{600} * 1'000'000'000;

struct Entry {
  std::string path;
  os::FileInfo info;
  bool is_unfinished;
};

Result<std::vector<Entry>> entries_of(const std::string& folder) {
  auto names = os::list_directory(folder.c_str());
  std::vector<Entry> entries;
  if (!names) {
    if (names.error().system_error == ENOENT) return entries;
    return names.take_error().about(folder);
  }
  for (const std::string& name : *names) {
    if (!name.ends_with(file_suffix) && !name.ends_with(unfinished_suffix)) continue;
    std::string path = join_path(folder, name);
    const auto info = os::file_info(path.c_str());
    if (info) entries.push_back({std::move(path), *info, name.ends_with(unfinished_suffix)});
  }
  return entries;
}

// `path` is about to be replaced by `size` bytes. Other writers may have been at work, so this is done afterwards too.
Result<void> make_room(const std::string& path, uint64_t size, uint64_t limit) {
  DLGRAFT_TRY_ASSIGN(std::vector<Entry> entries, entries_of(std::string(directory_of(path))));
  std::erase_if(entries, [&](const Entry& entry) { return file_name_of(entry.path) == file_name_of(path); });
  std::ranges::sort(entries, {}, [](const Entry& entry) { return entry.info.changed_ns; });
  for (const Entry& entry : entries) size += entry.info.size;
  for (const Entry& entry : entries) {
    const bool is_abandoned = entry.is_unfinished && os::realtime_ns() - entry.info.changed_ns > longest_write_ns;
    if ((size > limit || is_abandoned) && os::remove_file(entry.path.c_str())) size -= entry.info.size;
  }
  return {};
}

Result<void> verify(const ImageFile& image) {
  DLGRAFT_TRY_ASSIGN(const os::Mapping whole,
                     os::Mapping::of_file(image.file(), {}, image.header().file_size, os::read_only));
  Digest digest;
  for (const uint64_t word : whole.bytes().from(image.members().front().member->pages_offset).as_array<uint64_t>()) {
    digest.add(word);
  }
  if (digest.value() != image.header().pages_checksum) return bad_image("its pages are damaged");
  return {};
}

// The path of a library that has changed since the image was made. Empty if none has.
std::string_view changed_library(const ImageFile& image) {
  link::Files files;
  for (const MemberView& view : image.members()) {
    auto now = files.examine(view.path);
    // A load from a descriptor may have started anywhere in the file.
    if (now) now->stamp.key.offset = view.member->file.key.offset;
    if (!now || now->stamp != view.member->file) return view.path;
  }
  return {};
}

dlgraft_prepared_state state_for(const Error& error) {
  if (error.code == DLGRAFT_ERROR_UNSUPPORTED) return DLGRAFT_PREPARED_OTHER_VERSION;
  return error.code == DLGRAFT_ERROR_PERMISSION_DENIED ? DLGRAFT_PREPARED_UNTRUSTED : DLGRAFT_PREPARED_DAMAGED;
}

}  // namespace

Result<void> write_image(const std::string& path, ImageContents& contents, uint64_t folder_limit) {
  const uint64_t size = contents.file_size();
  if (size > std::min(folder_limit, os::largest_writable_file())) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "its ", size, " bytes are beyond the limit");
  }
  const std::string folder(directory_of(path));
  DLGRAFT_TRY(os::make_private_directories(folder));
  DLGRAFT_TRY(check_folder(folder));
  if (contents.has_code) {
    DLGRAFT_TRY_ASSIGN(const os::File opened, os::File::open(folder.c_str()));
    if (opened.is_on_noexec_mount()) return os::noexec_mount_error().about(folder);
  }
  DLGRAFT_TRY(make_room(path, size, folder_limit));
  const std::string unfinished = concat(path, ".", os::process_id(), ".", os::monotonic_ns(), unfinished_suffix);
  DLGRAFT_TRY_ASSIGN(const os::File file, os::create_private_file(unfinished.c_str()));
  ScopeExit remove([&] { os::discard_file(unfinished.c_str()); });
  contents.finish();
  DLGRAFT_TRY(file.write_all(std::as_bytes(std::span(contents.metadata))));
  for (const Bytes pages : contents.pages) DLGRAFT_TRY(file.write_all({pages.data(), pages.size()}));
  DLGRAFT_TRY(os::set_file_times(unfinished.c_str(), std::nullopt, os::Timestamp{contents.header.modified_seconds, 0}));
  // Without a flush, a power cut could leave a file of the right size with nothing in it.
  DLGRAFT_TRY(os::write_to_disk(file));
  DLGRAFT_TRY(os::rename_file(unfinished.c_str(), path.c_str(), true));
  remove.dismiss();
  return make_room(path, size, folder_limit);
}

Result<void> list_images(const std::string& folder, bool verifies,
                         FunctionRef<bool(const dlgraft_prepared_image&)> visit) {
  DLGRAFT_TRY_ASSIGN(const std::vector<Entry> entries, entries_of(folder));
  const Result<void> folder_trust = about(folder, check_folder(folder));
  for (const Entry& entry : entries) {
    dlgraft_prepared_image facts{.path = entry.path.c_str(),
                                 .library = "",
                                 .library_count = 0,
                                 .size = entry.info.size,
                                 .address = 0,
                                 .state = DLGRAFT_PREPARED_USABLE,
                                 .problem = ""};
    std::string library;
    std::string problem;
    const auto image = ImageFile::open(entry.path.c_str());
    Result<void> soundness = folder_trust;
    if (!image) {
      soundness = image.error();
    } else {
      library = image->members().front().path;
      facts.library_count = image->members().size();
      facts.address = image->members().front().member->address;
      if (soundness && verifies) soundness = verify(*image);
    }
    if (entry.is_unfinished) {
      facts.state = DLGRAFT_PREPARED_UNFINISHED;
      problem = "it is being written, or its writer was killed";
    } else if (!soundness) {
      facts.state = state_for(soundness.error());
      problem = soundness.error().message;
    } else if (const std::string_view changed = changed_library(*image); !changed.empty()) {
      facts.state = DLGRAFT_PREPARED_STALE;
      problem = concat(Untrusted{changed}, " has changed");
    }
    facts.library = library.c_str();
    facts.problem = problem.c_str();
    if (!visit(facts)) break;
  }
  return {};
}

Result<void> clear_images(const std::string& folder) {
  DLGRAFT_TRY_ASSIGN(const std::vector<Entry> entries, entries_of(folder));
  for (const Entry& entry : entries) {
    auto removed = os::remove_file(entry.path.c_str());
    if (!removed && removed.error().system_error != ENOENT) return removed.take_error().about(entry.path);
  }
  return {};
}

}  // namespace dlgraft::loader::prepared
