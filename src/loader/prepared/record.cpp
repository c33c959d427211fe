#include "loader/prepared/record.h"

#include "base/digest.h"
#include "loader/elf/mapped_library.h"
#include "loader/elf/takeovers.h"
#include "os/clock.h"
#include "os/system.h"

namespace dlgraft::loader::prepared {
namespace {

using arch::RelocationKind;

constexpr int64_t second_ns = 1'000'000'000;
constexpr int64_t kernel_tick_ns = 12'000'000;
constexpr int64_t coarsest_file_time_ns = 2 * second_ns;

Error cannot_prepare(const MappedLibrary& library, std::string_view reason) {
  return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{library.path}, " ", reason);
}

// In the second quarter of the address space, whatever its size. It is random for each process, but within one the same
// draw gives the same address: runtime::image_at() keeps a little memory for each address that it has known, and a
// group whose image cannot be stored is recorded at every load.
Address random_address(uint64_t key, uint64_t draw) {
  static constinit uint64_t secret = 0;
  if (secret == 0 && !os::random_bytes(std::as_writable_bytes(std::span(&secret, 1)))) return {};
  const uint64_t quarter = std::bit_floor(address_of(&key).value) / 2;
  return Address(quarter + Digest().add(secret).add(key).add(draw).add(secret).value() % quarter);
}

template <typename T>
Extent append_items(std::string& metadata, std::span<const T> items) {
  metadata.resize(align_up(metadata.size(), alignof(T)));
  const Extent extent{static_cast<uint32_t>(metadata.size()), static_cast<uint32_t>(items.size())};
  metadata += Bytes(items.data(), items.size_bytes()).as_text();
  return extent;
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

}  // namespace

class Recording::MemberRecorder final : public link::Observer {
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
    const bool is_absent = step.binding.kind == link::Binding::Kind::absent &&
                           !library.image.symbols().name_of(*own).starts_with("dlgraft_");
    const bool is_from_table = (definition || is_absent) &&
                               !(library.policy()->resolver.function != nullptr && own && !elf::is_defined(*own)) &&
                               !(definition && elf::binding_of(*definition.symbol) == STB_GNU_UNIQUE &&
                                 ElfLibrary::of(*definition.object).space());
    const bool is_from_group = definition && ElfLibrary::of(*definition.object).life.state == LibraryState::mapped;
    if (is_from_table && step.value && (is_absent || is_from_group)) return;

    Binding binding{static_cast<uint32_t>(relocation.symbol), 0, 0, relocation.type->number, Binding::bind_again};
    if (is_from_table && definition && !is_from_group) {
      binding.provider = index_of(definition.object);
      binding.provider_symbol = static_cast<uint32_t>(definition.object->image.symbols().index_of(*definition.symbol));
    } else if (const Takeover* takeover = takeover_in(step)) {
      binding.provider = Binding::taken_over;
      binding.provider_symbol = number_of(*takeover);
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
          static_cast<uint32_t>((library.bias + relocation.place - library.entry().start) / os::page_size()));
    }
  }

  Result<Member> describe(std::string& metadata, link::Search& search) const {
    const auto is_code_and_data = [](const elf::Segment& segment) {
      return segment.is_writable() && segment.flags != (PF_R | PF_W);
    };
    if (!library.life.file || !library.mapping().is_file_backed())
      return cannot_prepare(library, "is copied, not mapped");
    if (!is_storable_ || library.image.dynamic().has_text_relocations() ||
        std::ranges::any_of(library.image.layout().segments(), is_code_and_data)) {
      return cannot_prepare(library, "has relocations outside its ordinary data");
    }
    const link::FileStamp& file = *library.life.file;
    if (file.changed_ns % second_ns == 0 && os::realtime_ns() - file.changed_ns < coarsest_file_time_ns) {
      return cannot_prepare(library, "has only just changed, on a file system that keeps whole seconds");
    }
    std::vector<uint16_t> uses;
    for (Library* used : library.uses()) {
      const uint16_t index = index_of(ElfLibrary::from(used));
      if (index != Binding::bind_again) uses.push_back(index);
    }
    const std::string path = os::absolute_path(library.path);
    return Member{.file = file,
                  .address = library.entry().start.value,
                  .pages_offset = 0,
                  .pages_size = ImageMapping::writable_size(library.image.layout()),
                  .path = append_items<char>(metadata, path),
                  .excerpt = append_items<char>(metadata, library.image.excerpt()),
                  .bindings = append_items<Binding>(metadata, bindings_),
                  .places = append_items<Place>(metadata, places_),
                  .uses = append_items<uint16_t>(metadata, uses),
                  .busy_pages = append_items<PageRun>(metadata, busy_runs(written_pages_)),
                  .is_in_ld_cache = search.cached_path(file_name_of(path)) == path};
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

  // Null unless the symbol is bound to one, and no option has a say in that.
  const Takeover* takeover_in(const link::Step& step) const {
    if (step.binding.definition || step.binding.kind != link::Binding::Kind::address ||
        step.relocation.symbol == elf::SymbolIndex::none || library.policy()->has_import_policy())
      return nullptr;
    const elf::SymbolTable& symbols = library.image.symbols();
    return find_takeover(elf::SymbolQuery(symbols.name_of(*symbols.at(step.relocation.symbol))));
  }

  uint16_t index_of(const link::Object* provider) const {
    const auto found = std::ranges::find(providers_, provider);
    return found != providers_.end() ? static_cast<uint16_t>(found - providers_.begin()) : Binding::bind_again;
  }

  link::Objects providers_;
  std::vector<Bytes> tables_;
  std::vector<Binding> bindings_;
  std::vector<Place> places_;
  std::vector<uint32_t> written_pages_;
  bool is_storable_ = true;
};

