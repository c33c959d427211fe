#include "loader/prepared/plan.h"

#include "loader/prepared/folder.h"
#include "loader/prepared/key.h"
#include "os/process.h"

namespace dlgraft::loader::prepared {
namespace {

std::string image_name(std::string_view root_path, uint64_t key) {
  constexpr size_t longest_stem = 100;
  return concat(file_name_of(root_path).substr(0, longest_stem), "-", Hex{key}, file_suffix);
}

bool is_source_of(const Member& member, const link::Source& source) {
  return source.file() != nullptr && member.file == stamp_of(source.file_info(), source.start_in_file());
}

}  // namespace

std::unique_ptr<Plan> Plan::begin(Transaction& transaction, const link::Source& root) {
  const std::string& folder = transaction.policy().cache_dir;
  if (root.file() == nullptr || transaction.request().only_if_loaded || os::is_privileged()) {
    return nullptr;
  }
  if (!check_folder(folder)) {
    trace(Topic::libs, "libs: no prepared image is used, as another user could write ", Untrusted{folder});
    return nullptr;
  }
  const uint64_t key = key_for(transaction.request(), os::absolute_path(root.name()));
  auto plan = std::make_unique<Plan>(transaction, join_path(folder, image_name(root.name(), key)));
  if (transaction.cache_use() == CacheUse::read_and_write) {
    auto image = ImageFile::open(plan->path_);
    if (image && image->header().key == key && is_source_of(*image->members().front().member, root)) {
      plan->image_ = std::move(*image);
      return plan;
    }
    trace(Topic::libs, "libs: ", Untrusted{plan->path_},
          " is not used: ", image ? std::string_view("the library has changed") : image.error().message);
  }
  plan->recording_ = std::make_unique<Recording>(key);
  return plan;
}

Plan::Plan(Transaction& transaction, std::string path) : transaction_(transaction), path_(std::move(path)) {}

Plan::~Plan() = default;

Error Plan::start_again(CacheUse use, std::string_view reason) {
  trace(Topic::libs, "libs: ", Untrusted{path_}, " is not used: ", reason);
  return transaction_.restart_with(use);
}

size_t Plan::index_of(const MappedLibrary& library) const {
  const std::vector<Library*>& fresh = transaction_.fresh();
  return static_cast<size_t>(std::ranges::find(fresh, &library) - fresh.begin());
}

Result<ImageMapping> Plan::map(const link::Source& source, const elf::Layout& layout) {
  if (!image_) {
    if (recording_) {
      auto mapping = ImageMapping::create(source, layout, {.address = recording_->next_address(layout)});
      if (mapping) return mapping;
    }
    return ImageMapping::create(source, layout);
  }
  const size_t index = transaction_.fresh().size();
  const Member* member = index < image_->members().size() ? image_->members()[index].member : nullptr;
  if (member == nullptr || !is_source_of(*member, source) ||
      member->pages_size != ImageMapping::writable_size(layout)) {
    return start_again(CacheUse::write, "a dependency has changed");
  }
  auto mapping = ImageMapping::create(source, layout,
                                      {Address(member->address), &image_->file(), FileOffset(member->pages_offset)});
  // The image is sound, and will serve the next process.
  if (!mapping) return start_again(CacheUse::none, mapping.error().message);
  return mapping;
}

Result<void> Plan::check_scope(link::Objects scope) {
  providers_ = providers_for(scope);
  const auto digest = digest_of(providers_);
  if (image_ && (digest != image_->header().scope_digest || image_->members().size() != transaction_.fresh().size())) {
    return start_again(digest ? CacheUse::write : CacheUse::none, "the libraries in its scope have changed");
  }
  if (!digest || providers_.size() >= Binding::bind_again) recording_.reset();
  scope_digest_ = digest.value_or(0);
  return {};
}

Result<void> Plan::replay(MappedLibrary& library, Binder& binder, std::vector<link::Fixup>& fixups) {
  const auto replayed = replay_member(image_->members()[index_of(library)], providers_, library, binder, fixups);
  if (!replayed) return start_again(CacheUse::write, replayed.error().message);
  library.note_prepared();
  trace(Topic::libs, "libs: ", Untrusted{library.path}, " has its relocated pages from ", Untrusted{path_});
  return {};
}

link::Observer* Plan::observer_for(MappedLibrary& library) {
  return recording_ ? &recording_->add_member(library, providers_) : nullptr;
}

[[gnu::cold]] void Plan::store() noexcept try {
  if (!recording_) return;
  auto contents = recording_->contents(scope_digest_);
  const auto stored =
      contents ? write_image(path_, *contents, transaction_.policy().cache_limit) : contents.take_error();
  if (stored) recording_->outwait_clock_tick();
  trace(Topic::libs, "libs: ", Untrusted{path_},
        stored ? " is written" : " is not written: ", stored ? std::string_view() : stored.error().message);
} catch (const std::bad_alloc&) {
  return;
}

}  // namespace dlgraft::loader::prepared
