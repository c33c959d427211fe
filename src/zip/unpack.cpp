#include "zip/unpack.h"

#include <array>

#include "base/lifetime.h"

namespace dlgraft::zip {
namespace {

// Row n gives the remainder of a byte that is followed by n more, so that eight bytes take one step. zlib's own crc32
// would make stored entries depend on it.
constexpr auto crc_tables = [] {
  constexpr uint32_t polynomial = 0xedb88320;
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * polynomial;
      table[byte] = remainder;
    }
  }
  return tables;
}();

uint32_t crc_of(Bytes bytes) {
  uint32_t crc = UINT32_MAX;
  for (; const auto next = bytes.read<uint64_t>(0); bytes = bytes.from(sizeof(uint64_t))) {
    const uint64_t word = *next ^ std::exchange(crc, 0);
#pragma GCC unroll 8
    for (size_t byte = 0; byte < sizeof word; ++byte) crc ^= crc_tables[7 - byte][word >> 8 * byte & 0xff];
  }
  for (const char byte : bytes.as_text()) crc = crc >> 8 ^ crc_tables[0][static_cast<uint8_t>(crc) ^ uint8_t(byte)];
  return ~crc;
}

void* allocate_for_zlib(void* /*opaque*/, unsigned count, unsigned size) noexcept try {
  return arena::allocate_aligned(size_t{count} * size, arena::alignment);
} catch (const std::bad_alloc&) {
  return nullptr;
}

void release_for_zlib(void* /*opaque*/, void* block) noexcept {
  arena::release_aligned(static_cast<std::byte*>(block));
}

// zlib's z_stream, whose layout is fixed for as long as its soname is.
struct ZlibStream {
  const std::byte* next_in = nullptr;
  unsigned avail_in = 0;
  unsigned long total_in = 0;
  std::byte* next_out = nullptr;
  unsigned avail_out = 0;
  unsigned long total_out = 0;
  const char* message = nullptr;
  void* state = nullptr;
  decltype(&allocate_for_zlib) allocate = allocate_for_zlib;
  decltype(&release_for_zlib) release = release_for_zlib;
  void* opaque = nullptr;
  int data_type = 0;
  unsigned long adler = 0;
  unsigned long reserved = 0;
};
static_assert(max_entry_size <= UINT32_MAX, "avail_out holds a whole entry");

Result<void> inflate(const Zlib& zlib, Read read, FileOffset data, uint64_t packed_size, std::span<std::byte> out) {
  constexpr int z_ok = 0, z_mem_error = -4, z_no_flush = 0, raw_deflate = -15;
  const auto start = reinterpret_cast<int (*)(ZlibStream*, int, const char*, int)>(zlib.inflate_init2);
  const auto step = reinterpret_cast<int (*)(ZlibStream*, int)>(zlib.inflate);
  const auto end = reinterpret_cast<int (*)(ZlibStream*)>(zlib.inflate_end);

  ZlibStream stream{.next_out = out.data(), .avail_out = static_cast<unsigned>(out.size())};
  int status = start(&stream, raw_deflate, "1", sizeof stream);
  const ScopeExit finish([&] { end(&stream); });
  const size_t chunk_size = std::clamp<size_t>(out.size(), 1 << 10, 64 << 10);
  const arena::Buffer chunk(chunk_size);
  for (uint64_t done = 0; status == z_ok && stream.avail_out != 0; status = step(&stream, z_no_flush)) {
    if (stream.avail_in != 0) continue;
    stream.next_in = chunk.data();
    stream.avail_in = static_cast<unsigned>(std::min<uint64_t>(chunk_size, packed_size - done));
    DLGRAFT_TRY(read(data + done, {chunk.data(), stream.avail_in}));
    done += stream.avail_in;
  }
  if (status == z_mem_error) throw std::bad_alloc();
  if (stream.avail_out == 0) return {};
  return damaged("the entry cannot be inflated: ", stream.message != nullptr ? stream.message : "it ends too soon");
}

}  // namespace

Result<void> unpack(const Entry& entry, FileOffset data, Read read, const Zlib& zlib, std::span<std::byte> out) {
  DLGRAFT_TRY(entry.method == Method::stored ? read(data, out) : inflate(zlib, read, data, entry.packed_size, out));
  if (out.size() != entry.size || crc_of({out.data(), out.size()}) == entry.crc) return {};
  return damaged("the entry does not match its CRC");
}

}  // namespace dlgraft::zip
