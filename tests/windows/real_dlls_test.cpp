// DLLs that others have built, each loaded from memory.
#include <array>
#include <thread>

#include "support/databases.h"
#include "support/zlib_checks.h"
#include "windows/support/system.h"

namespace dlgraft::test {
namespace {

// Windows must know it neither by its name nor by its address.
LoadedDll from_memory(const std::string& folder, const std::string& name,
                      const dlgraft_options* options = DllOptions()) {
  LoadedDll dll = load_bytes(read_file(folder + "/" + name), name.c_str(), options);
  EXPECT_LACKS(system_module_names(), name);
  EXPECT_EQ(system_module_at(dlgraft_library_base(dll)), nullptr);
  EXPECT_EQ(dlgraft_library_origin(dll), DLGRAFT_ORIGIN_MEMORY);
  return dll;
}

LoadedDll built_by_msvc(const std::string& name) {
  const DllOptions options;
  dlgraft_options_refuse_missing_imports(options);
  return from_memory(output_path("../third-party/msvc/Library/bin"), name, options);
}

TEST(MsvcZlib, MakesTheRoundTrip) { check_zlib_round_trip(built_by_msvc("zlib.dll")); }

TEST(MsvcZstd, CompressesOnItsOwnThreads) {
  constexpr int workers_parameter = 400;
  const LoadedDll zstd = built_by_msvc("zstd.dll");
  const std::string text = sample_text(4 << 20);
  std::string packed(text.size(), '\0');
  std::string unpacked(text.size(), '\0');
  void* context = zstd.call<void*>("ZSTD_createCCtx");
  ASSERT_EQ(zstd.call<size_t>("ZSTD_CCtx_setParameter", context, workers_parameter, 3), 3);
  const auto size =
      zstd.call<size_t>("ZSTD_compress2", context, packed.data(), packed.size(), text.data(), text.size());
  zstd.call<size_t>("ZSTD_freeCCtx", context);
  ASSERT_LT(size, text.size() / 2);
  EXPECT_EQ(zstd.call<size_t>("ZSTD_decompress", unpacked.data(), unpacked.size(), packed.data(), size), text.size());
  EXPECT_TRUE(unpacked == text);
}

TEST(MsvcSqlite, KeepsADatabaseInAFileAndReportsErrors) {
  const TemporaryFolder folder;
  const LoadedDll sqlite = built_by_msvc("sqlite3.dll");
  EXPECT_EQ(
      Database(sqlite, folder / "données.db")
          .query("create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 1000) "
                 "select i from n"),
      "");
  std::thread([&] {
    const Database database(sqlite, folder / "données.db");
    EXPECT_EQ(database.query("select sum(i) from t"), "500500");
    EXPECT_EQ(database.query("select * from absent"), "no such table: absent");
  }).join();
}

TEST(DuckDb, SumsAndSurvivesErrorsOnAThreadOlderThanTheLoad) {
  std::optional<LoadedDll> duckdb;
  const HANDLE loaded = CreateEventW(nullptr, FALSE, FALSE, nullptr);
  const HANDLE started = CreateEventW(nullptr, FALSE, FALSE, nullptr);
  const auto work = [&] {
    const DuckDatabase database(*duckdb, nullptr);
    EXPECT_EQ(database.answer("CREATE TABLE numbers AS SELECT range AS n FROM range(1000000)"), "1000000");
    EXPECT_EQ(database.answer("SELECT sum(n) FROM numbers"), "499999500000");
    EXPECT_CONTAINS(database.answer("SELEC 1"), "Parser Error");
    EXPECT_CONTAINS(database.answer("SELECT * FROM nowhere"), "Table with name nowhere does not exist");
    EXPECT_CONTAINS(database.answer("SELECT sum((n * 10000)::INTEGER) FROM numbers"), "Conversion Error");
    EXPECT_EQ(database.answer("SELECT count(*) FROM numbers WHERE n % 7 = 0"), "142858");
  };
  std::thread older([&] {
    SignalObjectAndWait(started, loaded, INFINITE, FALSE);
    work();
  });
  WaitForSingleObject(started, INFINITE);
  duckdb = from_memory(output_path("../third-party/duckdb"), "duckdb.dll");
  SetEvent(loaded);
  older.join();
  work();
  duckdb.reset();
  EXPECT_EQ(tls_helper_count(), 0);
}

DllOptions with_mingw_runtime() {
  DllOptions options;
  dlgraft_options_add_search_path(options, "Z:/usr/lib/gcc/x86_64-w64-mingw32/12-posix");
  dlgraft_options_add_search_path(options, "Z:/usr/x86_64-w64-mingw32/lib");
  return options;
}

TEST(MingwZlib, MakesTheRoundTripAndNeedsNoHelper) {
  const LoadedDll zlib = from_memory("Z:/usr/x86_64-w64-mingw32/lib", "zlib1.dll");
  check_zlib_round_trip(zlib);
  EXPECT_EQ(tls_helper_count(), 0);
}

TEST(MingwLibstdcxx, ConstructsALocalStaticOnceAndDestroysItAtUnload) {
  int destructions = 0;
  LoadedDll dll = from_memory(fixture_path("windows"), "statics.dll", with_mingw_runtime());
  EXPECT_LACKS(system_module_names(), "libstdc++");
  const auto touch = [&] { EXPECT_EQ(dll.call("touch_local_static", &destructions), 2); };
  std::thread other(touch);
  touch();
  other.join();
  dll.free();
  EXPECT_EQ(destructions, 2);
}

}  // namespace
}  // namespace dlgraft::test
