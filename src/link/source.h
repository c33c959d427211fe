// Where an image's bytes come from: a file, a part of one, the caller's memory, or an archive in either.
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "os/file.h"

namespace dlgraft::link {

// What identifies a library whatever path leads to it: its file, and its offset in that file.
struct FileKey {
  os::FileId file;
  FileOffset offset;
  friend bool operator==(const FileKey&, const FileKey&) = default;
};

// Identifies one version of one file. It includes the ctime, which unlike the mtime cannot be set back.
struct FileStamp {
  static FileStamp of(const os::FileInfo& info, FileOffset offset = {}) {
    return {{info.id, offset}, info.size, info.modified_ns, info.changed_ns};
  }

  FileKey key;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;
  friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

class Source {
 public:
  // A file that lies inside another source, as an archive's entry does.
  class Part : public arena::Allocated {
   public:
    virtual ~Part() = default;

    virtual const Source& whole() const = 0;
    // Fills `front` with the first bytes.
    virtual Result<void> unpack(std::span<std::byte> front) const = 0;
    // All of it, unpacked once and checked for damage.
    virtual Result<Bytes> contents() = 0;
  };

  // Errors give the cause; the caller names the file.
  static Result<Source> open(std::string_view path);
  // The error for an errno of open(2), and glibc's phrase for it.
  [[gnu::cold]] static Error open_error(int error_number);
  [[gnu::cold]] static std::string cannot_open(int error_number);
  [[gnu::cold]] static Error folder_error();
  // A size of zero runs to the end of the file.
  static Result<Source> from_file(os::File file, std::string_view name, FileOffset start = {}, uint64_t size = 0);
  // The bytes are borrowed.
  static Source from_memory(Bytes bytes, std::string_view name);
  // With `is_in_place` the part is stored uncompressed, and is used where it lies in the whole, at the stamp's offset.
  static Result<Source> from_part(std::unique_ptr<Part> part, std::string_view name, const FileStamp& stamp,
                                  uint64_t size, bool is_in_place);

  // The path, or the name that was given in its place.
  const arena::String& name() const { return name_; }
  uint64_t size() const { return size_; }
  // The first bytes, which usually hold all the headers.
  Bytes head() const { return head_; }
  // Fails, saying that the image is truncated, unless it has all of these bytes.
  Result<void> read(FileOffset offset, std::span<std::byte> buffer) const;

  // Reads all of an archive's entry, and fails if it is damaged.
  Result<void> verify() const;

  bool is_in_archive() const { return part_ != nullptr; }
  // Whether it, or its archive, is in the caller's memory.
  bool is_from_memory() const { return !(part_ ? part_->whole() : *this).file_; }
  bool is_on_noexec_mount() const {
    return !is_from_memory() && (part_ ? part_->whole() : *this).file_.is_on_noexec_mount();
  }
  // Null where the bytes cannot be mapped: in memory, or packed.
  const os::File* file() const { return file_ ? &file_ : nullptr; }
  FileOffset start_in_file() const { return stamp_.key.offset; }
  // Nothing for an image in memory, which is a new library each time.
  std::optional<FileKey> key() const { return file_ || part_ ? std::optional(stamp_.key) : std::nullopt; }
  std::optional<FileStamp> stamp() const { return file_ || part_ ? std::optional(stamp_) : std::nullopt; }

 private:
  Source() = default;

  std::span<std::byte> make_room_for_head();
  Result<void> read_unpacked(FileOffset offset, std::span<std::byte> buffer) const;

  arena::String name_;
  os::File file_;
  std::unique_ptr<Part> part_;
  FileStamp stamp_;
  uint64_t size_ = 0;
  Bytes head_;  // all of an image in memory
  arena::Buffer head_buffer_;
};

}  // namespace dlgraft::link