Recording::Recording(uint64_t key) : key_(key) {}
Recording::~Recording() = default;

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
    const Address drawn = random_address(key_, draw);
    if (library_at(placed_from(drawn)) == nullptr) next_address_ = drawn;
  }
  if (next_address_ == Address()) return {};
  const Address address = placed_from(next_address_);
  next_address_ = address + (align_up(layout.end(), page) - start);
  return address;
}

link::Observer& Recording::add_member(MappedLibrary& library, link::Objects providers) {
  return *members_.emplace_back(std::make_unique<MemberRecorder>(library, providers));
}

Result<ImageContents> Recording::contents(uint64_t scope_digest, link::Search& search) {
  std::ranges::sort(members_, {}, [](const auto& member) { return member->library.life.load_order; });
  ImageContents contents;
  contents.zeros.resize(os::page_size() / sizeof(uint64_t));
  std::string& metadata = contents.metadata;
  metadata.resize(sizeof(Header) + members_.size() * sizeof(Member));
  std::vector<Member> members;
  for (const auto& recorder : members_) {
    DLGRAFT_TRY_ASSIGN(members.emplace_back(), recorder->describe(metadata, search));
    if (metadata.size() > max_metadata_size) return cannot_prepare(recorder->library, "has too many imports");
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
  contents.size = align_up(metadata.size(), os::page_size());
  for (Member& member : members) member.pages_offset = std::exchange(contents.size, contents.size + member.pages_size);
  Digest pages_digest;
  for (const Bytes pages : contents.pages) {
    for (const uint64_t word : pages.as_array<uint64_t>()) pages_digest.add(word);
  }
  // In the past by more than any file system rounds to.
  contents.modified_seconds = (os::realtime_ns() - 2 * coarsest_file_time_ns) / coarsest_file_time_ns * 2;
  Header header{.magic = {},
                .version = format_version,
                .metadata_size = static_cast<uint32_t>(metadata.size()),
                .metadata_checksum = 0,
                .pages_checksum = pages_digest.value(),
                .file_size = contents.size,
                .modified_seconds = contents.modified_seconds,
                .key = key_,
                .scope_digest = scope_digest,
                .ld_cache = search.cache_file() ? search.cache_file()->stamp : link::FileStamp(),
                .page_size = static_cast<uint32_t>(os::page_size()),
                .member_count = static_cast<uint32_t>(members.size())};
  magic.copy(header.magic, sizeof header.magic);
  std::memcpy(metadata.data(), &header, sizeof header);
  std::memcpy(metadata.data() + sizeof header, members.data(), members.size() * sizeof(Member));
  header.metadata_checksum = metadata_checksum(Bytes(metadata));
  std::memcpy(metadata.data(), &header, sizeof header);
  metadata.resize(members.front().pages_offset);
  return contents;
}

void Recording::outwait_clock_tick() const {
  int64_t latest_ns = 0;
  for (const auto& member : members_) latest_ns = std::max(latest_ns, member->library.life.file->changed_ns);
  const int64_t age_ns = os::realtime_ns() - latest_ns;
  if (age_ns < kernel_tick_ns) os::sleep_ns(static_cast<uint64_t>(kernel_tick_ns - std::max<int64_t>(age_ns, 0)));
}

}  // namespace dlgraft::loader::prepared
