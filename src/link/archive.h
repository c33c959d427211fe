// An open ZIP file, as a tree of files. Errors give the cause; the caller names the file.
#pragma once

#include "base/lifetime.h"
#include "link/source.h"
#include "zip/unpack.h"

namespace dlgraft::link {

class Archive : Pinned, public std::enable_shared_from_this<Archive> {
 public:
  // What a path leads to, once its links have been followed.
  struct Node {
    arena::String path;
    const zip::Entry* file;  // null for a folder
  };

  // `zlib` may be empty, and a deflated entry then cannot be opened.
  static Result<std::shared_ptr<Archive>> read(Source whole, const zip::Zlib& zlib);
  Archive(Source whole, zip::Directory directory, const zip::Zlib& zlib)
      : whole_(std::move(whole)), directory_(std::move(directory)), zlib_(zlib) {}

  const Source& whole() const { return whole_; }
  bool is_bundle() const { return directory_.is_bundle(); }
  // Whether a call has failed for want of zlib.
  bool has_lacked_zlib() const { return has_lacked_zlib_; }

  // FILE_NOT_FOUND if there is nothing there, or if the path leads out of the archive.
  Result<Node> find(std::string_view path);
  // The source keeps the archive open. Only the first bytes are unpacked until more are read.
  Result<Source> open(const zip::Entry& file, std::string_view name);
  // What that source's stamp() would be.
  Result<FileStamp> stamp_of(const zip::Entry& file) const;
  // Sorted.
  std::vector<std::string> names_in(std::string_view folder) const;

 private:
  Result<FileOffset> locate_data(const zip::Entry& entry) const;
  Result<arena::String> target_of(const zip::Entry& link);
  Error no_such_entry(std::string_view path) const;

  Source whole_;
  zip::Directory directory_;
  zip::Zlib zlib_;
  bool has_lacked_zlib_ = false;
};

}  // namespace dlgraft::link
