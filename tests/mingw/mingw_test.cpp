// Real DLLs from Debian, which MinGW built for x64.
#include <array>
#include <thread>

#include "support/zlib_checks.h"

namespace dlgraft::test {
namespace {

constexpr const char* zlib_path = "/usr/x86_64-w64-mingw32/lib/zlib1.dll";
constexpr const char* gcrypt_path = "/usr/x86_64-w64-mingw32/bin/libgcrypt-20.dll";

DllOptions with_gcc_runtime() {
  DllOptions options;
  const Finished found = run({"x86_64-w64-mingw32-gcc-posix", "-print-file-name=libgomp-1.dll"});
  dlgraft_options_add_search_path(options, found.out.substr(0, found.out.rfind('/')).c_str());
  dlgraft_options_add_search_path(options, "/usr/x86_64-w64-mingw32/lib");
  return options;
}

template <size_t size>
std::string hex(const std::array<uint8_t, size>& bytes) {
  std::string text;
  for (const uint8_t byte : bytes) text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return text;
}

TEST(Zlib, MakesTheRoundTrip) { check_zlib_round_trip(LoadedDll(zlib_path)); }
TEST(Zlib, ExchangesFilesWithGzip) { check_zlib_gzip_files(LoadedDll(zlib_path)); }

TEST(Zlib, WorksFromAPreparedImageAtEitherAddress) {
  const TemporaryFolder cache;
  const auto load = [&] {
    const DllOptions options;
    dlgraft_options_set_cache_dir(options, cache.path().c_str());
    return LoadedDll(zlib_path, options);
  };
  load();
  for (const LoadedDll& zlib : {load(), load()}) {
    EXPECT_EQ(dlgraft_library_origin(zlib), DLGRAFT_ORIGIN_PREPARED);
    check_zlib_round_trip(zlib);
  }
}

class Gcrypt : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(gcrypt_.call<const char*>("gcry_check_version", "1.8.0"), nullptr); }
  const LoadedDll gcrypt_{gcrypt_path};
};

// The example of FIPS 180-2, appendix B.1.
TEST_F(Gcrypt, HashesWithSha256) {
  std::array<uint8_t, 32> digest{};
  gcrypt_.call<void>("gcry_md_hash_buffer", gcrypt_.call("gcry_md_map_name", "SHA256"), digest.data(), "abc",
                     size_t{3});
  EXPECT_EQ(hex(digest), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

// The example of FIPS 197, appendix C.1.
TEST_F(Gcrypt, EncryptsWithAes) {
  constexpr int ecb_mode = 1;
  std::array<uint8_t, 16> key{};
  std::array<uint8_t, 16> block{};
  for (uint8_t index = 0; index < 16; ++index) {
    key[index] = index;
    block[index] = static_cast<uint8_t>(index * 0x11);
  }
  void* cipher = nullptr;
  ASSERT_EQ(gcrypt_.call("gcry_cipher_open", &cipher, gcrypt_.call("gcry_cipher_map_name", "AES"), ecb_mode, 0), 0);
  ASSERT_EQ(gcrypt_.call("gcry_cipher_setkey", cipher, key.data(), key.size()), 0);
  ASSERT_EQ(gcrypt_.call("gcry_cipher_encrypt", cipher, block.data(), block.size(), nullptr, size_t{0}), 0);
  gcrypt_.call<void>("gcry_cipher_close", cipher);
  EXPECT_EQ(hex(block), "69c4e0d86a7b0430d8cdb78070b4c55a");
}

// It gathers entropy from the registry, the desktop and the network's statistics, where it finds nothing.
TEST_F(Gcrypt, MakesRandomBytes) {
  constexpr int strong = 1;
  std::array<uint64_t, 2> first{}, second{};
  for (auto* bytes : {&first, &second}) gcrypt_.call<void>("gcry_randomize", bytes->data(), sizeof *bytes, strong);
  EXPECT_NE(first, second);
  EXPECT_NE(first[0], first[1]);
}

TEST_F(Gcrypt, ExplainsAnErrorThroughItsDependency) {
  void* cipher = nullptr;
  EXPECT_STREQ(gcrypt_.call<const char*>("gcry_strerror", gcrypt_.call("gcry_cipher_open", &cipher, 9999, 1, 0)),
               "Invalid cipher algorithm");
}

TEST(Gomp, RunsAParallelLoop) {
  // Never freed: libgomp's idle threads stay inside it, as they do on Windows.
  static const auto* const dll = new LoadedDll(dll_path("parallel"), with_gcc_runtime());
  const auto check = [] {
    std::array<int, 4> seen{};
    EXPECT_EQ(dll->call<int64_t>("sum_of_squares", 100'000, 4, seen.data()), 333'338'333'350'000);
    EXPECT_EQ(seen, (std::array{1, 1, 1, 1}));
  };
  check();
  check();
  std::thread(check).join();
}

TEST(Libstdcxx, ConstructsALocalStaticOnceAndDestroysItAtUnload) {
  int destructions = 0;
  LoadedDll dll(dll_path("statics"), with_gcc_runtime());
  const auto touch = [&] { EXPECT_EQ(dll.call("touch_local_static", &destructions), 2); };
  std::thread other(touch);
  touch();
  other.join();
  EXPECT_EQ(destructions, 0);
  dll.free();
  EXPECT_EQ(destructions, 2);
}

}  // namespace
}  // namespace dlgraft::test
