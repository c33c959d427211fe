#include "win32/export_table.h"

#include <array>
#include <string>

#include "base/text.h"
#include "base/units.h"
#include "pe/imports.h"
#include "pe/names.h"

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

// Whether `stem` is among the words of `list`. A word that ends in '*' is a prefix.
bool is_listed(std::string_view stem, std::string_view list) {
  while (!list.empty()) {
    const std::string_view word = take_field(list, " ");
    if (word.ends_with('*') ? stem.starts_with(word.substr(0, word.size() - 1)) : stem == word) return true;
  }
  return false;
}

constexpr std::string_view other_parts_of_windows =
    "api-ms-* ext-ms-* authz avrt bluetoothapis cabinet cfgmgr32 combase comctl32 comdlg32 credui crypt32 cryptui d2d1 "
    "d3d9 d3d10 d3d11 d3d12 d3dcompiler_47 dbgcore dbgeng dbghelp dcomp ddraw dhcpcsvc dinput8 dnsapi dsound dwmapi "
    "dwrite dxcore dxgi dxva2 gdi32 gdiplus glu32 hid httpapi imagehlp imm32 iphlpapi ktmw32 mf mfplat mfreadwrite "
    "mmdevapi mpr msacm32 mscms msi msimg32 mswsock ncrypt netapi32 normaliz ntdsapi odbc32 ole32 oleacc oleaut32 "
    "opengl32 pathcch pdh powrprof propsys rpcrt4 rstrtmgr secur32 setupapi shcore shell32 shlwapi sspicli "
    "uiautomationcore urlmon user32 userenv usp10 uxtheme version wer wevtapi windowscodecs winhttp wininet winscard "
    "winspool.drv wintrust winusb wldap32 wtsapi32 xinput1_4 xmllite";

}  // namespace

void* ExportRecord::address() const {
  return pointer_to<void*()>(address_of(&getter_offset_) + static_cast<uint64_t>(getter_offset_))();
}

std::optional<Provider> provider_of(std::string_view dll) {
  std::string stem = pe::lower_case(dll);
  if (stem.ends_with(".dll")) stem.resize(stem.size() - 4);
  if (is_listed(stem, "kernel32 kernelbase ntdll psapi api-ms-win-core-*")) return Provider::kernel32;
  if (is_listed(stem, "api-ms-win-crt-* ucrtbase vcruntime140 vcruntime140_1")) return Provider::crt;
  if (is_listed(stem, "msvcrt msvcr80 msvcr90 msvcr100 msvcr110 msvcr120")) return Provider::msvcrt;
  if (is_listed(stem, "advapi32 cryptbase cryptsp sechost api-ms-win-security-*")) return Provider::advapi32;
  if (is_listed(stem, "bcrypt bcryptprimitives")) return Provider::bcrypt;
  if (is_listed(stem, "winmm api-ms-win-mm-*")) return Provider::winmm;
  if (is_listed(stem, "ws2_32 wsock32")) return Provider::ws2_32;
  if (is_listed(stem, other_parts_of_windows)) return Provider::none;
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
