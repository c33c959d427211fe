// The structures of a PE32+ file, as Microsoft's "PE Format" lays them out.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dlgraft::pe {

inline constexpr size_t dos_header_size = 64;
inline constexpr size_t pe_offset_field = 0x3c;
inline constexpr uint32_t pe_signature = 0x4550;
inline constexpr uint16_t pe32_magic = 0x10b;
inline constexpr uint16_t pe32_plus_magic = 0x20b;

enum class Machine : uint16_t { x86 = 0x14c, arm = 0x1c4, itanium = 0x200, x64 = 0x8664, arm64 = 0xaa64 };

struct FileHeader {
  static constexpr uint16_t relocations_stripped = 0x1;
  static constexpr uint16_t dll = 0x2000;

  Machine machine;
  uint16_t section_count;
  uint32_t timestamp;
  uint32_t symbol_table;
  uint32_t symbol_count;
  uint16_t optional_header_size;
  uint16_t characteristics;
};

// Without the directories that follow it.
struct OptionalHeader {
  uint16_t magic;
  uint8_t linker_version[2];
  uint32_t code_size;
  uint32_t initialized_data_size;
  uint32_t uninitialized_data_size;
  uint32_t entry_point;
  uint32_t code_base;
  uint64_t image_base;
  uint32_t section_alignment;
  uint32_t file_alignment;
  uint16_t versions[6];
  uint32_t win32_version;
  uint32_t image_size;
  uint32_t headers_size;
  uint32_t checksum;
  uint16_t subsystem;
  uint16_t dll_characteristics;
  uint64_t stack_and_heap_sizes[4];
  uint32_t loader_flags;
  uint32_t directory_count;
};
// In a 32-bit image the directories start here instead.
inline constexpr size_t pe32_optional_header_size = 96;

struct DataDirectory {
  uint32_t address;
  uint32_t size;
};

enum class Directory : uint8_t {
  exports = 0,
  imports = 1,
  resources = 2,
  exceptions = 3,
  base_relocations = 5,
  debug = 6,
  tls = 9,
  load_config = 10,
  delay_imports = 13,
  clr = 14,
};
inline constexpr size_t max_directories = 16;

struct SectionHeader {
  static constexpr uint32_t discardable = 0x02000000;
  static constexpr uint32_t execute = 0x20000000;
  static constexpr uint32_t read = 0x40000000;
  static constexpr uint32_t write = 0x80000000;

  char name[8];
  uint32_t virtual_size;
  uint32_t address;
  uint32_t file_size;
  uint32_t file_offset;
  uint32_t object_file_fields[3];
  uint32_t characteristics;
};

#pragma pack(push, 2)
struct CoffSymbol {
  uint32_t short_name;  // with the next field, up to 8 letters; or zero
  uint32_t long_name;   // then an offset in the strings
  uint32_t value;       // from the start of its section
  uint16_t section;     // from 1
  uint16_t type;
  uint8_t storage_class;
  uint8_t further_records;
};
#pragma pack(pop)

struct ImportDescriptor {
  uint32_t lookup_table;  // zero where the address table stands in for it
  uint32_t timestamp;
  uint32_t forwarder_chain;
  uint32_t name;
  uint32_t address_table;
};
inline constexpr uint64_t import_by_ordinal = uint64_t{1} << 63;

struct DelayImportDescriptor {
  static constexpr uint32_t uses_rvas = 1;

  uint32_t attributes;
  uint32_t name;
  uint32_t module_handle;
  uint32_t address_table;
  uint32_t lookup_table;
  uint32_t bound_table;
  uint32_t unload_table;
  uint32_t timestamp;
};

struct ExportDirectory {
  uint32_t characteristics;
  uint32_t timestamp;
  uint16_t version[2];
  uint32_t name;
  uint32_t ordinal_base;
  uint32_t address_count;
  uint32_t name_count;
  uint32_t address_table;
  uint32_t name_table;
  uint32_t ordinal_table;
};

struct RelocationBlock {
  uint32_t page;
  uint32_t size;  // with this header
};

enum class RelocationType : uint8_t { padding = 0, high_low = 3, dir64 = 10 };

// Its addresses are absolute, and subject to base relocation.
struct TlsDirectory {
  uint64_t data_start;
  uint64_t data_end;
  uint64_t index;
  uint64_t callbacks;
  uint32_t zero_fill;
  uint32_t characteristics;
};

// Offsets in the load configuration, which starts with its own size and has grown over the years.
inline constexpr size_t security_cookie_field = 88;
inline constexpr size_t hybrid_metadata_field = 200;

static_assert(sizeof(FileHeader) == 20 && sizeof(OptionalHeader) == 112 && sizeof(SectionHeader) == 40);

}  // namespace dlgraft::pe
