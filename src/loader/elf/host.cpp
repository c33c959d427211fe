#include "loader/elf/host.h"

#include "arch/native.h"

namespace dlgraft::loader {
namespace {

std::string_view bytes_of(const elf::Layout& layout) {
  return Bytes(layout.headers().data(), layout.headers().size_bytes()).as_text();
}

}  // namespace

Result<void> Host::refresh(FunctionRef<Result<void>()> on_change) {
  return platform::with_modules_held([&](platform::ModuleCounts counts) -> Result<void> {
    if (counts == counts_) return {};
    const bool has_removals = !counts_ || counts_->removals != counts.removals;
    counts_.reset();
    DLGRAFT_TRY_ASSIGN(const bool is_complete, read_modules(has_removals));
    DLGRAFT_TRY(on_change());
    if (is_complete) counts_ = counts;
    return {};
  });
}

Result<bool> Host::read_modules(bool has_removals) {
  bool is_complete = true;
  mark_those_in_use();
  DLGRAFT_TRY(platform::for_each_module([&](const platform::HostModule& running) -> Result<bool> {
    DLGRAFT_TRY_ASSIGN(const bool is_ready, note_module(running, has_removals));
    is_complete &= is_ready;
    return false;
  }));
  std::erase_if(libraries_, [](const auto& library) { return !library->is_listed_; });

  if (global_scope_.empty()) find_initial_libraries();
  for (const auto& library : libraries_) {
    if (!library->is_initial_ && library->headers_copy_.empty()) {
      library->headers_copy_ = bytes_of(library->image.layout());
    }
  }
  find_late_dependencies();
  return is_complete;
}

void Host::mark_those_in_use() noexcept {
  for (const auto& library : libraries_) {
    library->is_listed_ = library->is_initial_ || library->is_pinned() || library->is_in_use();
  }
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const auto& library : libraries_) {
      if (!library->is_listed_) continue;
      for (Library* dependency : library->dependencies()) {
        has_grown |= !std::exchange(HostLibrary::from(dependency)->is_listed_, true);
      }
    }
  }
}

// Adds the module to the list, unless it is there. False if the system loader has yet to relocate it.
Result<bool> Host::note_module(const platform::HostModule& running, bool has_removals) {
  for (const auto& library : libraries_) {
    HostLibrary& known = *library;
    if (known.running_headers_ != running.headers.data() || known.bias.value != running.bias.value) continue;
    // After an unload, another build may lie at the same addresses. What is in use here cannot have gone.
    if (!known.is_listed_ && has_removals) break;
    return known.is_listed_ = true;
  }
  auto layout = elf::Layout::parse_running(arch::native(), running.headers);
  if (layout && !libraries_.empty() && !platform::is_relocated(running.bias + layout->start())) return false;
  auto image = layout ? elf::Image::parse_running(std::move(*layout), running.bias) : layout.take_error();
  if (image) {
    libraries_.push_back(std::make_unique<HostLibrary>(std::move(*image), running));
  } else if (libraries_.empty() || platform::has_export_table()) {
    return image.take_error().about(libraries_.empty() ? "the host program" : "the export table");
  }
  return true;
}

// The modules that were loaded with the program are listed first, in the order of the global scope.
void Host::find_initial_libraries() {
  size_t count = platform::has_export_table() ? libraries_.size() : 1;
  for (size_t index = 0; index < count; ++index) {
    HostLibrary& user = *libraries_[index];
    user.dependencies_.clear();
    user.dependencies_.reserve(user.image.dynamic().dependencies.size());
    for (const elf::Dependency& dependency : user.image.dynamic().dependencies) {
      auto found =
          std::ranges::find_if(libraries_, [&](const auto& other) { return other->name() == dependency.name; });
      if (found == libraries_.end()) {
        // DT_NEEDED has a path, or another name than the soname.
        const std::string_view file_name = file_name_of(dependency.name);
        found = std::ranges::find_if(libraries_, [&](const auto& other) {
          return other->name() == file_name || other->has_file_name(file_name);
        });
      }
      if (found == libraries_.end()) continue;
      count = std::max(count, static_cast<size_t>(found - libraries_.begin()) + 1);
      user.dependencies_.push_back(found->get());
    }
  }
  global_scope_.reserve(count);
  for (const auto& library : std::span(libraries_).first(count)) {
    library->is_initial_ = true;
    global_scope_.push_back(library.get());
  }
}

void Host::find_late_dependencies() {
  for (const auto& library : libraries_) {
    if (library->is_initial_ || !library->dependencies_.empty()) continue;
    library->dependencies_.reserve(library->image.dynamic().dependencies.size());
    for (const elf::Dependency& dependency : library->image.dynamic().dependencies) {
      if (HostLibrary* other = find_by_name(file_name_of(dependency.name))) library->dependencies_.push_back(other);
    }
  }
}

HostLibrary* Host::find_by_name(std::string_view name) const {
  for (const auto& library : libraries_) {
    if (library->has_soname() && library->name() == name) return library.get();
  }
  // A module that has no soname, or was needed by another name, is known by the name of its file.
  for (const auto& library : libraries_) {
    if ((library->is_initial_ || !library->has_soname()) && library->has_file_name(name)) return library.get();
  }
  return nullptr;
}

HostLibrary* Host::find_by_file(const link::Source& source, const elf::Layout& layout) const {
  if (source.file() == nullptr || source.start_in_file() != FileOffset()) return nullptr;
  for (const auto& library : libraries_) {
    // The headers rule nearly every module out, without a system call.
    const std::string_view headers = library->is_initial_ ? bytes_of(library->image.layout()) : library->headers_copy_;
    if (headers != bytes_of(layout)) continue;
    const auto info = os::file_info(library->path().c_str());
    if (info && info->id == source.file_info().id) return library.get();
  }
  return nullptr;
}

HostLibrary* Host::find_by_address(Address address) const {
  for (const auto& library : libraries_) {
    if (address >= library->start() && address < library->end()) return library.get();
  }
  return nullptr;
}

std::optional<runtime::TlsHome> Host::find_tls_home(const std::byte* address) const {
  const HostLibrary* const own = find_by_address(arch::own_elf_header());
  // The host could be closing any other, so those are asked only for an area that one of them has added.
  for (const bool stays : {true, false}) {
    for (const auto& library : libraries_) {
      const auto& segment = library->image.tls();
      if (!segment || (library->is_initial_ || library.get() == own) != stays) continue;
      const std::byte* block = library->system_tls().block();
      if (address_of(address) - address_of(block) < segment->memory_size) return {{library.get(), block}};
    }
  }
  return std::nullopt;
}

}  // namespace dlgraft::loader
