// The records of a ZIP file, as PKWARE's APPNOTE.TXT lays them out. All are little-endian, and none is aligned.
#pragma once

#include <cstdint>
#include <string_view>

namespace dlgraft::zip {

inline constexpr uint32_t local_signature = 0x04034b50, central_signature = 0x02014b50, end_signature = 0x06054b50,
                          end64_signature = 0x06064b50, locator64_signature = 0x07064b50;

enum class Method : uint16_t { stored = 0, deflated = 8, deflate64 = 9, bzip2 = 12, lzma = 14, zstd = 93, xz = 95 };

inline constexpr uint16_t flag_encrypted = 1 << 0, flag_utf8 = 1 << 11;
// The upper byte of `made_by`.
inline constexpr uint8_t system_unix = 3, system_macos = 19;
// On those two, the upper half of `external_attributes` is the file's mode.
inline constexpr uint32_t mode_type_mask = 0170000, mode_regular = 0100000, mode_link = 0120000;

// A size or an offset with this value stands in the ZIP64 extra field.
inline constexpr uint32_t in_zip64_field = 0xffffffff;
// Android's extra field has an alignment, and then the padding that gives it.
inline constexpr uint16_t zip64_field = 0x0001, alignment_field = 0xd935;

struct [[gnu::packed]] LocalHeader {
  uint32_t signature;
  uint16_t version_needed, flags;
  Method method;
  uint16_t time, date;
  uint32_t crc, packed_size, size;  // zero where a data descriptor follows the data
  uint16_t name_length, extra_length;
};

struct [[gnu::packed]] CentralHeader {
  uint32_t signature;
  uint16_t made_by, version_needed, flags;
  Method method;
  uint16_t time, date;
  uint32_t crc, packed_size, size;
  uint16_t name_length, extra_length, comment_length, disk, internal_attributes;
  uint32_t external_attributes, header_offset;
};

struct ExtraField {
  uint16_t id, size;
};

struct [[gnu::packed]] EndRecord {
  uint32_t signature;
  uint16_t disk, directory_disk, entries_on_disk, entries;
  uint32_t directory_size, directory_offset;
  uint16_t comment_length;
};

// With ZIP64, these two come right before the EndRecord.
struct [[gnu::packed]] EndRecord64 {
  uint32_t signature;
  uint64_t record_size;
  uint16_t made_by, version_needed;
  uint32_t disk, directory_disk;
  uint64_t entries_on_disk, entries, directory_size, directory_offset;
};

struct [[gnu::packed]] Locator64 {
  uint32_t signature, record_disk;
  uint64_t record_offset;
  uint32_t disks;
};

// A bundle is an archive whose comment is this, and then the number of its format.
inline constexpr std::string_view bundle_mark = "dlgraft bundle ";
inline constexpr std::string_view bundle_format = "1";

inline constexpr uint64_t max_directory_size = uint64_t{64} << 20;
inline constexpr uint64_t max_entry_size = uint64_t{2} << 30;

}  // namespace dlgraft::zip
