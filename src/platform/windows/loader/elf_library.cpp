#include "platform/windows/loader/elf_library.h"

#include "arch/native.h"
#include "link/group_linker.h"
#include "link/identify.h"
#include "loader/namespace.h"
#include "platform/platform.h"
#include "platform/windows/loader/debugger.h"

namespace dlgraft::loader {
namespace {

using Initializer = void DLGRAFT_SYSV(int, char**, char**);
using Finalizer = void DLGRAFT_SYSV();

struct Promoted final : Attachment {
  static link::ObjectList& in(Registry& registry) {
    FirstMade<Attachment>& slot = registry.attachments[static_cast<size_t>(link::Format::elf)];
    return static_cast<Promoted&>(slot.get() ? *slot.get() : slot.offer(std::make_unique<Promoted>())).objects;
  }

  link::ObjectList objects;
};

}  // namespace

BareElfLibrary::BareElfLibrary(const link::Source& source)
    : Library(link::Format::elf, source.is_from_memory() ? DLGRAFT_ORIGIN_MEMORY : DLGRAFT_ORIGIN_FILE, source.name()),
      Object(static_cast<Module&>(*this)) {
  object_ = this;
}

Result<std::unique_ptr<BareElfLibrary>> BareElfLibrary::map(const link::Source& source, const Provenance& provenance) {
  DLGRAFT_TRY_ASSIGN(elf::Layout layout, link::read_elf_layout(source, &arch::native()));
  std::unique_ptr<BareElfLibrary> library(new BareElfLibrary(source));
  const uint64_t page = os::page_size();
  const uint64_t alignment = std::max(layout.alignment(), page);
  const LinkAddress first = align_down(layout.start(), alignment);
  const LinkAddress end = align_up(layout.end(), page);
  DLGRAFT_TRY_ASSIGN(library->mapping_, os::Mapping::anonymous(end - first + alignment - page, os::read_write));
  const arch::Bias bias{align_up(dlgraft::address_of(library->mapping_.data()), alignment).value - first.value};
  auto* const memory = pointer_to<std::byte>(bias + layout.start());
  DLGRAFT_TRY(link::copy_segments(source, layout, memory));
  DLGRAFT_TRY(link::read_elf_image(library->image, std::move(layout), memory));
  DLGRAFT_TRY(link::check_may_be_opened(library->image));
  DLGRAFT_TRY(link::check_isa_level(library->image));
  library->Library::settle(library->image.dynamic().soname, align_down(dlgraft::address_of(memory), page), bias + end);
  library->Object::settle(bias, platform::native_profile());
  library->set_requester(provenance.has_path ? os::absolute_path(directory_of(source.name())) : "",
                         provenance.requester);
  return library;
}

std::optional<void*> BareElfLibrary::find_symbol(const char* symbol, const char* version) {
  const link::Definition found = link::find_in(group_, *elf::NameQuery(symbol, version));
  if (!found) return std::nullopt;
  const link::Binding binding = link::Binding::to(found);
  const Address address(binding.value);
  if (binding.kind == link::Binding::Kind::address) return pointer_to(address);
  if (binding.kind == link::Binding::Kind::tls || !policy()->run_code || !found.object->is_code(address))
    return std::nullopt;
  return pointer_to(arch::call_ifunc_resolver(address));
}

Error BareElfLibrary::lookup_error(const char* symbol, const char* version) {
  const elf::NameQuery query(symbol, version);
  if (!link::find_in(group_, *query)) return link::symbol_not_found(*query, group_);
  return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{path()}, ": the address of ", Untrusted{symbol},
              " takes thread-local data, or an IFUNC resolver that cannot run");
}

bool BareElfLibrary::binds_alike_under(const link::ImportPolicy& other) const {
  // A Windows host has no ELF symbols of its own.
  return policy()->imports.binds_alike(other, image.symbols(), [](std::string_view) { return false; });
}

void BareElfLibrary::prepare_for_lookups() {
  if (group_.empty()) group_ = link::group_of(*this);
}

bool BareElfLibrary::promote(Namespace& space, bool run_code) {
  link::ObjectList& promoted = Promoted::in(space.registry(run_code));
  for (const link::Object* member : link::group_of(*this)) {
    if (of(*member).is_registered() && std::ranges::count(promoted, member) == 0) promoted.push_back(member);
  }
  return true;
}

link::ObjectList BareElfLibrary::scope() {
  prepare_for_lookups();
  link::ObjectList objects = Promoted::in(registry_of(*this));
  objects.insert(objects.end(), group_.begin(), group_.end());
  return link::without_repeats(std::move(objects));
}

void BareElfLibrary::unregister() noexcept {
  if (Attachment* const promoted = registry_of(*this).attachments[static_cast<size_t>(link::Format::elf)].get()) {
    std::erase(static_cast<Promoted*>(promoted)->objects, this);
  }
}

Result<void> BareElfLibrary::protect(bool seals_relro) const {
  const uint64_t page = os::page_size();
  const auto protect_pages = [&](LinkAddress from, LinkAddress to, os::Protection protection) {
    return from < to ? os::protect({pointer_to<std::byte>(bias + from), to - from}, protection) : Result<void>();
  };
  if (seals_relro) {
    const elf::Segment& relro = image.layout().find_or_empty(elf::pt_gnu_relro);
    const LinkAddress limit = align_up(image.layout().end(), page);
    return protect_pages(align_down(relro.address, page), std::min(align_down(relro.end(), page), limit),
                         os::read_only);
  }
  DLGRAFT_TRY(os::protect(mapping_.range(), os::no_access));
  LinkAddress covered;
  os::Protection before;
  for (const elf::Segment& segment : image.layout().segments()) {
    const os::Protection wanted{true, segment.is_writable(), segment.is_executable()};
    const LinkAddress first = align_down(segment.address, page);
    DLGRAFT_TRY(protect_pages(first, align_up(segment.end(), page), wanted));
    // A page that segments share has the rights of each.
    const os::Protection shared{true, before.write || wanted.write, before.execute || wanted.execute};
    DLGRAFT_TRY(protect_pages(first, covered, shared));
    before = first < covered && align_up(segment.end(), page) == covered ? shared : wanted;
    covered = align_up(segment.end(), page);
  }
  return {};
}

Result<void> BareElfLibrary::initialize() {
  tell_debugger(path(), start(), end() - start());
  const platform::ProgramArguments arguments = platform::program_arguments();
  const auto run = [&](uint64_t function) {
    reinterpret_cast<Initializer*>(function)(arguments.count, arguments.values, arguments.environment);
  };
  const elf::InitFini& init = image.dynamic().init;
  if (init.function) run((bias + *init.function).value);
  for (const uint64_t function : init.array) {
    if (!link::is_padding(function)) run(function);
  }
  return {};
}

void BareElfLibrary::finalize(bool /*is_process_ending*/) {
  const elf::InitFini& fini = image.dynamic().fini;
  for (auto function = fini.array.rbegin(); function != fini.array.rend(); ++function) {
    if (!link::is_padding(*function)) reinterpret_cast<Finalizer*> (*function)();
  }
  if (fini.function) reinterpret_cast<Finalizer*>((bias + *fini.function).value)();
}

}  // namespace dlgraft::loader
