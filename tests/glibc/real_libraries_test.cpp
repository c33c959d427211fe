// Debian's libraries give right answers. Their functions are declared where they are called, so no headers are needed.
#include <cstring>

#include "glibc/scenario.h"

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(RealLibraries);

// A cross build unpacks the other architecture's packages into a folder. A native one finds them as any program does.
std::string debian(const std::string& soname) { return is_emulated() ? output_path("debian/lib/" + soname) : soname; }
RunSettings with_debians_libraries() {
  return is_emulated() ? RunSettings{.environment = {"LD_LIBRARY_PATH=" + debian("")}} : RunSettings{};
}

SCENARIO(RealLibraries, ZlibRoundTrip) {
  const Library zlib(loader, debian("libz.so.1"));
  std::string text;
  for (int i = 0; i < 5000; ++i) text += std::to_string(i * i % 97);
  std::string packed(text.size(), '\0');
  std::string unpacked(text.size(), '\0');
  unsigned long packed_size = packed.size();
  unsigned long unpacked_size = unpacked.size();
  ASSERT_EQ(zlib.call("compress", packed.data(), &packed_size, text.data(), text.size()), 0);
  EXPECT_LT(packed_size, text.size() / 10);
  ASSERT_EQ(zlib.call("uncompress", unpacked.data(), &unpacked_size, packed.data(), packed_size), 0);
  EXPECT_EQ(unpacked, text);
  EXPECT_EQ(zlib.call<unsigned long>("crc32", 0UL, "123456789", 9U), 0xcbf43926U);
}

SCENARIO(RealLibraries, SqliteQuery) {
  const TemporaryFolder folder;
  const Library sqlite(loader, debian("libsqlite3.so.0"));
  void* database = nullptr;
  ASSERT_EQ(sqlite.call("sqlite3_open", (folder / "numbers.db").c_str(), &database), 0);
  const char* const script =
      "create table t as with recursive c(n) as (select 1 union all select n + 1 from c where n < 100) select n from c;"
      "select sum(n) || ' ' || sqrt(max(n)) from t";
  const auto keep_row = +[](void* answer, int, char** columns, char**) {
    *static_cast<std::string*>(answer) = columns[0];
    return 0;
  };
  std::string answer;
  EXPECT_EQ(sqlite.call("sqlite3_exec", database, script, keep_row, &answer, nullptr), 0);
  EXPECT_EQ(answer, "5050 10.0");
  EXPECT_EQ(sqlite.call("sqlite3_close", database), 0);
}

std::string digest_of_abc(const Library& crypto, const char* algorithm) {
  unsigned char digest[64];
  size_t size = 0;
  crypto.call("EVP_Q_digest", nullptr, algorithm, nullptr, "abc", size_t{3}, digest, &size);
  std::string hex;
  for (size_t i = 0; i < size; ++i) hex += {"0123456789abcdef"[digest[i] >> 4], "0123456789abcdef"[digest[i] & 15]};
  return hex;
}

