#include "loader/prepared/key.h"

#include "arch/native.h"
#include "base/digest.h"
#include "link/bridging.h"
#include "loader/elf/backend.h"
#include "loader/prepared/image_file.h"
#include "os/process.h"

namespace dlgraft::loader::prepared {
namespace {

// Above this, reading every hash would cost more than a small load, and the build id has to do.
constexpr size_t most_symbols_read = 4096;

// Values and types are read afresh at each load, so only the names, their order and their versions count.
uint64_t digest_of_symbols(const HostLibrary& library) {
  const elf::SymbolTable& symbols = library.image.symbols();
  const auto hashes = symbols.partial_hashes();
  const bool is_large = library.role != link::SystemRole::none || (hashes && hashes->size() > most_symbols_read);
  Digest digest;
  digest.add(library.image.build_id()).add_all(library.image.layout().headers());
  if (hashes) digest.add(hashes->size());
  if (is_large && !library.image.build_id().empty()) return digest.value();
  const std::span<const elf::Symbol> all = symbols.all();
  for (const elf::Symbol& symbol : hashes ? all.last(std::min(hashes->size(), all.size())) : all) {
    const elf::Version* version = symbols.version_of(symbol);
    digest.add(symbol.st_info | uint64_t{symbol.st_other} << 8 | uint64_t{elf::is_defined(symbol)} << 16 |
               uint64_t{symbols.has_hidden_version(symbol)} << 17);
    if (version != nullptr) digest.add(version->name);
    if (!hashes) digest.add(symbols.name_of(symbol));
  }
  return hashes ? digest.add_all(*hashes).value() : digest.value();
}

// Imports from dlgraft itself are always bound afresh, so an image serves a host whichever way that has dlgraft.
bool provides_nothing(const link::Object& object) {
  if (!object.module.is_host()) return false;
  const auto hashes = object.image.symbols().partial_hashes();
  return (hashes && hashes->empty()) || object.module.name().starts_with("libdlgraft");
}

uint64_t key_for(const Request& request, std::string_view root_path) {
  const link::ImportPolicy& policy = request.policy->imports;
  Digest digest;
  digest.add(DLGRAFT_VERSION_STRING).add(root_path);
  digest.add(arch::native().elf_machine).add(os::page_size());
  const platform::SystemProfile& system = platform::native_profile();
  system.has_hwcaps() ? digest.add(arch::hwcaps_folders().size()) : digest.add(system.name);
  if (link::may_bridge(system, request.policy->bridges)) digest.add(bridge::table_digest());
  digest.add(os::hardware_capabilities()).add(os::more_hardware_capabilities());
  digest.add(request.space->sees_host()).add(request.binds_deep).add(policy.resolver.function != nullptr);
  for (const auto& [name, address] : policy.symbols) digest.add(name);
  digest.add(policy.allow_list ? policy.allow_list->size() + 1 : 0);
  for (const std::string& glob : policy.allow_list ? std::span(*policy.allow_list) : std::span<const std::string>()) {
    digest.add(glob);
  }
  for (const std::string& soname : policy.provided_libraries) digest.add(soname);
  for (const std::string& folder : request.policy->search_paths) digest.add(folder);
  return digest.add(digest_of(providers_for({})).value_or(0)).value();
}

}  // namespace

link::ObjectList providers_for(link::Objects scope) {
  const link::Objects host = startup_modules().global_scope();
  link::ObjectList providers;
  providers.reserve(host.size() + scope.size());
  for (const link::Objects objects : {host, scope}) {
    for (const link::Object* object : objects) {
      if (!provides_nothing(*object)) providers.push_back(object);
    }
  }
  return providers;
}

std::optional<uint64_t> digest_of(link::Objects providers) {
  Digest digest;
  for (const link::Object* object : providers) {
    ElfLibrary& library = ElfLibrary::of(*object);
    if (HostLibrary* host = HostLibrary::from(&library)) {
      if (!host->symbols_digest) host->symbols_digest = digest_of_symbols(*host);
      digest.add(*host->symbols_digest);
    } else if (const auto& file = library.file()) {
      digest.add(file->key.file.device).add(file->key.file.inode).add(file->key.offset.value).add(file->size);
      digest.add(static_cast<uint64_t>(file->modified_ns)).add(static_cast<uint64_t>(file->changed_ns));
      digest.add(!library.is_linked());
    } else {
      return std::nullopt;
    }
  }
  return digest.value();
}

ImageName ImageName::of(const Transaction& transaction, std::string_view root_path) {
  const uint64_t key = key_for(transaction.request(), root_path);
  return {key, image_path(transaction.policy().cache_dir, root_path, key)};
}

size_t index_in(const Transaction& transaction, const Library& library) {
  size_t index = 0;
  while (transaction.added()[index] != &library) ++index;
  return index;
}

}  // namespace dlgraft::loader::prepared
