// The files that a load or a report can reach: those of the file system, and the entries of ZIP files, whose paths are
// ARCHIVE!/ENTRY. Errors give the cause; the caller names the file.
#pragma once

#include "base/lifetime.h"
#include "link/source.h"
#include "zip/unpack.h"

namespace dlgraft::link {

class Archive;

// An archive in the host's memory.
struct OfferedArchive {
  std::string path;  // where it appears, from the root
  Bytes bytes;
};

// Adds an archive to the list, replacing any earlier one at that path. A relative path starts at the root.
void offer_archive(std::vector<OfferedArchive>& archives, std::string_view path, Bytes bytes);

// Opens and lists files. It keeps each archive open once it has read it, so make one for each load or report.
class Files : Pinned {
 public:
  struct Rules {
    std::span<const OfferedArchive> offered = {};
    bool opens_files = true;  // otherwise only the offered archives exist, and no system call is made
    bool opens_archives = true;
    zip::Zlib zlib = {};
  };

  struct Facts {
    os::FileKind kind;
    FileStamp stamp;  // of a file
  };

  Files() = default;
  explicit Files(const Rules& rules) : rules_(rules) {}

  bool opens_files() const { return rules_.opens_files; }
  // Whether the path is an ordinary one of the file system, which cannot lead into an archive.
  bool is_plain(std::string_view path) const { return rules_.opens_files && path.find('!') == std::string_view::npos; }
  // Whether a call has failed for want of Rules::zlib.
  bool has_lacked_zlib() const;

  Result<Source> open(std::string_view path) { return is_plain(path) ? Source::open(path) : open_anywhere(path); }
  bool exists(const arena::String& path) {
    return is_plain(path) ? os::file_info(path.c_str()).has_value() : examine(path).has_value();
  }
  // Follows links. Nothing if the path leads nowhere.
  std::optional<Facts> examine(std::string_view path);
  // Sorted, without "." and "..".
  Result<std::vector<std::string>> list(std::string_view folder);
  // The end of `path` that lies inside an archive. Nothing if it leads into none.
  std::optional<std::string_view> part_in_archive(std::string_view path);
  bool is_in_archive(std::string_view path) { return part_in_archive(path).has_value(); }
  // The folder at the top of the bundle that has `path`. Empty if that is in no bundle.
  arena::String bundle_around(std::string_view path);

 private:
  struct Place {
    Archive* archive = nullptr;  // null for the file system
    std::string_view inner_path = {};
  };

  Result<Source> open_anywhere(std::string_view path);
  Result<Place> locate(std::string_view path);
  Result<Archive*> open_archive(std::string_view path, FunctionRef<Result<Source>()> open_whole);

  Rules rules_;
  arena::Vector<std::shared_ptr<Archive>> archives_;
};

}  // namespace dlgraft::link
