#include "loader/prepared/replay.h"

#include "loader/elf/binder.h"
#include "loader/elf/interposers.h"
#include "loader/elf/load.h"
#include "loader/prepared/excerpt.h"

namespace dlgraft::loader::prepared {
namespace {

Error damaged() { return bad_image("its bindings do not fit the library"); }

// The kinds that a sound image has no Binding for: its pages hold the results of `none` and `relative` already, and no
// library may have a copy relocation.
bool is_never_stored(arch::RelocationKind kind) {
  using enum arch::RelocationKind;
  return kind == none || kind == relative || kind == copy;
}

// Binding to one of the host's IFUNCs calls it at once.
bool is_ifunc_outside_code(const link::Object& provider, const elf::Symbol& symbol) {
  return elf::type_of(symbol) == elf::stt_gnu_ifunc && !provider.is_code(provider.address_of(symbol));
}

// Writing what is there already would still cost the page its sharing.
bool holds_already(const MappedLibrary& library, const link::Relocation& relocation, const link::Binding& binding) {
  if (!link::is_whole_address(*relocation.type) || binding.kind != link::Binding::Kind::address ||
      !binding.definition || ElfLibrary::of(*binding.definition.object).is_linked()) {
    return false;
  }
  const uint64_t value = link::compute(*relocation.type, binding.value, relocation.addend, {}, 0);
  return library.image.bytes_from(relocation.place).read<uint64_t>(0) == value;
}

// Fails if the member does not fit the library.
Result<void> write_bindings(const MemberView& member, link::Objects providers, MappedLibrary& library,
                            LiveBinder& binder, link::Fixups& fixups) {
  for (const uint16_t used : member.uses) {
    if (used >= providers.size()) return damaged();
    library.add_use(ElfLibrary::of(*providers[used]));
  }
  link::Relocator relocator(library);
  const LinkAddress start = library.image.layout().start();
  std::span<const Place> places = member.places;
  const arch::Architecture& architecture = library.image.architecture();
  const arch::RelocationType* type = &architecture.relative_type();
  // Prefetch, or each binding would wait for its symbol.
  for (const Binding& stored : member.bindings) {
    if (stored.provider < providers.size())
      __builtin_prefetch(providers[stored.provider]->image.symbols().at(elf::SymbolIndex{stored.provider_symbol}), 0,
                         2);
  }
  for (const Binding& stored : member.bindings) {
    if (type->number != stored.relocation_type) type = architecture.relocation_type(stored.relocation_type);
    link::Relocation relocation{.place = start, .type = type, .symbol = elf::SymbolIndex{stored.symbol}};
    if (type == nullptr || is_never_stored(type->kind)) return damaged();
    if (stored.place_count == 0 || stored.place_count > places.size()) return damaged();
    link::Binding binding;
    if (stored.provider == Binding::bind_again) {
      relocation.addend = places.front().addend;
      DLGRAFT_TRY_ASSIGN(binding, relocator.binding_of(relocation, binder));
    } else if (stored.provider == Binding::interposed) {
      if (stored.provider_symbol > static_cast<uint32_t>(link::Interposer::last)) return damaged();
      DLGRAFT_TRY_ASSIGN(const Address entry,
                         interposer_for(static_cast<link::Interposer>(stored.provider_symbol), library));
      binding = link::Binding::to(entry);
    } else {
      const link::Object* provider = stored.provider < providers.size() ? providers[stored.provider] : nullptr;
      const elf::Symbol* symbol =
          provider ? provider->image.symbols().at(elf::SymbolIndex{stored.provider_symbol}) : nullptr;
      if (symbol == nullptr || is_ifunc_outside_code(*provider, *symbol)) return damaged();
      binding = binder.bind_definition({provider, symbol}, false);
    }
    for (const Place& place : places.first(stored.place_count)) {
      relocation.place = start + place.offset;
      relocation.addend = place.addend;
      if (stored.provider == Binding::bind_again && holds_already(library, relocation, binding)) continue;
      if (!relocator.apply_plain(relocation, binding)) DLGRAFT_TRY(relocator.apply(relocation, binding, fixups));
    }
    places = places.subspan(stored.place_count);
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<Replay>> Replay::open(ElfLoad& load, const ImageName& name) {
  DLGRAFT_TRY_ASSIGN(ImageFile image, ImageFile::open(name.path.c_str()));
  if (image.header().key != name.key) return bad_image("it was made for another load");
  return std::make_unique<Replay>(load, name.path, std::move(image));
}

const MemberView* Replay::next_member() const {
  const size_t index = load_.transaction().added().size();
  return index < image_.members().size() ? &image_.members()[index] : nullptr;
}

Error Replay::start_again(CacheUse use, std::string_view reason) {
  trace(Topic::libs, "libs: ", Untrusted{path_}, " is not used: ", reason);
  return load_.transaction().restart({use});
}

// A name that is sought is about to be the next member.
std::string_view Replay::indexed_path(std::string_view name) {
  const MemberView* next = next_member();
  const link::LdCacheFile& ld_cache = load_.search().ld_cache();
  if (!ld_cache.contents() && next != nullptr && next->member->is_in_ld_cache != 0 &&
      file_name_of(next->path) == name) {
    if (!is_ld_cache_same_) is_ld_cache_same_ = ld_cache.current_stamp() == image_.header().ld_cache;
    if (*is_ld_cache_same_) return next->path;
  }
  return Strategy::indexed_path(name);
}

Result<void> Replay::map(const link::Source& source, elf::Layout&& layout, MappedLibrary& mapped) {
  const MemberView* next = next_member();
  if (next == nullptr || next->member->file != source.stamp() ||
      next->member->pages_size != ImageMapping::writable_size(layout)) {
    return start_again(CacheUse::write, "a dependency has changed");
  }
  const Placement placement{Address(next->member->address), &image_.file(), FileOffset(next->member->pages_offset)};
  auto mapping = ImageMapping::create(source, layout, placement);
  // The image is sound, and will serve the next process.
  if (!mapping) return start_again(CacheUse::none, mapping.error().message);
  mapped.mapping() = std::move(*mapping);

  const auto parsed = mapped.image.parse(std::move(layout), mapped.mapping().first_segment(),
                                         ExcerptReader(mapped.keep_copy(next->excerpt)));
  return parsed ? mapped.mapping().map_code(source, mapped.image)
                : start_again(CacheUse::write, parsed.error().message);
}

Result<void> Replay::begin_linking(link::Objects scope) {
  providers_ = providers_for(scope);
  const auto digest = digest_of(providers_);
  if (digest != image_.header().scope_digest || image_.members().size() != load_.transaction().added().size()) {
    return start_again(digest ? CacheUse::write : CacheUse::none, "the libraries in its scope have changed");
  }
  copy_busy_pages();
  return {};
}

void Replay::copy_busy_pages() const {
  const size_t page = os::page_size();
  size_t total = 0;
  const auto for_each_run = [&](const auto& visit) {
    for (size_t index = 0; index < image_.members().size(); ++index) {
      const MemberView& member = image_.members()[index];
      MappedLibrary& library = *MappedLibrary::from(load_.transaction().added()[index]);
      for (const PageRun& run : member.busy_pages) {
        FileOffset offset(member.member->pages_offset);
        for (const elf::Segment& segment : library.image.layout().segments()) {
          const os::MemoryRange pages = library.mapping().writable_pages(library.image.layout(), segment);
          const uint64_t start = library.start() + run.first * page - address_of(pages.data());
          if (fits(start, run.count * page, pages.size()))
            visit(pages.subspan(start, run.count * page), offset + start);
          offset = offset + pages.size();
        }
      }
    }
  };
  os::PageCopier& copier = load_.page_copier();
  for_each_run([&](os::MemoryRange run, FileOffset) { total += run.size(); });
  if (total == 0) return;
  copier.expect(total);
  for_each_run([&](os::MemoryRange run, FileOffset offset) { copier.add(run, image_.file(), offset, run.size()); });
}

Result<void> Replay::relocate(MappedLibrary& library, LiveBinder& binder, link::Fixups& fixups) {
  const auto written =
      write_bindings(image_.members()[index_in(load_.transaction(), library)], providers_, library, binder, fixups);
  if (!written) return start_again(CacheUse::write, written.error().message);
  library.set_origin(DLGRAFT_ORIGIN_PREPARED);
  trace(Topic::libs, "libs: ", Untrusted{library.path()}, " has its relocated pages from ", Untrusted{path_});
  return {};
}

}  // namespace dlgraft::loader::prepared
