// The strategy that maps a prepared image's pages, and writes only the words in them that depend on this process.
#pragma once

#include "loader/elf/strategy.h"
#include "loader/prepared/image_file.h"
#include "loader/prepared/key.h"

namespace dlgraft::loader::prepared {

class Replay final : public Strategy {
 public:
  // Fails unless there is a sound image of that name.
  static Result<std::unique_ptr<Replay>> open(ElfLoad& load, const ImageName& name);
  Replay(ElfLoad& load, std::string_view path, ImageFile image)
      : Strategy(load), path_(path), image_(std::move(image)) {}

  const MemberView& root() const { return image_.members().front(); }

  std::string_view indexed_path(std::string_view name) override;
  Result<void> map(const link::Source& source, elf::Layout&& layout, MappedLibrary& mapped) override;
  void fetch_pages(MappedLibrary&, const link::Source&) override {}
  bool looks_up_symbols() const override { return false; }
  Result<void> begin_linking(link::Objects scope) override;
  Result<void> relocate(MappedLibrary& library, LiveBinder& binder, link::Fixups& fixups) override;

 private:
  // The one that the load is to map next, or null.
  const MemberView* next_member() const;
  Error start_again(CacheUse use, std::string_view reason);
  void copy_busy_pages() const;

  arena::String path_;
  ImageFile image_;
  std::optional<bool> is_ld_cache_same_;
  link::ObjectList providers_;
};

}  // namespace dlgraft::loader::prepared
