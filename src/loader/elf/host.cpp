#include "loader/elf/host.h"

#include "arch/native.h"
#include "loader/lock.h"
#include "os/process.h"
#include "runtime/static_host.h"
#include "runtime/unwinder_hook.h"

namespace dlgraft::loader {
namespace {

bool mentions_origin(std::string_view paths) { return paths.find("ORIGIN") != std::string_view::npos; }

bool is_in_use(const Library& library) {
  const Library::Life& life = library.life;
  return life.users != 0 || life.inner_handles != 0 || life.holds != 0 || life.is_kept;
}

// The system loader lists a module before it relocates it, but lets unwinders find it only afterwards.
bool is_relocated(const elf::Layout& layout, arch::Bias bias) {
  dl_find_object found{};
  return runtime::system_lookups.find_object(pointer_to(bias + layout.start()), &found) == 0;
}

bool is_own_module(const dl_phdr_info& info) {
  const LinkAddress header = arch::own_elf_header() - arch::Bias{info.dlpi_addr};
  return std::ranges::any_of(std::span(info.dlpi_phdr, info.dlpi_phnum), [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && segment.p_offset == 0 && segment.p_vaddr == header.value;
  });
}

Bytes bytes_of(const elf::Layout& layout) { return {layout.headers().data(), layout.headers().size_bytes()}; }

}  // namespace

HostLibrary::HostLibrary(elf::Image&& parsed, const dl_phdr_info& info)
    : ElfLibrary(std::move(parsed), {info.dlpi_addr}, info.dlpi_name != nullptr ? info.dlpi_name : "",
                 DLGRAFT_ORIGIN_HOST),
      running_headers_(info.dlpi_phdr),
      role_(link::system_role(name())),
      system_tls_{info.dlpi_tls_modid, std::nullopt} {
  life.state = LibraryState::ready;
  if (info.dlpi_tls_data != nullptr) {
    system_tls_.offset = static_cast<int64_t>(dlgraft::address_of(info.dlpi_tls_data) - arch::thread_pointer());
  }
}

runtime::SystemTls HostLibrary::system_tls() const {
  if (is_initial_ && system_tls_.offset) return system_tls_;
  runtime::SystemTls tls{system_tls_.id, std::nullopt};
  if (is_initial_ || (image.dynamic().flags & DF_STATIC_TLS) != 0) {
    tls.offset = static_cast<int64_t>(dlgraft::address_of(tls.block()) - arch::thread_pointer());
  }
  return tls;
}

runtime::TlsModule& HostLibrary::tls() {
  const LoaderLock lock;
  if (!tls_) tls_ = std::make_unique<runtime::TlsModule>(*this, system_tls());
  return *tls_;
}

SharedRequester HostLibrary::requester(bool needs_origin) {
  if (requester_ && (!needs_origin || !requester_->origin.empty())) return requester_;
  HostLibrary& program = Host::known().program();
  const elf::Dynamic& dynamic = image.dynamic();
  std::string origin;
  if (this != &program) {
    origin = os::absolute_path(std::string(directory_of(path)));
  } else if (needs_origin || mentions_origin(dynamic.rpath) || mentions_origin(dynamic.runpath.value_or(""))) {
    if (const auto executable = os::executable_path()) origin = directory_of(*executable);
  }
  auto made = link::Requester::of(path, std::move(origin), dynamic,
                                  this != &program ? program.requester(needs_origin) : nullptr);
  made.is_program = this == &program;
  return requester_ = std::make_shared<const link::Requester>(std::move(made));
}

struct Host::Scan {
  bool has_removals = false;
  bool is_complete = true;
  Address vdso = os::vdso_address();
};

Host& Host::known() {
  static Immortal<Host> host;
  return *host;
}

Result<Host*> Host::current() {
  DLGRAFT_TRY(known().refresh());
  return &known();
}

// Until `visit` returns true or fails. No exception may pass through the system loader.
Result<void> Host::for_each_module(FunctionRef<Result<bool>(const dl_phdr_info&)> visit) const {
  struct Walk {
    decltype(visit) step;
    Result<bool> is_over;
  } walk{visit, false};
  const auto take_step = [](dl_phdr_info* info, size_t, void* context) noexcept -> int {
    auto& [step, is_over] = *static_cast<Walk*>(context);
    try {
      is_over = step(*info);
    } catch (const std::bad_alloc&) {
      is_over = Error{DLGRAFT_ERROR_OUT_OF_MEMORY, "out of memory"};
    }
    return !is_over || *is_over;
  };
  iterate_(take_step, &walk);
  DLGRAFT_TRY(std::move(walk.is_over));
  return {};
}

// The system loader unmaps nothing during a walk of its list, so the whole update runs in the first step of one.
Result<void> Host::refresh() {
  return for_each_module([this](const dl_phdr_info& first) -> Result<bool> {
    const Changes changes{first.dlpi_adds, first.dlpi_subs};
    if (changes != changes_seen_) DLGRAFT_TRY(update(changes));
    return true;
  });
}

Result<void> Host::update(Changes changes) {
  Scan scan{.has_removals = !changes_seen_ || changes_seen_->removals != changes.removals};
  changes_seen_.reset();
  mark_those_in_use();
  DLGRAFT_TRY(for_each_module([&](const dl_phdr_info& info) -> Result<bool> {
    DLGRAFT_TRY(note_module(info, scan));
    return false;
  }));
  std::erase_if(libraries_, [](const auto& library) { return !library->is_listed_; });
  if (global_scope_.empty()) {
    if (runtime::static_host() != nullptr) DLGRAFT_TRY(add_static_libraries());
    find_initial_libraries();
    // dlgraft may share its GOT with an unwinder, and then must not call through the slots that it redirects.
    if (auto* function = system_function<decltype(dl_iterate_phdr)>("dl_iterate_phdr")) iterate_ = function;
    if (auto* function = system_function<int(void*, dl_find_object*)>("_dl_find_object")) {
      runtime::system_lookups = {function, iterate_};
    }
    runtime::set_fork_preparer(prepare_for_forks);
    runtime::set_system_tls_get_addr(system_function<runtime::TlsGetAddr>("__tls_get_addr"));
  }
  for (const auto& library : libraries_) {
    if (library->is_initial_ || !library->headers_copy_.empty()) continue;
    library->headers_copy_ = bytes_of(library->image.layout()).as_text();
  }
  link_dependencies();
  DLGRAFT_TRY(hook_unwinders());
  if (scan.is_complete) changes_seen_ = changes;
  return {};
}

void Host::mark_those_in_use() noexcept {
  for (const auto& library : libraries_) {
    library->is_listed_ = library->is_initial_ || library->pin_ || is_in_use(*library);
  }
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const auto& library : libraries_) {
      if (!library->is_listed_) continue;
      for (Library* dependency : library->dependencies_) {
        has_grown |= !std::exchange(static_cast<HostLibrary*>(dependency)->is_listed_, true);
      }
    }
  }
}

