#include "loader/prepared/plan.h"

#include "loader/elf/host.h"
#include "loader/prepared/folder.h"
#include "loader/prepared/key.h"
#include "os/process.h"

namespace dlgraft::loader::prepared {
namespace {

std::string image_name(std::string_view root_path, uint64_t key) {
  constexpr size_t longest_stem = 100;
  return concat(file_name_of(root_path).substr(0, longest_stem), "-", Hex{key}, file_suffix);
}

bool may_use_images(const Transaction& transaction) {
  if (transaction.request().only_if_loaded || os::is_privileged()) return false;
  const std::string& folder = transaction.policy().cache_dir;
  if (check_folder(folder)) return true;
  trace(Topic::libs, "libs: no prepared image is used, as another user could write ", Untrusted{folder});
  return false;
}

}  // namespace

std::unique_ptr<Plan> Plan::begin(Transaction& transaction, const link::Source& root) {
  if (root.file() == nullptr || !may_use_images(transaction)) return nullptr;
  auto plan = std::make_unique<Plan>(transaction, os::absolute_path(root.name()));
  if (transaction.cache_use() == CacheUse::read_and_write) {
    const auto opened = plan->open_image();
    if (opened && plan->image_->members().front().member->file == root.stamp()) return plan;
    trace(Topic::libs, "libs: ", Untrusted{plan->path_},
          " is not used: ", opened ? std::string_view("the library has changed") : opened.error().message);
    plan->image_.reset();
  }
  plan->recording_ = std::make_unique<Recording>(plan->key_);
  return plan;
}

std::unique_ptr<Plan> Plan::guess(Transaction& transaction, std::string_view name) {
  const HostLibrary* libc = Host::known().find_by_name("libc.so.6");
  if (libc == nullptr || !may_use_images(transaction)) return nullptr;
  auto plan = std::make_unique<Plan>(transaction, join_path(directory_of(libc->path), name));
  return plan->open_image() ? std::move(plan) : nullptr;
}

Plan::Plan(Transaction& transaction, std::string_view root_path)
    : transaction_(transaction),
      key_(key_for(transaction.request(), root_path)),
      path_(join_path(transaction.policy().cache_dir, image_name(root_path, key_))) {}

Plan::~Plan() = default;

Result<void> Plan::open_image() {
  DLGRAFT_TRY_ASSIGN(ImageFile image, ImageFile::open(path_));
  if (image.header().key != key_) return bad_image("it was made for another load");
  image_ = std::move(image);
  return {};
}

bool Plan::has_root(const link::Source& source) const {
  if (!image_) return false;
  const MemberView& root = image_->members().front();
  return root.path == source.name() && root.member->file == source.stamp();
}

std::string_view Plan::ld_cache_answer(std::string_view name) {
  if (!image_) return {};
  // A name that is sought is about to be the next member.
  const size_t index = transaction_.fresh().size();
  const MemberView* next = index < image_->members().size() ? &image_->members()[index] : nullptr;
  if (next == nullptr || next->member->is_in_ld_cache == 0 || file_name_of(next->path) != name) return {};
  if (!is_ld_cache_same_) {
    const auto now = os::file_info(link::ld_cache_path);
    is_ld_cache_same_ = now && link::FileStamp::of(*now) == image_->header().ld_cache;
  }
  return *is_ld_cache_same_ ? next->path : "";
}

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
  if (member == nullptr || member->file != source.stamp() ||
      member->pages_size != ImageMapping::writable_size(layout)) {
    return start_again(CacheUse::write, "a dependency has changed");
  }
  auto mapping = ImageMapping::create(source, layout,
                                      {Address(member->address), &image_->file(), FileOffset(member->pages_offset)});
  // The image is sound, and will serve the next process.
  if (!mapping) return start_again(CacheUse::none, mapping.error().message);
  return mapping;
}

Bytes Plan::next_excerpt() const { return image_ ? image_->members()[transaction_.fresh().size()].excerpt : Bytes(); }

Result<void> Plan::check_scope(link::Objects scope) {
  providers_ = providers_for(scope);
  const auto digest = digest_of(providers_);
  if (image_ && (digest != image_->header().scope_digest || image_->members().size() != transaction_.fresh().size())) {
    return start_again(digest ? CacheUse::write : CacheUse::none, "the libraries in its scope have changed");
  }
  if (!digest || providers_.size() >= Binding::taken_over) recording_.reset();
  scope_digest_ = digest.value_or(0);
  return {};
}

void Plan::copy_busy_pages() const {
  const size_t page = os::page_size();
  size_t total = 0;
  const auto for_each_run = [&](const auto& visit) {
    for (size_t index = 0; index < image_->members().size(); ++index) {
      const MemberView& member = image_->members()[index];
      MappedLibrary& library = *MappedLibrary::from(transaction_.fresh()[index]);
      for (const PageRun& run : member.busy_pages) {
        FileOffset offset(member.member->pages_offset);
        for (const elf::Segment& segment : library.image.layout().segments()) {
          const os::MemoryRange pages = library.mapping().writable_pages(library.image.layout(), segment);
          const uint64_t start = library.entry().start + run.first * page - address_of(pages.data());
          if (fits(start, run.count * page, pages.size()))
            visit(pages.subspan(start, run.count * page), offset + start);
          offset = offset + pages.size();
        }
      }
    }
  };
  os::PageCopier& copier = transaction_.page_copier();
  for_each_run([&](os::MemoryRange run, FileOffset) { total += run.size(); });
  if (total == 0) return;
  copier.expect(total);
  for_each_run([&](os::MemoryRange run, FileOffset offset) { copier.add(run, image_->file(), offset, run.size()); });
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
  auto contents = recording_->contents(scope_digest_, transaction_.search());
  const auto stored =
      contents ? write_image(path_, *contents, transaction_.policy().cache_limit) : contents.take_error();
  if (stored) recording_->outwait_clock_tick();
  trace(Topic::libs, "libs: ", Untrusted{path_},
        stored ? " is written" : " is not written: ", stored ? std::string_view() : stored.error().message);
} catch (const std::bad_alloc&) {
  return;
}

}  // namespace dlgraft::loader::prepared
