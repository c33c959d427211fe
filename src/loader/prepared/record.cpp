#include "loader/prepared/record.h"

#include "link/identify.h"
#include "link/interposers.h"
#include "loader/elf/load.h"
#include "loader/prepared/excerpt.h"
#include "loader/prepared/folder.h"
#include "os/process.h"

namespace dlgraft::loader::prepared {
namespace {

using arch::RelocationKind;

Error cannot_prepare(const MappedLibrary& library, std::string_view reason) {
  return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{library.path()}, " ", reason);
}

// Copying a few pages that need no copy costs less than the faults of those around them.
std::vector<PageRun> busy_runs(std::vector<uint32_t> written_pages) {
  constexpr uint32_t widest_gap = 2;
  constexpr uint32_t shortest_run = 16;
  std::ranges::sort(written_pages);
  std::vector<PageRun> runs;
  for (const uint32_t page : written_pages) {
    if (runs.empty() || page - runs.back().first > runs.back().count + widest_gap) runs.push_back({page, 0});
    runs.back().count = page - runs.back().first + 1;
  }
  std::erase_if(runs, [&](const PageRun& run) { return run.count < shortest_run; });
  return runs;
}

class MemberRecorder final : public link::Observer {
 public:
  MemberRecorder(MappedLibrary& watched, link::Objects providers)
      : library(watched), providers_(providers), tables_(watched.image.writable_tables()) {}

  void observe(const link::Step& step) override {
    const link::Relocation& relocation = step.relocation;
    const RelocationKind kind = relocation.type->kind;
    if (kind == RelocationKind::none) return;
    is_storable_ &= is_in_ordinary_data(relocation);
    if (kind == RelocationKind::relative) return;
    const link::Definition definition = step.binding.definition;
    const elf::Symbol* own = library.image.symbols().at(relocation.symbol);
    // What a PLT slot gets for an absent function depends on RTLD_LAZY.
    const bool is_absent = step.binding.kind == link::Binding::Kind::absent && kind != RelocationKind::jump_slot &&
                           !library.image.symbols().name_of(*own).starts_with("dlgraft_");
    const bool is_from_table =
        (definition || is_absent) &&
        !(library.policy()->imports.resolver.function != nullptr && own && !elf::is_defined(*own)) &&
        !(definition && elf::binding_of(*definition.symbol) == elf::stb_gnu_unique &&
          !definition.object->module.is_host());
    const bool is_from_group = definition && !ElfLibrary::of(*definition.object).is_linked();
    if (is_from_table && step.value && (is_absent || is_from_group)) return;

    Binding binding{static_cast<uint32_t>(relocation.symbol), 0, 0, relocation.type->number, Binding::bind_again};
    if (is_from_table && definition && !is_from_group) {
      binding.provider = index_of(definition.object);
      binding.provider_symbol = static_cast<uint32_t>(definition.object->image.symbols().index_of(*definition.symbol));
    } else if (const auto interposer = interposer_in(step)) {
      binding.provider = Binding::interposed;
      binding.provider_symbol = static_cast<uint32_t>(*interposer);
    }
    if (bindings_.empty() || bindings_.back().symbol != binding.symbol ||
        bindings_.back().relocation_type != binding.relocation_type || kind == RelocationKind::irelative) {
      bindings_.push_back(binding);
    }
    ++bindings_.back().place_count;
    const uint64_t offset = relocation.place - library.image.layout().start();
    is_storable_ &= std::in_range<uint32_t>(offset) && std::in_range<int32_t>(relocation.addend);
    places_.push_back({static_cast<uint32_t>(offset), static_cast<int32_t>(relocation.addend)});
    // A word that is bound again to the group's own definition is left as it is.
    if (!is_from_group || !step.value) {
      written_pages_.push_back(
          static_cast<uint32_t>((library.bias + relocation.place - library.start()) / os::page_size()));
    }
  }