Result<void> Host::note_module(const dl_phdr_info& info, Scan& scan) {
  for (const auto& library : libraries_) {
    HostLibrary& known = *library;
    if (known.running_headers_ != info.dlpi_phdr || known.bias.value != info.dlpi_addr) continue;
    // After an unload, another build may lie at the same addresses. What is in use here cannot have gone.
    if (!known.is_listed_ && scan.has_removals) break;
    known.is_listed_ = true;
    return {};
  }
  if (align_down(address_of(info.dlpi_phdr), arch::native().load_address.smallest_page) == scan.vdso) return {};
  // What glibc opens for itself in a static program, as for iconv, runs on a second libc.
  if (runtime::static_host() != nullptr && !is_own_module(info)) return {};
  const arch::Bias bias{info.dlpi_addr};
  auto layout = elf::Layout::parse_running(arch::native(), {info.dlpi_phdr, info.dlpi_phnum});
  if (layout && !libraries_.empty() && !is_relocated(*layout, bias)) {
    scan.is_complete = false;
    return {};
  }
  auto image = layout ? elf::Image::parse_running(std::move(*layout), bias) : layout.take_error();
  if (image) {
    libraries_.push_back(std::make_unique<HostLibrary>(std::move(*image), info));
  } else if (libraries_.empty()) {
    return image.take_error().about("the host program");
  }
  return {};
}

