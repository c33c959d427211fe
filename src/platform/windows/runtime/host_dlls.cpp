#include "loader/pe/host_dlls.h"

#include "loader/pe/listing.h"
#include "loader/state.h"
#include "pe/names.h"
#include "platform/windows/runtime/system_modules.h"

namespace dlgraft::loader::host_dlls {
namespace {

// It has one of Windows' counts on the module.
class HostDll final : public Library {
 public:
  HostDll(HMODULE module, std::string_view path)
      : Library(link::Format::pe, DLGRAFT_ORIGIN_HOST, path, {}, address_of(module),
                address_of(module) + windows::optional_header_of(module).SizeOfImage) {}
  ~HostDll() override {
    const LockLent lent;
    FreeLibrary(module());
  }

  HMODULE module() const { return pointer_to<HINSTANCE__>(start()); }

  std::optional<void*> find_symbol(const char* symbol, const char* version) override {
    void* const address =
        version == nullptr && *symbol != '\0' ? windows::export_of(module(), pe::SymbolName::parse(symbol)) : nullptr;
    return address != nullptr ? std::optional(address) : std::nullopt;
  }
  Error lookup_error(const char* symbol, const char* version) override {
    const pe::Image image = read_image();
    return no_such_export(path(), exports_of(image), symbol, version);
  }
  void for_each_segment(FunctionRef<bool(const dlgraft_segment&)> visit) const override {
    list_sections(read_image(), visit);
  }
  void for_each_export(FunctionRef<bool(const dlgraft_export&)> visit) const override {
    const pe::Image image = read_image();
    list_exports(image, exports_of(image), visit);
  }

 private:
  // Empty for a module of a kind that dlgraft does not read, such as one of .NET.
  pe::Image read_image() const {
    auto headers = pe::read_headers({module(), windows::optional_header_of(module()).SizeOfHeaders}, UINT32_MAX);
    return {headers ? std::move(*headers) : pe::Headers(), pointer_to<std::byte>(start())};
  }
  static pe::Exports exports_of(const pe::Image& image) {
    const auto exports = pe::Exports::read(image);
    return exports ? *exports : pe::Exports();
  }
};

arena::Map<HMODULE, std::unique_ptr<HostDll>>& all() {
  static Immortal<arena::Map<HMODULE, std::unique_ptr<HostDll>>> dlls;
  return *dlls;
}

// Takes over a count on the module, which may be null.
Library* adopt(HMODULE module) {
  if (module == nullptr) return nullptr;
  const std::string path = platform::path_of_module(module);
  // If there is one already, the new one goes again, and gives its count back.
  return all().try_emplace(module, std::make_unique<HostDll>(module, path)).first->second.get();
}

HMODULE with_count(DWORD flags, const wchar_t* name_or_address) {
  const LockLent lent;
  HMODULE module = nullptr;
  GetModuleHandleExW(flags, name_or_address, &module);
  return module;
}

HMODULE with_count(Address address) {
  return with_count(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, pointer_to<wchar_t>(address));
}

}  // namespace

Library* find_shared(std::string_view name) {
  HMODULE module = windows::shared_module(name);
  if (pe::lower_case(name).ends_with(".exe") && pe::same_name(name, file_name_of(platform::path_of_module(nullptr)))) {
    module = GetModuleHandleW(nullptr);
  }
  return module != nullptr ? adopt(with_count(address_of(module))) : nullptr;
}

Library* find_loaded(std::string_view name) {
  // A dot keeps Windows from adding ".dll".
  const wchar_t* const end = file_name_of(name).find('.') == name.npos ? L"." : L"";
  return adopt(with_count(0, ((is_path(name) ? platform::full_path(name) : platform::widen(name)) + end).c_str()));
}

Result<Library*> find_in_place_of(const link::Source& source, const Namespace& space) {
  if (source.is_in_archive()) return nullptr;
  const std::wstring path = platform::full_path(source.name());
  if (!pe::same_name(directory_of(platform::narrow(path)), platform::system_folder())) {
    return space.sees_host() ? find_loaded(source.name()) : nullptr;
  }
  HMODULE module = nullptr;
  {
    const LockLent lent;
    module = LoadLibraryExW(path.c_str(), nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  }
  if (module == nullptr) return platform::windows_error(GetLastError(), "Windows cannot load it");
  return adopt(module);
}

void release_unused() noexcept {
  // A load in progress may have one that it has yet to use.
  if (state.mutex.is_kept() || state.collector.has_withdrawn()) return;
  const auto is_unused = [](const auto& entry) { return !entry.second->is_in_use(); };
  // Each deletion lends the lock, so the table may change.
  for (auto found = all().begin(); (found = std::ranges::find_if(all(), is_unused)) != all().end();)
    all().extract(found);
}

void* counted_handle(const Library& dll) { return with_count(dll.start()); }

}  // namespace dlgraft::loader::host_dlls