SCENARIO(RealLibraries, OpensslDigestsAlsoFromAProviderThatItOpens) {
  const Library crypto(loader, debian("libcrypto.so.3"));
  EXPECT_EQ(digest_of_abc(crypto, "SHA256"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  if (is_emulated()) setenv("OPENSSL_MODULES", debian("ossl-modules").c_str(), 1);
  ASSERT_NE(crypto.call<void*>("OSSL_PROVIDER_load", nullptr, "legacy"), nullptr);
  EXPECT_EQ(digest_of_abc(crypto, "MD4"), "a448017aaf21d8525fc10ae87aa6729d");
  const Library ssl(loader, debian("libssl.so.3"));
  void* const context = ssl.call<void*>("SSL_CTX_new", ssl.call<void*>("TLS_client_method"));
  ASSERT_NE(context, nullptr);
  ssl.call<void>("SSL_CTX_free", context);
  EXPECT_EQ(System::loader.is_loaded("libcrypto.so.3"), !loader.has(Difference::absent_from_the_system_loaders_list));
}

void expect_c_host_to_run(const Loader& loader, const std::string& plugin, const std::string& runtime) {
  const Finished run = loader.run_host(
      "c_host_shared", {"load", elf_fixture(plugin), "call", "check", "lacks", runtime}, with_debians_libraries());
  EXPECT_PRINTS(
      run, loader.has(Difference::absent_from_the_system_loaders_list) ? "ok\nok\n" : "ok\nthe system loader has it\n");
}

SCENARIO(RealLibraries, CxxPluginOnLibstdcxxFromACHost) {
  expect_c_host_to_run(loader, "cxx_runtime/libplugin.so", "libstdc++.so.6");
}

SCENARIO(RealLibraries, OpenmpPluginOnLibgomp) { expect_c_host_to_run(loader, "openmp/libsum.so", "libgomp.so.1"); }

// A cross build leaves these out, as it would have to fetch some forty packages for them.
#ifndef DLGRAFT_CROSS_BUILD

SCENARIO(RealLibraries, Libxml2Parse) {
  const Library xml(loader, "libxml2.so.2");
  const char* const text = "<?xml version='1.0' encoding='KOI8-R'?><a><b>one &amp; </b><b>\xc4\xd7\xc1</b></a>";
  void* const document = xml.call<void*>("xmlReadDoc", text, nullptr, nullptr, 0);
  ASSERT_NE(document, nullptr);
  char* const content = xml.call<char*>("xmlNodeGetContent", xml.call<void*>("xmlDocGetRootElement", document));
  EXPECT_STREQ(content, "one & два");
  std::free(content);
  xml.call<void>("xmlFreeDoc", document);
}

SCENARIO(RealLibraries, CurlUrlParse) {
  enum Part { whole = 0, host = 5, port = 6, path = 7 };
  const Library curl(loader, "libcurl.so.4");
  constexpr long everything = 3;
  ASSERT_EQ(curl.call("curl_global_init", everything), 0);
  void* const url = curl.call<void*>("curl_url");
  ASSERT_EQ(curl.call("curl_url_set", url, whole, "https://user@example.org:8443/a/../b?c", 0U), 0);
  for (const auto& [part, expected] : {std::pair{host, "example.org"}, {port, "8443"}, {path, "/b"}}) {
    char* text = nullptr;
    curl.call("curl_url_get", url, part, &text, 0U);
    EXPECT_STREQ(text, expected);
    curl.call<void>("curl_free", text);
  }
  curl.call<void>("curl_url_cleanup", url);
  curl.call<void>("curl_global_cleanup");
}

SCENARIO(RealLibraries, LlvmBuildsAndPrintsAModule) {
  const Library llvm(loader, system_library("libLLVM*.so.*"));
  const auto make = [&](const char* function, auto... arguments) { return llvm.call<void*>(function, arguments...); };
  void* const module = make("LLVMModuleCreateWithName", "sums");
  void* const integer = make("LLVMInt32Type");
  void* parameters[] = {integer, integer};
  void* const function = make("LLVMAddFunction", module, "add", make("LLVMFunctionType", integer, parameters, 2U, 0));
  void* const builder = make("LLVMCreateBuilder");
  llvm.call<void>("LLVMPositionBuilderAtEnd", builder, make("LLVMAppendBasicBlock", function, "entry"));
  make("LLVMBuildRet", builder,
       make("LLVMBuildAdd", builder, make("LLVMGetParam", function, 0U), make("LLVMGetParam", function, 1U), "sum"));
  char* const text = llvm.call<char*>("LLVMPrintModuleToString", module);
  EXPECT_CONTAINS(text, "define i32 @add(i32 %0, i32 %1) {\nentry:\n  %sum = add i32 %0, %1\n  ret i32 %sum\n}");
  llvm.call<void>("LLVMDisposeMessage", text);
  llvm.call<void>("LLVMDisposeBuilder", builder);
  llvm.call<void>("LLVMDisposeModule", module);
}

#endif

}  // namespace
}  // namespace dlgraft::test
