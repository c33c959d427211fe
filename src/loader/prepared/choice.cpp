#include "loader/prepared/choice.h"

#include "loader/elf/load.h"
#include "loader/prepared/record.h"
#include "loader/prepared/replay.h"

namespace dlgraft::loader::prepared {
namespace {

// Where it chooses neither, it is the plain strategy.
class Choice final : public Strategy {
 public:
  using Strategy::Strategy;

  // Most names in ld.so.cache stand for a file beside libc. If that file has an image, the image knows what
  // ld.so.cache would say, and so spares opening it.
  std::string_view indexed_path(std::string_view name) override {
    const HostLibrary* libc = known_host().find_by_name(platform::native_profile().libc);
    if (transaction().added().empty() && may_read() && libc != nullptr && may_use_images()) {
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
    if (root.file() == nullptr || !may_use_images()) return *this;

    const ImageName name = ImageName::of(transaction(), os::absolute_path(root.name()));
    if (may_read()) {
      auto opened = Replay::open(load_, name);
      if (opened && (*opened)->root().member->file == root.stamp()) return *(replay_ = std::move(*opened));
      trace(Topic::libs, "libs: ", Untrusted{name.path},
            " is not used: ", opened ? std::string_view("the library has changed") : opened.error().message);
    }
    return *(recording_ = make_recording(load_, name));
  }

 private:
  Transaction& transaction() const { return load_.transaction(); }
  bool may_read() const { return transaction().cache_use() == CacheUse::read_and_write; }

  bool may_use_images() const {
    return !transaction().request().only_if_loaded && may_use_folder(transaction().policy().cache_dir);
  }

  std::unique_ptr<Replay> replay_;
  std::unique_ptr<Strategy> recording_;
};

}  // namespace

std::unique_ptr<Strategy> make_strategy(ElfLoad& load) { return std::make_unique<Choice>(load); }

}  // namespace dlgraft::loader::prepared
