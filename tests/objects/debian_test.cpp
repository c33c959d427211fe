// Debian's own archives, with answers that are known from elsewhere.
#include "objects/host.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

class DebianArchive : public testing::Test {
 protected:
  void SetUp() override {
    if (is_emulated()) GTEST_SKIP() << "the archives are installed for this machine's CPU alone";
  }
  static Library load_system(const std::string& name) {
    return Library::load("/usr/lib/" + own_cpu + "-linux-gnu/" + name).value();
  }
};

TEST_F(DebianArchive, ZlibWritesWhatGzipReads) {
  const Library zlib = load_system("libz.a");
  EXPECT_EQ(call<unsigned long>(zlib, "crc32", 0UL, "123456789", 9U), 0xcbf43926);
  std::string text;
  for (int line = 0; line < 20'000; ++line) text += "line " + std::to_string(line * line) + "\n";
  const TemporaryFolder folder;
  void* const file = call<void*>(zlib, "gzopen", (folder / "text.gz").c_str(), "wb");
  ASSERT_NE(file, nullptr);
  EXPECT_EQ(call(zlib, "gzputs", file, text.c_str()), text.size());
  EXPECT_EQ(call(zlib, "gzclose", file), 0);
  EXPECT_LT(read_file(folder / "text.gz").size(), text.size() / 2);
  EXPECT_TRUE(run({"gzip", "-dc", folder / "text.gz"}).out == text);
}

TEST_F(DebianArchive, SqliteAnswersQueries) {
  const Library sqlite = load_system("libsqlite3.a");
  const TemporaryFolder folder;
  void* database = nullptr;
  ASSERT_EQ(call(sqlite, "sqlite3_open", (folder / "test.db").c_str(), &database), 0);
  const auto add_row =
      +[](std::string* rows, int, char** values, char**) { return *rows += values[0], *rows += ";", 0; };
  const char* const statements = R"(
      pragma synchronous = off;
      create table numbers as with recursive n(i) as (select 1 union all select i + 1 from n where i < 1000) select i from n;
      select sum(i * i) from numbers;
      select pow(2, 10);
      create virtual table texts using fts5(body);
      insert into texts values ('a static archive'), ('a shared library');
      select body from texts where texts match 'archive';)";
  std::string rows;
  EXPECT_EQ(call(sqlite, "sqlite3_exec", database, statements, add_row, &rows, nullptr), 0);
  EXPECT_EQ(rows, "333833500;1024.0;a static archive;");
  EXPECT_EQ(call(sqlite, "sqlite3_close", database), 0);
  EXPECT_EQ(call(sqlite, "sqlite3_shutdown"), 0);
}

std::string in_hex(const std::array<unsigned char, 32>& bytes, size_t size) {
  std::string text;
  for (size_t at = 0; at < size; ++at) text += {"0123456789abcdef"[bytes[at] / 16], "0123456789abcdef"[bytes[at] % 16]};
  return text;
}

// The vectors are those of FIPS 180 and FIPS 197.
TEST_F(DebianArchive, OpensslDigestsAndEncrypts) {
  const Library crypto = load_system("libcrypto.a");
  std::array<unsigned char, 32> out{};
  ASSERT_EQ(call(crypto, "EVP_Q_digest", nullptr, "SHA256", nullptr, "abc", size_t{3}, out.data(), nullptr), 1);
  EXPECT_EQ(in_hex(out, 32), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");

  std::array<unsigned char, 16> key{};
  std::array<unsigned char, 16> plain{};
  for (unsigned char at = 0; at < 16; ++at) key[at] = at, plain[at] = static_cast<unsigned char>(at * 0x11);
  void* const context = call<void*>(crypto, "EVP_CIPHER_CTX_new");
  int size = 0;
  ASSERT_EQ(call(crypto, "EVP_EncryptInit", context, call<void*>(crypto, "EVP_aes_128_ecb"), key.data(), nullptr), 1);
  EXPECT_EQ(call(crypto, "EVP_EncryptUpdate", context, out.data(), &size, plain.data(), 16), 1);
  EXPECT_EQ(in_hex(out, 16), "69c4e0d86a7b0430d8cdb78070b4c55a");
  call<void>(crypto, "EVP_CIPHER_CTX_free", context);

  // Its assembly asks for the processor's features from a fragment of the section .init.
  if (own_cpu == "x86_64") {
    EXPECT_NE(call<const char*>(crypto, "OPENSSL_info", 1008 /* OPENSSL_INFO_CPU_SETTINGS */), nullptr);
  }
}

}  // namespace
}  // namespace dlgraft::test
