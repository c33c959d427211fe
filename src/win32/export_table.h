// What dlgraft provides in place of Windows' own DLLs. Asking runs none of it, so offline reports can ask too.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace dlgraft::pe {
struct SymbolName;
}

namespace dlgraft::win32 {

// A family of system DLLs that share their exports. families() names the DLLs of each.
enum class Provider : uint8_t {
  crt,     // also all that `msvcrt` does not define itself
  msvcrt,  // where msvcrt.dll and msvcr*.dll differ from ucrtbase.dll
  kernel32,
  advapi32,
  bcrypt,
  combase,
  crypt32,
  d3d11,
  d3d12,
  dbghelp,
  dnsapi,
  dxgi,
  gdi32,
  iphlpapi,
  netapi32,
  oleaut32,
  pathcch,
  pdh,
  powrprof,
  rpcrt4,
  setupapi,
  shell32,
  shlwapi,
  user32,
  userenv,
  version,
  winhttp,
  winmm,
  ws2_32,
  wsock32,     // defines nothing, and has all of ws2_32 under ordinals of its own
  kernelbase,  // defines nothing, and has what the core of Windows has under any other name
  none,        // a part of Windows of which dlgraft provides nothing, such as opengl32
};

struct Family {
  Provider provider;
  char dll[16];     // the one that stands for the family
  char others[96];  // as pe::is_listed takes them
};
// In the order of Provider, without `none`.
std::span<const Family> families();

enum class ExportKind : uint8_t { function, data };

constexpr uint16_t hash_of_name(std::string_view name) {
  uint32_t hash = 0;
  for (const char letter : name) hash = hash * 31 + static_cast<uint8_t>(letter);
  return static_cast<uint16_t>((hash * 0x9e3779b1) >> 17);
}

// Laid out by WIN32_RECORD, and never copied: its offsets count from where they stand.
class ExportRecord {
 public:
  ExportRecord(const ExportRecord&) = delete;

  std::string_view name() const { return reinterpret_cast<const char*>(&name_offset_) + name_offset_; }
  uint16_t hash() const { return hash_; }
  Provider provider() const { return provider_; }
  ExportKind kind() const { return kind_; }
  // For a live load only: it may set up the data that it points at.
  void* address() const;

 private:
  int32_t getter_offset_;
  int32_t name_offset_;
  uint16_t hash_;
  Provider provider_;
  ExportKind kind_;
};

// Nothing if `dll` is not part of Windows. Letter case and the ".dll" do not matter.
std::optional<Provider> provider_of(std::string_view dll);
// The DLL that stands for the family, such as "kernel32.dll".
std::string_view dll_name_of(Provider provider);

// Null if it is not provided.
const ExportRecord* find_export(Provider provider, std::string_view name);
// It also knows the few ordinals that Windows has fixed.
const ExportRecord* find_export(Provider provider, const pe::SymbolName& symbol);
// In no order.
std::span<const ExportRecord> all_exports();

}  // namespace dlgraft::win32
