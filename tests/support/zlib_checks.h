// What every Windows build of zlib must get right.
#pragma once

#include "support/dlls.h"
#include "support/expect.h"
#include "support/process.h"

namespace dlgraft::test {

inline void check_zlib_round_trip(const LoadedDll& zlib) {
  EXPECT_EQ(zlib.call<uint32_t>("crc32", 0U, "123456789", 9U), 0xcbf43926);
  const std::string text = sample_text(300'000);
  const auto text_size = static_cast<uint32_t>(text.size());
  std::string packed(text_size, '\0');
  std::string unpacked(text_size, '\0');
  uint32_t packed_size = text_size;
  uint32_t unpacked_size = text_size;
  ASSERT_EQ(zlib.call("compress2", packed.data(), &packed_size, text.data(), text_size, 6), 0);
  EXPECT_LT(packed_size, text_size / 2);
  ASSERT_EQ(zlib.call("uncompress", unpacked.data(), &unpacked_size, packed.data(), packed_size), 0);
  EXPECT_TRUE(unpacked == text);
}

// Against the host's gzip, in both directions.
inline void check_zlib_gzip_files(const LoadedDll& zlib) {
  const TemporaryFolder folder;
  const std::string text = sample_text(100'000);
  const auto text_size = static_cast<uint32_t>(text.size());
  void* file = zlib.call<void*>("gzopen", (folder / "written.gz").c_str(), "wb");
  ASSERT_NE(file, nullptr);
  EXPECT_EQ(zlib.call("gzwrite", file, text.data(), text_size), text_size);
  EXPECT_EQ(zlib.call("gzprintf", file, "%s %ld %I64d", "end", -5, int64_t{1} << 40), 20);
  EXPECT_EQ(zlib.call("gzclose", file), 0);
  EXPECT_TRUE(run({"gzip", "-dc", folder / "written.gz"}).out == text + "end -5 1099511627776");

  ASSERT_EQ(run({"gzip", folder.write("given", text)}).status, 0);
  file = zlib.call<void*>("gzopen", (folder / "given.gz").c_str(), "rb");
  ASSERT_NE(file, nullptr);
  std::string unpacked(text_size, '\0');
  EXPECT_EQ(zlib.call("gzread", file, unpacked.data(), text_size), text_size);
  EXPECT_TRUE(unpacked == text);
  EXPECT_EQ(zlib.call("gzclose", file), 0);
  EXPECT_EQ(zlib.call<void*>("gzopen", (folder / "absent.gz").c_str(), "rb"), nullptr);
}

}  // namespace dlgraft::test