  Result<Member> describe(ImageContents& contents, std::string_view excerpt, link::LdCacheFile& ld_cache) const {
    const auto is_code_and_data = [](const elf::Segment& segment) {
      return segment.is_writable() && segment.flags != (elf::pf_r | elf::pf_w);
    };
    if (!library.file() || !library.mapping().is_file_backed()) return cannot_prepare(library, "is copied, not mapped");
    if (!is_storable_ || library.image.dynamic().has_text_relocations() ||
        std::ranges::any_of(library.image.layout().segments(), is_code_and_data)) {
      return cannot_prepare(library, "has relocations outside its ordinary data");
    }
    const link::FileStamp& file = *library.file();
    if (const auto settled = check_stamp_is_settled(file); !settled) {
      return cannot_prepare(library, settled.error().message);
    }
    std::vector<uint16_t> uses;
    for (Library* used : library.uses()) {
      const uint16_t index = index_of(ElfLibrary::from(used));
      if (index != Binding::bind_again) uses.push_back(index);
    }
    const arena::String path = os::absolute_path(library.path());
    return Member{.file = file,
                  .address = library.start().value,
                  .pages_offset = 0,
                  .pages_size = ImageMapping::writable_size(library.image.layout()),
                  .path = contents.append<char>(path),
                  .excerpt = contents.append<char>(excerpt),
                  .bindings = contents.append<Binding>(bindings_),
                  .places = contents.append<Place>(places_),
                  .uses = contents.append<uint16_t>(uses),
                  .busy_pages = contents.append<PageRun>(busy_runs(written_pages_)),
                  .is_in_ld_cache = ld_cache.path_of(file_name_of(path)) == path};
  }

  MappedLibrary& library;

 private:
  // A replay reads the tables from the stored pages, so they must be there as they are in the file.
  bool is_in_ordinary_data(const link::Relocation& relocation) const {
    const Bytes place = library.image.bytes_from(relocation.place);
    const size_t width = relocation.type->width;
    return place.size() >= width && std::ranges::none_of(tables_, [&](Bytes table) {
             return place.data() < table.data() + table.size() && table.data() < place.data() + width;
           });
  }

  // The interposer that a step's symbol is bound to, unless an option has a say in that.
  std::optional<link::Interposer> interposer_in(const link::Step& step) const {
    if (step.binding.definition || step.binding.kind != link::Binding::Kind::address ||
        step.relocation.symbol == elf::SymbolIndex::none || library.policy()->imports.is_in_force())
      return std::nullopt;
    const elf::SymbolTable& symbols = library.image.symbols();
    return link::find_interposer(elf::SymbolQuery(symbols.name_of(*symbols.at(step.relocation.symbol))));
  }

  uint16_t index_of(const link::Object* provider) const {
    const auto found = std::ranges::find(providers_, provider);
    return found != providers_.end() ? static_cast<uint16_t>(found - providers_.begin()) : Binding::bind_again;
  }

  link::Objects providers_;
  arena::Vector<Bytes> tables_;
  std::vector<Binding> bindings_;
  std::vector<Place> places_;
  std::vector<uint32_t> written_pages_;
  bool is_storable_ = true;
};

class Recording final : public Strategy {
 public:
  Recording(ElfLoad& load, ImageName name) : Strategy(load), name_(std::move(name)) {}

  Result<void> map(const link::Source& source, elf::Layout&& layout, MappedLibrary& mapped) override {
    auto mapping = ImageMapping::create(source, layout, {.address = next_address(layout)});
    if (!mapping) mapping = ImageMapping::create(source, layout);
    DLGRAFT_TRY_ASSIGN(mapped.mapping(), std::move(mapping));
    excerpts_.resize(load_.transaction().added().size() + 1);
    DLGRAFT_TRY(link::read_elf_image(mapped.image, std::move(layout), mapped.mapping().first_segment(),
                                     ExcerptWriter(excerpts_.back())));
    return mapped.mapping().map_code(source, mapped.image);
  }

  Result<void> begin_linking(link::Objects scope) override {
    providers_ = providers_for(scope);
    if (providers_.size() < Binding::interposed) scope_digest_ = digest_of(providers_);
    return {};
  }

  Result<void> relocate(MappedLibrary& library, LiveBinder& binder, link::Fixups& fixups) override {
    if (scope_digest_) members_.push_back(std::make_unique<MemberRecorder>(library, providers_));
    return run_engine(library, binder, fixups, scope_digest_ ? members_.back().get() : nullptr);
  }

