#include "link/archive.h"

#include <cerrno>

#include "os/memory.h"

namespace dlgraft::link {
namespace {

// Linux's limits for its own paths.
constexpr unsigned most_links = 40;
constexpr uint64_t longest_link = 4096;

auto reader_of(const Source& source) {
  return [&source](FileOffset offset, std::span<std::byte> buffer) { return source.read(offset, buffer); };
}

class ArchiveEntry final : public Source::Part {
 public:
  ArchiveEntry(std::shared_ptr<const Archive> archive, const zip::Entry& entry, FileOffset data, const zip::Zlib& zlib)
      : archive_(std::move(archive)), entry_(entry), data_(data), zlib_(zlib) {}

  const Source& whole() const override { return archive_->whole(); }

  Result<void> unpack(std::span<std::byte> front) const override {
    return zip::unpack(entry_, data_, reader_of(whole()), zlib_, front);
  }

  Result<Bytes> contents() override {
    if (entry_.size != 0 && contents_.size() == 0) {
      DLGRAFT_TRY_ASSIGN(os::Mapping pages, os::Mapping::anonymous(entry_.size, os::read_write));
      DLGRAFT_TRY(unpack(pages.range().first(entry_.size)));
      contents_ = std::move(pages);
    }
    return Bytes(contents_.data(), entry_.size);
  }

 private:
  std::shared_ptr<const Archive> archive_;
  const zip::Entry& entry_;
  FileOffset data_;
  zip::Zlib zlib_;
  os::Mapping contents_;
};

// A host may give its memory to another archive at the same address, so the CRC stands in for the time.
FileStamp stamp_at(const Source& whole, const zip::Entry& entry, FileOffset data) {
  const os::FileId memory{.device = UINT64_MAX, .inode = address_of(whole.head().data()).value};
  FileStamp stamp =
      whole.stamp().value_or(FileStamp{.key = {memory, {}}, .size = entry.size, .modified_ns = entry.crc});
  stamp.key.offset = data;
  return stamp;
}

}  // namespace

Result<std::shared_ptr<Archive>> Archive::read(Source whole, const zip::Zlib& zlib) {
  DLGRAFT_TRY_ASSIGN(zip::Directory directory, zip::Directory::read(reader_of(whole), whole.size()));
  return arena::make_shared<Archive>(std::move(whole), std::move(directory), zlib);
}

Result<Archive::Node> Archive::find(std::string_view path) {
  Node node{};
  unsigned links = 0;
  arena::String followed;
  for (std::string_view rest = path; !rest.empty();) {
    const std::string_view name = take_field(rest, path_separators);
    if (name.empty()) continue;
    if (node.file != nullptr || (name == ".." && node.path.empty())) return no_such_entry(path);
    if (name == "..") node.path.resize(std::max<size_t>(node.path.rfind('/') + 1, 1) - 1);
    if (name == "." || name == "..") continue;

    arena::String next = node.path.empty() ? arena::String(name) : arena::join_path(node.path, name);
    const zip::Entry* const entry = directory_.find(next);
    if (entry == nullptr && directory_.below(next).empty()) return no_such_entry(path);
    if (entry == nullptr || entry->kind != zip::Entry::Kind::link) {
      node = {std::move(next), entry != nullptr && entry->kind == zip::Entry::Kind::file ? entry : nullptr};
      continue;
    }
    if (++links > most_links) return zip::damaged("its symbolic links go round in a circle");
    DLGRAFT_TRY_ASSIGN(const arena::String target, target_of(*entry));
    if (target.starts_with('/')) return no_such_entry(path);
    rest = followed = arena::concat(target, "/", rest);
  }
  return node;
}

Result<arena::String> Archive::target_of(const zip::Entry& link) {
  if (link.size > longest_link) return zip::damaged("the symbolic link ", Untrusted{link.name}, " is too long");
  DLGRAFT_TRY_ASSIGN(const Source source, open(link, link.name));
  arena::String target(link.size, '\0');
  DLGRAFT_TRY(source.read({}, std::as_writable_bytes(std::span(target))));
  return target;
}

Error Archive::no_such_entry(std::string_view path) const {
  Error error = fail(DLGRAFT_ERROR_FILE_NOT_FOUND, "the archive has no such entry");
  const auto namesake = std::ranges::find(directory_.entries(), file_name_of(path),
                                          [](const zip::Entry& entry) { return file_name_of(entry.name); });
  if (const size_t mark = path.find("!/"); mark != std::string_view::npos && directory_.find(path.substr(0, mark))) {
    error.message += "; an archive inside an archive is not opened";
  } else if (namesake != directory_.entries().end()) {
    const bool dangles = namesake->kind == zip::Entry::Kind::link && namesake->name == path;
    append(error.message, dangles ? "; it has only a dangling symbolic link " : "; it has ", Untrusted{namesake->name});
  }
  error.system_error = ENOENT;
  return std::move(error).phrased(Source::cannot_open(ENOENT));
}

Result<FileOffset> Archive::locate_data(const zip::Entry& entry) const {
  return directory_.locate_data(entry, reader_of(whole_));
}

Result<Source> Archive::open(const zip::Entry& file, std::string_view name) {
  DLGRAFT_TRY_ASSIGN(const FileOffset data, locate_data(file));
  const bool is_stored = file.method == zip::Method::stored;
  if (!is_stored && !zlib_) {
    has_lacked_zlib_ = true;
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is deflated, which takes zlib");
  }
  return Source::from_part(std::make_unique<ArchiveEntry>(shared_from_this(), file, data, zlib_), name,
                           stamp_at(whole_, file, data), file.size, is_stored && data.value % os::page_size() == 0);
}

Result<FileStamp> Archive::stamp_of(const zip::Entry& file) const {
  DLGRAFT_TRY_ASSIGN(const FileOffset data, locate_data(file));
  return stamp_at(whole_, file, data);
}

std::vector<std::string> Archive::names_in(std::string_view folder) const {
  std::vector<std::string> names;
  for (const zip::Entry& entry : directory_.below(folder)) {
    std::string_view rest = entry.name.substr(folder.empty() ? 0 : folder.size() + 1);
    const std::string_view name = take_field(rest, "/");
    if (!name.empty() && name.find('\0') == std::string_view::npos) names.emplace_back(name);
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace dlgraft::link
