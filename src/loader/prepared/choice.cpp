#include "loader/prepared/choice.h"

#include "loader/elf/load.h"
#include "loader/own_code.h"
#include "loader/prepared/record.h"
#include "loader/prepared/replay.h"

namespace dlgraft::loader::prepared {
namespace {

// Opening a prepared image costs more than relocating a small library, and so would finding out in advance that a
// library is small and needs no other. So after this many small loads in a row, the next small file is assumed to be
// one too.
constexpr unsigned small_loads_that_tell = 8;
constexpr uint64_t largest_small_file = 128 << 10;

bool is_small_load(const Transaction& transaction) {
  constexpr size_t most_lookups = 100;
  constexpr size_t most_relative = 1000;
  if (transaction.added().size() != 1) return false;
  const elf::Dynamic& dynamic = transaction.added()[0]->as_elf()->image.dynamic();
  return dynamic.relative_count + dynamic.packed_relocations.size() <= most_relative &&
         dynamic.relocations.size() - dynamic.relative_count + dynamic.plt_relocations.size() <= most_lookups;
}

// Chooses between replaying a prepared image and recording one. If it does neither, it acts as the plain strategy.
class Choice final : public Strategy {
 public:
  using Strategy::Strategy;

  // Most names in ld.so.cache stand for a file beside libc. If that file has an image, the image knows what
  // ld.so.cache would say, and so spares opening it.
  std::string_view indexed_path(std::string_view name) override {
    const HostLibrary* libc = known_host().find_by_name(platform::native_profile().libc);
    if (transaction().added().empty() && may_read() && libc != nullptr && !is_among_small_plugins() &&
        may_use_images()) {
      auto guess =
          Replay::open(load_, ImageName::of(transaction(), arena::join_path(directory_of(libc->path()), name)));
      replay_ = guess ? std::move(*guess) : nullptr;
      if (replay_) return replay_->indexed_path(name);
    }
    return Strategy::indexed_path(name);
  }

  Strategy& for_root(const link::Source& root) override {
    if (replay_ && replay_->root().path == root.name() && replay_->root().member->file == root.stamp()) return *replay_;
    replay_.reset();
    if (is_among_small_plugins() && root.size() <= largest_small_file) {
      trace(Topic::libs, "libs: ", Untrusted{root.name()}, " is too small for a prepared image to pay");
      takes_root_for_small_ = true;
      return *this;
    }
    if (!can_have_image(root) || !may_use_images()) return *this;

    const ImageName name = ImageName::of(transaction(), os::absolute_path(root.name()));
    if (may_read()) {
      auto opened = Replay::open(load_, name);
      if (opened && (*opened)->root().member->file == root.stamp()) return *(replay_ = std::move(*opened));
      trace(Topic::libs, "libs: ", Untrusted{name.path},
            " is not used: ", opened ? std::string_view("the library has changed") : opened.error().message);
    }
    return *(recording_ = make_recording(load_, name));
  }

  // A small plugin that brings in another library may gain after all.
  Result<void> map(const link::Source& source, elf::Layout&& layout, MappedLibrary& mapped) override {
    if (!takes_root_for_small_ || transaction().added().empty())
      return Strategy::map(source, std::move(layout), mapped);
    transaction().policy().small_loads = {};
    return transaction().restart({transaction().cache_use()});
  }

  void note_linked() override {
    Policy::SmallLoads& small = transaction().policy().small_loads;
    const auto& file = transaction().added()[0]->file();
    if (!file || std::exchange(small.last_file, file->key.file) == file->key.file) return;
    small.in_a_row = is_small_load(transaction()) ? small.in_a_row + 1 : 0;
  }

 private:
  bool is_among_small_plugins() const { return transaction().policy().small_loads.in_a_row >= small_loads_that_tell; }
  Transaction& transaction() const { return load_.transaction(); }
  bool may_read() const { return transaction().cache_use() == CacheUse::read_and_write; }

  bool may_use_images() const {
    return !transaction().request().only_if_loaded && may_use_folder(transaction().policy().cache_dir);
  }

  bool takes_root_for_small_ = false;
  std::unique_ptr<Replay> replay_;
  std::unique_ptr<Strategy> recording_;
};

}  // namespace

std::unique_ptr<Strategy> make_strategy(ElfLoad& load) {
  prefetch_code_of_a_replay();
  return std::make_unique<Choice>(load);
}

}  // namespace dlgraft::loader::prepared
