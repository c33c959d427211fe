#include "loader/elf/host.h"

#include "arch/native.h"
#include "os/memory.h"

namespace dlgraft::loader {
namespace {

std::string_view bytes_of(const elf::Layout& layout) {
  return Bytes(layout.headers().data(), layout.headers().size_bytes()).as_text();
}

}  // namespace

Result<void> Host::refresh(const StartupModules& startup, platform::ModuleCounts counts,
                           FunctionRef<Result<void>()> on_change) {
  if (counts == counts_) return {};
  if (libraries_.empty()) {
    libraries_.reserve(startup.libraries().size());
    for (const auto& library : startup.libraries()) libraries_.push_back(library.get());
  }
  const bool has_removals = !counts_ || counts_->removals != counts.removals;
  counts_.reset();
  DLGRAFT_TRY_ASSIGN(const bool is_complete,
                     startup.are_alone_at(counts) ? Result<bool>(true) : read_modules(has_removals));
  DLGRAFT_TRY(on_change());
  if (is_complete) counts_ = counts;
  return {};
}

Result<bool> Host::read_modules(bool has_removals) {
  bool is_complete = true;
  mark_those_in_use();
  DLGRAFT_TRY(platform::for_each_module([&](const platform::HostModule& running) -> Result<bool> {
    is_complete &= note_module(running, has_removals);
    return false;
  }));
  if (late_.empty()) return is_complete;
  std::erase_if(libraries_, [](const HostLibrary* library) { return !library->is_listed_; });
  std::erase_if(late_, [](const auto& library) { return !library->is_listed_; });
  find_late_dependencies();
  return is_complete;
}

void Host::mark_those_in_use() noexcept {
  for (const auto& library : late_) library->is_listed_ = library->is_pinned() || library->is_in_use();
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const auto& library : late_) {
      if (!library->is_listed_) continue;
      for (Library* dependency : library->dependencies()) {
        if (bool& is_listed = HostLibrary::from(dependency)->is_listed_; !is_listed) has_grown = is_listed = true;
      }
    }
  }
}

// Adds the module to the list, unless it is there. False if the system loader has yet to relocate it.
bool Host::note_module(const platform::HostModule& running, bool has_removals) {
  for (HostLibrary* known : libraries_) {
    if (known->running_headers_ != running.headers.data() || known->bias.value != running.bias.value) continue;
    if (known->is_listed_) return true;
    // After an unload, another build may lie at the same addresses. What is in use here cannot have gone.
    if (has_removals) break;
    return known->is_listed_ = true;
  }
  auto library = HostLibrary::read(running);
  if (!library) return true;
  if (!platform::is_relocated((*library)->start())) return false;
  (*library)->image.copy_headers();
  libraries_.reserve(libraries_.size() + 1);
  libraries_.push_back(late_.emplace_back(std::move(*library)).get());
  return true;
}

// Fills in each late module's dependencies only once, since lookups read those lists without a lock.
void Host::find_late_dependencies() {
  for (const auto& library : late_) {
    if (library->has_dependencies_) continue;
    library->dependencies_.reserve(library->image.dynamic().dependencies.size());
    for (const elf::Dependency& dependency : library->image.dynamic().dependencies) {
      const std::string_view name = library->system->canonical_name(file_name_of(dependency.name));
      if (HostLibrary* other = find_by_name(name)) library->dependencies_.push_back(other);
    }
    library->has_dependencies_ = true;
  }
}

HostLibrary* Host::find_by_name(std::string_view name) const {
  for (HostLibrary* library : libraries_) {
    if (library->has_soname() && library->name() == name) return library;
  }
  // A module that has no soname, or was needed by another name, is known by the name of its file.
  for (HostLibrary* library : libraries_) {
    if ((library->is_initial_ || !library->has_soname()) && library->has_file_name(name)) return library;
  }
  return nullptr;
}

HostLibrary* Host::find_by_path(std::string_view path) const {
  const auto found = std::ranges::find(libraries_, path,
                                       [](const HostLibrary* library) -> std::string_view { return library->path(); });
  return found != libraries_.end() ? *found : nullptr;
}

HostLibrary* Host::find_by_file(const link::Source& source, const elf::Layout& layout) const {
  if (source.file() == nullptr || source.start_in_file() != FileOffset()) return nullptr;
  const uint64_t size = align_up(layout.end(), os::page_size()) - align_down(layout.start(), os::page_size());
  for (HostLibrary* library : libraries_) {
    // The headers rule nearly every module out, without a system call.
    if (library->end() - library->start() != size) continue;
    if (bytes_of(library->image.layout()) != bytes_of(layout) || library->path().empty()) continue;
    const auto info = os::file_info(library->absolute_path().c_str());
    if (info && info->id == source.key()->file) return library;
  }
  return nullptr;
}

HostLibrary* Host::find_by_address(Address address) const {
  for (HostLibrary* library : libraries_) {
    if (library->holds(address)) return library;
  }
  return nullptr;
}

std::optional<runtime::TlsHome> Host::find_tls_home(const std::byte* address) const {
  const HostLibrary* const own = find_by_address(arch::own_elf_header());
  // The host could be closing any other, so those are asked only for an area that one of them has added.
  for (const bool stays : {true, false}) {
    for (HostLibrary* library : libraries_) {
      const auto& segment = library->image.tls();
      if (!segment || (library->is_initial_ || library == own) != stays) continue;
      if (!library->is_initial_ && !library->system->has_spare_tls) continue;
      const std::byte* block = library->system_tls().block();
      if (address_of(address) - address_of(block) < segment->memory_size) return {{library, block}};
    }
  }
  return std::nullopt;
}

}  // namespace dlgraft::loader
