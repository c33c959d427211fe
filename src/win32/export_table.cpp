#include "win32/export_table.h"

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
  std::array<uint16_t, 4096> slots_{};  // a record's number, from 1; a test keeps the table under three quarters full
};

}  // namespace

void* ExportRecord::address() const {
  return pointer_to<void*()>(address_of(&getter_offset_) + static_cast<uint64_t>(getter_offset_))();
}

std::optional<Provider> provider_of(std::string_view dll) {
  if (pe::is_listed(dll, "kernel32 kernelbase ntdll psapi api-ms-win-core-*")) return Provider::kernel32;
  if (pe::is_listed(dll, "api-ms-win-crt-* ucrtbase vcruntime140 vcruntime140_1")) return Provider::crt;
  if (pe::is_listed(dll, "msvcrt msvcr80 msvcr90 msvcr100 msvcr110 msvcr120")) return Provider::msvcrt;
  if (pe::is_listed(dll, "advapi32 cryptbase cryptsp sechost api-ms-win-security-*")) return Provider::advapi32;
  if (pe::is_listed(dll, "bcrypt bcryptprimitives")) return Provider::bcrypt;
  if (pe::is_listed(dll, "winmm api-ms-win-mm-*")) return Provider::winmm;
  if (pe::is_listed(dll, "ws2_32 wsock32")) return Provider::ws2_32;
  if (pe::is_part_of_windows(dll)) return Provider::none;
  return std::nullopt;
}

std::string_view dll_name_of(Provider provider) {
  static constexpr char names[][13] = {"kernel32.dll", "ucrtbase.dll", "msvcrt.dll", "advapi32.dll",
                                       "bcrypt.dll",   "winmm.dll",    "ws2_32.dll", ""};
  return names[static_cast<size_t>(provider)];
}

const ExportRecord* find_export(Provider provider, std::string_view name) {
  static const Index index;
  const ExportRecord* record = index.find(provider, name);
  return record == nullptr && provider == Provider::msvcrt ? index.find(Provider::crt, name) : record;
}

const ExportRecord* find_export(Provider provider, const pe::SymbolName& symbol) {
  if (!symbol.is_ordinal()) return find_export(provider, symbol.name);
  static constexpr struct {
    uint8_t ordinal;
    char name[16];
  } of_ws2_32[] = {{111, "WSAGetLastError"}, {112, "WSASetLastError"}, {115, "WSAStartup"}, {116, "WSACleanup"}};
  for (const auto& known : of_ws2_32) {
    if (provider == Provider::ws2_32 && known.ordinal == symbol.ordinal) return find_export(provider, known.name);
  }
  return nullptr;
}

std::span<const ExportRecord> all_exports() {
  return {reinterpret_cast<const ExportRecord*>(__start_win32_exports),
          (address_of(__stop_win32_exports) - address_of(__start_win32_exports)) / sizeof(ExportRecord)};
}

}  // namespace dlgraft::win32
