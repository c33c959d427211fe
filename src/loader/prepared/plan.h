// One load's use of a prepared image: it replays one, or records one.
//
// Libraries are found in the usual way even when replaying, so a new file on the search path cannot go unseen. Each is
// mapped with its stored pages on the strength of its stamp; if a later one, or the scope as a whole, turns out to
// differ, the load starts again without the image. Nothing that goes wrong here fails a load.
#pragma once

#include "loader/elf/binder.h"
#include "loader/prepared/image_file.h"
#include "loader/prepared/record.h"

namespace dlgraft::loader::prepared {

class Plan : Pinned {
 public:
  // For the root of a load. Null where prepared images are off or cannot be trusted.
  static std::unique_ptr<Plan> begin(Transaction& transaction, const link::Source& root);
  // Before the search for a root has reached ld.so.cache: most names in that stand for a file beside libc. Null unless
  // that file has an image.
  static std::unique_ptr<Plan> guess(Transaction& transaction, std::string_view name);

  Plan(Transaction& transaction, std::string_view root_path);
  ~Plan();

  bool has_root(const link::Source& source) const;
  // As link::CacheAnswers.
  std::string_view ld_cache_answer(std::string_view name);

  // For each library that the load maps.
  Result<ImageMapping> map(const link::Source& source, const elf::Layout& layout);
  // For the one that map() has just mapped; empty unless replaying.
  Bytes next_excerpt() const;

  // Once all are mapped.
  Result<void> check_scope(link::Objects scope);
  bool is_replaying() const { return image_.has_value(); }
  void copy_busy_pages() const;
  // In place of relocating a library.
  Result<void> replay(MappedLibrary& library, Binder& binder, std::vector<link::Fixup>& fixups);
  // To watch a library being relocated. Null if nothing is being recorded.
  link::Observer* observer_for(MappedLibrary& library);
  // When every library is relocated, and none has had a Fixup written.
  void store() noexcept;

 private:
  Result<void> open_image();
  Error start_again(CacheUse use, std::string_view reason);
  size_t index_of(const MappedLibrary& library) const;

  Transaction& transaction_;
  uint64_t key_;
  std::string path_;
  std::optional<bool> is_ld_cache_same_;
  std::optional<ImageFile> image_;
  std::unique_ptr<Recording> recording_;
  std::vector<const link::Object*> providers_;
  uint64_t scope_digest_ = 0;
};

// Writes the words that depend on this process. Fails if the member does not fit the library.
Result<void> replay_member(const MemberView& member, link::Objects providers, MappedLibrary& library, Binder& binder,
                           std::vector<link::Fixup>& fixups);

}  // namespace dlgraft::loader::prepared