// The export table of a static program stands for its libc, libm and libgcc_s.
[[gnu::cold]] Result<void> Host::add_static_libraries() {
  if (libraries_.empty()) return fail(DLGRAFT_ERROR_UNSUPPORTED, "the static program cannot find its own ELF header");
  libraries_.resize(1);
  for (const auto* library = runtime::static_host()->libraries; library->soname != nullptr; ++library) {
    dl_phdr_info info{};
    info.dlpi_addr = address_of(library->headers).value;
    info.dlpi_name = library->soname;
    info.dlpi_phdr = library->headers;
    DLGRAFT_TRY_ASSIGN(elf::Layout layout,
                       elf::Layout::parse_running(arch::native(), {library->headers, library->header_count}));
    DLGRAFT_TRY_ASSIGN(elf::Image image,
                       about("the export table", elf::Image::parse_running(std::move(layout), {info.dlpi_addr})));
    libraries_.push_back(std::make_unique<HostLibrary>(std::move(image), info));
  }
  return {};
}

// The program, the preloads and all that they need are listed first, in the order of the global scope.
void Host::find_initial_libraries() {
  size_t count = runtime::static_host() != nullptr ? libraries_.size() : 1;
  for (size_t index = 0; index < count; ++index) {
    HostLibrary& user = *libraries_[index];
    user.dependencies_.clear();
    user.dependencies_.reserve(user.image.dynamic().dependencies.size());
    for (const elf::Dependency& dependency : user.image.dynamic().dependencies) {
      size_t place = 0;
      while (place < libraries_.size() && libraries_[place]->name() != dependency.name) ++place;
      // It was needed by a path, or by another name than its soname.
      for (size_t other = 0; place == libraries_.size() && other < libraries_.size(); ++other) {
        if (libraries_[other]->answers_to(file_name_of(dependency.name))) place = other;
      }
      if (place == libraries_.size()) continue;
      count = std::max(count, place + 1);
      user.dependencies_.push_back(libraries_[place].get());
    }
  }
  global_scope_.reserve(count);
  for (const auto& library : std::span(libraries_).first(count)) {
    library->is_initial_ = true;
    global_scope_.push_back(library.get());
  }
}

void Host::link_dependencies() {
  for (const auto& library : libraries_) {
    if (library->is_initial_ || !library->dependencies_.empty()) continue;
    std::vector<Library*> found;
    found.reserve(library->image.dynamic().dependencies.size());
    for (const elf::Dependency& dependency : library->image.dynamic().dependencies) {
      if (HostLibrary* other = find_by_name(file_name_of(dependency.name))) found.push_back(other);
    }
    library->dependencies_ = std::move(found);
  }
}

Result<void> Host::hook_unwinders() {
  const auto is_earlier_hook = [&](Address function) {
    // A PLT entry would lead back to the slot, and a function that interposes glibc's may lead back to this copy.
    const HostLibrary* owner = find_by_address(function);
    return owner != nullptr && owner->role_ == link::SystemRole::none &&
           owner != find_by_address(arch::own_elf_header()) &&
           owner->image.symbols().find(elf::SymbolQuery("dlgraft_version")) != nullptr;
  };
  for (const auto& library : libraries_) {
    const bool may_hold_unwinder =
        library->role_ == link::SystemRole::none || library->role_ == link::SystemRole::unwinder;
    if (library->has_unwinder_hooked_ || !may_hold_unwinder) continue;
    const Address own = arch::own_elf_header();
    const bool is_dlgraft_alone = library->name().starts_with("libdlgraft") && find_by_address(own) == library.get();
    if (!is_dlgraft_alone) DLGRAFT_TRY(runtime::hook_unwinder(*library, is_earlier_hook));
    library->has_unwinder_hooked_ = true;
  }
  return {};
}