  void commit() noexcept override try {
    if (!scope_digest_) return;
    auto image = contents();
    const uint64_t limit = load_.transaction().policy().cache_limit;
    const auto stored = image ? write_image(std::string(name_.path), *image, limit) : image.take_error();
    const auto time_of_change = [](const Member& member) { return member.file.changed_ns; };
    if (stored) ElfBackend::get().last_prepared = {os::process_id(), name_.key, first_address_, next_address_};
    if (stored) outwait_clock_tick(std::ranges::max(image->members, {}, time_of_change).file);
    trace(Topic::libs, "libs: ", Untrusted{name_.path},
          stored ? " is written" : " is not written: ", stored ? std::string_view() : stored.error().message);
  } catch (const std::bad_alloc&) {
    return;
  }

 private:
  // A group goes to an address drawn at random, far from where the system puts mappings, so that it is free next time.
  // A process's further groups follow it, and so share its page tables. A forked child's would collide with those.
  Address next_address(const elf::Layout& layout);
  // Fails for a group that cannot be prepared.
  Result<ImageContents> contents();

  ImageName name_;
  Address first_address_;
  Address next_address_;
  std::vector<std::string> excerpts_;
  link::ObjectList providers_;
  std::optional<uint64_t> scope_digest_;  // nothing if no image can be valid for this scope
  std::vector<std::unique_ptr<MemberRecorder>> members_;
};

Address Recording::next_address(const elf::Layout& layout) {
  constexpr uint64_t most_draws = 16;
  const size_t page = os::page_size();
  // A large file keeps its place in a huge page, as where the kernel chooses, so that it can be mapped by those.
  const uint64_t unit = layout.end() - layout.start() >= os::huge_page_size ? os::huge_page_size : page;
  const uint64_t alignment = arch::bias_alignment(layout.alignment(), unit);
  const LinkAddress start = align_down(layout.start(), page);
  const auto placed_from = [&](Address free) { return align_up(free, alignment) + start.value % alignment; };
  // Other instances of the group may lie at the first few.
  for (uint64_t draw = 0; next_address_ == Address() && draw < most_draws; ++draw) {
    const auto& last = ElfBackend::get().last_prepared;
    const Address beside_last = last.key == name_.key ? last.start : last.end;  // an image may be written again
    const Address drawn = draw == 0 && last.process == os::process_id() ? beside_last : random_address(name_.key, draw);
    if (library_at(placed_from(drawn)) == nullptr) first_address_ = next_address_ = drawn;
  }
  if (next_address_ == Address()) return {};
  const Address address = placed_from(next_address_);
  next_address_ = address + (align_up(layout.end(), page) - start);
  return address;
}

Result<ImageContents> Recording::contents() {
  link::LdCacheFile& ld_cache = load_.search().ld_cache();
  std::ranges::sort(members_, {}, [](const auto& member) { return member->library.load_order(); });
  ImageContents contents(members_.size());
  contents.zeros.resize(os::page_size() / sizeof(uint64_t));
  for (const auto& recorder : members_) {
    DLGRAFT_TRY_ASSIGN(
        contents.members.emplace_back(),
        recorder->describe(contents, excerpts_[index_in(load_.transaction(), recorder->library)], ld_cache));
    if (contents.metadata.size() > max_metadata_size) return cannot_prepare(recorder->library, "has too many imports");
    const MappedLibrary& library = recorder->library;
    for (const elf::Segment& segment : library.image.layout().segments()) {
      const os::MemoryRange pages = recorder->library.mapping().writable_pages(library.image.layout(), segment);
      if (pages.empty()) continue;
      // The rest of the last page is not the segment's, and may lie beyond the end of its file.
      const size_t used = align_up(library.bias + segment.file_end(), sizeof(uint64_t)) - address_of(pages.data());
      contents.pages.emplace_back(pages.data(), used);
      contents.pages.emplace_back(contents.zeros.data(), pages.size() - used);
    }
  }
  contents.header.key = name_.key;
  contents.header.scope_digest = *scope_digest_;
  if (ld_cache.contents()) contents.header.ld_cache = ld_cache.contents()->stamp;
  return contents;
}

}  // namespace

std::unique_ptr<Strategy> make_recording(ElfLoad& load, ImageName name) {
  return std::make_unique<Recording>(load, std::move(name));
}

}  // namespace dlgraft::loader::prepared
