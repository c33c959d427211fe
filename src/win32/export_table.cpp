#include "win32/export_table.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.h"
#include "base/units.h"
#include "pe/imports.h"
#include "pe/windows_dlls.h"

// The linker marks the ends of the section.
extern "C" [[gnu::visibility("hidden")]] const std::byte __start_win32_exports[], __stop_win32_exports[];

namespace dlgraft::win32 {
namespace {

static_assert(sizeof(ExportRecord) == 12);

// Open addressing over the records' own hashes, so that building it reads no name.
class Index {
 public:
  Index() {
    uint16_t number = 0;
    for (const ExportRecord& record : all_exports()) {
      size_t slot = record.hash() % slots_.size();
      while (slots_[slot] != 0) slot = (slot + 1) % slots_.size();
      slots_[slot] = ++number;
    }
  }

  const ExportRecord* find(Provider provider, std::string_view name) const {
    const uint16_t hash = hash_of_name(name);
    for (size_t slot = hash % slots_.size(); slots_[slot] != 0; slot = (slot + 1) % slots_.size()) {
      const ExportRecord& record = all_exports()[slots_[slot] - 1];
      if (record.hash() == hash && record.provider() == provider && record.name() == name) return &record;
    }
    return nullptr;
  }

 private:
  std::array<uint16_t, 8192> slots_{};  // a record's number, from 1; a test keeps the table under three quarters full
};

// The first that lists a DLL has it.
constexpr Family known_families[] = {
    {Provider::crt, "ucrtbase.dll", "api-ms-win-crt-* vcruntime140"},
    {Provider::msvcrt, "msvcrt.dll", "msvcr80 msvcr90 msvcr100 msvcr110 msvcr120"},
    {Provider::kernel32, "kernel32.dll", "ntdll psapi"},
    {Provider::advapi32, "advapi32.dll",
     "cryptbase cryptsp sechost api-ms-win-security-* api-ms-win-eventing-* api-ms-win-service-*"},
    {Provider::bcrypt, "bcrypt.dll", "bcryptprimitives"},
    {Provider::combase, "combase.dll", "ole32 api-ms-win-core-com-* api-ms-win-core-winrt-*"},
    {Provider::crypt32, "crypt32.dll", ""},
    {Provider::d3d11, "d3d11.dll", ""},
    {Provider::d3d12, "d3d12.dll", ""},
    {Provider::dbghelp, "dbghelp.dll", "imagehlp"},
    {Provider::dnsapi, "dnsapi.dll", ""},
    {Provider::dxgi, "dxgi.dll", ""},
    {Provider::gdi32, "gdi32.dll", ""},
    {Provider::iphlpapi, "iphlpapi.dll", ""},
    {Provider::netapi32, "netapi32.dll", ""},
    {Provider::oleaut32, "oleaut32.dll", ""},
    {Provider::pathcch, "pathcch.dll", "api-ms-win-core-path-*"},
    {Provider::pdh, "pdh.dll", ""},
    {Provider::powrprof, "powrprof.dll", "api-ms-win-power-*"},
    {Provider::rpcrt4, "rpcrt4.dll", ""},
    {Provider::setupapi, "setupapi.dll", "cfgmgr32 api-ms-win-devices-config-*"},
    {Provider::shell32, "shell32.dll", ""},
    {Provider::shlwapi, "shlwapi.dll", ""},
    {Provider::user32, "user32.dll", ""},
    {Provider::userenv, "userenv.dll", ""},
    {Provider::version, "version.dll", ""},
    {Provider::winhttp, "winhttp.dll", ""},
    {Provider::winmm, "winmm.dll", "api-ms-win-mm-*"},
    {Provider::ws2_32, "ws2_32.dll", ""},
    {Provider::wsock32, "wsock32.dll", ""},
    {Provider::kernelbase, "kernelbase.dll", "api-ms-win-core-*"},
};
static_assert(std::size(known_families) == static_cast<size_t>(Provider::none) &&
              std::ranges::all_of(known_families, [](const Family& family) {
                return &family == &known_families[static_cast<size_t>(family.provider)];
              }));

constexpr Provider in_kernelbase[] = {Provider::kernel32, Provider::advapi32, Provider::pathcch,
                                      Provider::shlwapi,  Provider::user32,   Provider::version};

bool is_also_in_kernel32(std::string_view name) {
  return (name.starts_with("Reg") && !name.starts_with("Register")) || name == "OpenProcessToken" ||
         name == "OpenThreadToken";
}

}  // namespace

std::span<const Family> families() { return known_families; }

void* ExportRecord::address() const {
  return pointer_to<void*()>(address_of(&getter_offset_) + static_cast<uint64_t>(getter_offset_))();
}

std::optional<Provider> provider_of(std::string_view dll) {
  const std::string stem = pe::stem_of(dll);
  for (const Family& family : known_families) {
    const std::string_view first = family.dll;
    if (stem == first.substr(0, first.find('.')) || pe::has_stem(family.others, stem)) return family.provider;
  }
  return pe::is_part_of_windows(dll) ? std::optional(Provider::none) : std::nullopt;
}

std::string_view dll_name_of(Provider provider) {
  return provider != Provider::none ? known_families[static_cast<size_t>(provider)].dll : "";
}

const ExportRecord* find_export(Provider provider, std::string_view name) {
  static const Index index;
  if (provider == Provider::kernelbase) {
    for (const Provider part : in_kernelbase) {
      if (const ExportRecord* record = index.find(part, name)) return record;
    }
  }
  if (const ExportRecord* record = index.find(provider, name)) return record;
  if (provider == Provider::kernel32 && is_also_in_kernel32(name)) return index.find(Provider::advapi32, name);
  if (provider == Provider::wsock32) return index.find(Provider::ws2_32, name);
  return provider == Provider::msvcrt ? index.find(Provider::crt, name) : nullptr;
}

const ExportRecord* find_export(Provider provider, const pe::SymbolName& symbol) {
  return find_export(provider,
                     symbol.is_ordinal() ? pe::name_of_ordinal(dll_name_of(provider), symbol.ordinal) : symbol.name);
}

std::span<const ExportRecord> all_exports() {
  return {reinterpret_cast<const ExportRecord*>(__start_win32_exports),
          (address_of(__stop_win32_exports) - address_of(__start_win32_exports)) / sizeof(ExportRecord)};
}

}  // namespace dlgraft::win32