std::optional<Host::Home> Host::tls_home_of(const std::byte* address) {
  const HostLibrary* const own = find_by_address(arch::own_elf_header());
  // The host could be closing any other, so those are asked only for an area that one of them has added.
  for (const bool stays : {true, false}) {
    for (const auto& library : libraries_) {
      const auto& segment = library->image.tls();
      if (!segment || (library->is_initial_ || library.get() == own) != stays) continue;
      const std::byte* block = library->system_tls().block();
      if (address_of(address) - address_of(block) < segment->memory_size) return Home{library.get(), block};
    }
  }
  return std::nullopt;
}

HostLibrary* Host::find_by_name(std::string_view name) const {
  for (const auto& library : libraries_) {
    if (library->has_soname() && library->name() == name) return library.get();
  }
  // One that has no soname, or was needed by another name, is known by the name of its file.
  for (const auto& library : libraries_) {
    if ((library->is_initial_ || !library->has_soname()) && library->has_file_name(name)) return library.get();
  }
  return nullptr;
}

HostLibrary* Host::find_by_file(const link::Source& source, const elf::Layout& layout) const {
  if (source.file() == nullptr || source.start_in_file() != FileOffset()) return nullptr;
  for (const auto& library : libraries_) {
    // The headers rule nearly every module out, without a system call.
    const Bytes headers = library->is_initial_ ? bytes_of(library->image.layout()) : Bytes(library->headers_copy_);
    if (headers.as_text() != bytes_of(layout).as_text()) continue;
    const auto info = os::file_info(library->path.c_str());
    if (info && info->id == source.file_info().id) return library.get();
  }
  return nullptr;
}

HostLibrary* Host::find_by_address(Address address) const {
  for (const auto& library : libraries_) {
    if (address >= library->entry().start && address < library->entry().end) return library.get();
  }
  return nullptr;
}

Address Host::system_symbol(std::string_view name) const {
  // There is no system loader, and the export table has dlgraft's own functions in place of its.
  if (runtime::static_host() != nullptr) return {};
  const elf::SymbolQuery query(name);
  for (const auto& library : libraries_) {
    const elf::Symbol* symbol =
        library->role_ == link::SystemRole::core ? library->image.symbols().find(query) : nullptr;
    if (symbol != nullptr) return library->address_of(*symbol);
  }
  return {};
}

Result<Library*> Host::share(HostLibrary& library, Transaction& transaction) {
  if (library.is_initial_ || library.pin_) return &library;
  return transaction.restart_after([this, path = library.path] { pin(path); });
}

// With RTLD_NOLOAD, dlopen only counts.
void Host::pin(const std::string& path) {
  decltype(dlopen)* open = nullptr;
  decltype(dlclose)* close = nullptr;
  std::optional<Changes> before;
  {
    const LoaderLock lock;
    before = changes_seen_;
    open = system_function<decltype(dlopen)>("dlopen");
    close = system_function<decltype(dlclose)>("dlclose");
  }
  void* handle = open != nullptr ? open(path.c_str(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  const ScopeExit close_if_unused([&] {
    if (handle != nullptr) close(handle);
  });
  const LoaderLock lock;
  if (!refresh()) return;
  // It was gone when it was asked for, and may have come back since.
  if (handle == nullptr && (!before || before != changes_seen_)) return;
  for (const auto& library : libraries_) {
    if (library->path != path || library->pin_) continue;
    library->pin_ = std::exchange(handle, nullptr);
    ++pin_count_;
    return;
  }
}

void Host::release_unused() noexcept {
  for (size_t index = 0; pin_count_ != 0 && index < libraries_.size(); ++index) {
    HostLibrary& library = *libraries_[index];
    if (!library.pin_ || is_in_use(library)) continue;
    void* const handle = *std::exchange(library.pin_, std::nullopt);
    --pin_count_;
    auto* const close = system_function<decltype(dlclose)>("dlclose");
    const LoaderUnlocked unlocked;
    if (handle != nullptr) close(handle);
  }
}

}  // namespace dlgraft::loader
