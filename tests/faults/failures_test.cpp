// Calls that fail, cycles of load and free, and memory checkers.
#include <dlgraft/cache.h>
#include <dlgraft/dlfcn.h>
#include <unistd.h>

#include "faults/harness.h"

namespace dlgraft::test {
namespace {

// What the loader reads or makes once, at the first load that needs it, is no leak.
constexpr int loads_until_warm = 80;

// Under an emulator or a sanitizer, an image may not get its old address again. The map from addresses to images then
// needs a few more nodes.
void expect_no_growth(const Footprint& before) {
  constexpr size_t few_nodes = 2048;
  Footprint now = Footprint::now();
  const bool images_move = is_emulated() || is_sanitized;
  if (images_move && now.heap_bytes - before.heap_bytes <= few_nodes) now.heap_bytes = before.heap_bytes;
  EXPECT_EQ(now, before);
}

// ---- Each call fails in turn ----

// One way to load a plugin. What it allocates for itself, it allocates when it is made.
struct Way {
  std::string path;
  std::string bytes = {};  // if not empty, it is loaded from memory
  std::string search_path = {};
  std::string needed = {};  // by an archive
  std::string cache = {};
  bool clears_cache = false;
  bool uses_memfd = false;
  const char* variable = "answer";  // a further symbol to look up

  // As a host would: it goes on after a failed call of the options, and counts on the load to refuse them.
  dlgraft_library* load(dlgraft_error** error) const {
    dlgraft_options* options = dlgraft_options_new();
    dlgraft_namespace* space = dlgraft_namespace_new();
    dlgraft_library* library = nullptr;
    if (options != nullptr && space != nullptr) {
      dlgraft_options_set_namespace(options, space);
      dlgraft_options_set_debuggable(options, true);
      if (uses_memfd) dlgraft_options_set_use_memfd(options, true);
      if (!search_path.empty()) dlgraft_options_add_search_path(options, search_path.c_str());
      if (!needed.empty()) dlgraft_options_need_library(options, needed.c_str());
      if (!cache.empty()) dlgraft_options_set_cache_dir(options, cache.c_str());
      library = bytes.empty() ? dlgraft_load_library(path.c_str(), options, error)
                              : dlgraft_load_memory(bytes.data(), bytes.size(), "plugin", options, error);
      if (library == nullptr && *error == nullptr) std::abort();
    }
    dlgraft_options_free(options);
    dlgraft_namespace_free(space);
    return library;
  }

  void prepare() const {
    if (clears_cache) EXPECT_EQ(dlgraft_cache_clear(cache.c_str(), nullptr), DLGRAFT_OK);
  }

  void expect_to_work() const {
    prepare();
    dlgraft_error* error = nullptr;
    dlgraft_library* library = load(&error);
    ASSERT_NE(library, nullptr) << dlgraft_error_message(error);
    EXPECT_EQ(answer_of(library), 42);
    dlgraft_free_library(library);
  }

  // False if a load makes too few calls for this fault.
  bool survives(Fault fault) const {
    prepare();
    dlgraft_error* error = nullptr;
    start_injecting(fault);
    dlgraft_library* library = load(&error);
    if (library != nullptr && dlgraft_get_symbol(library, variable, &error) == nullptr && error == nullptr)
      std::abort();
    const char* failed = stop_injecting();

    SCOPED_TRACE(std::to_string(fault.index) + (fault.is_lasting ? " and on: " : ": ") + (failed ? failed : "none"));
    if (failed == nullptr) EXPECT_TRUE(library != nullptr && error == nullptr) << dlgraft_error_message(error);
    // A load can do without some calls, and must then be as good as any other.
    if (library != nullptr) EXPECT_EQ(answer_of(library), 42);
    if (error != nullptr) EXPECT_STRNE(dlgraft_error_message(error), "");
    dlgraft_error_free(error);

    start_injecting({fault.kind, 0, true});
    dlgraft_free_library(library);
    stop_injecting();
    expect_to_work();
    return failed != nullptr;
  }
};

// Gives the number of calls that there are to fail.
size_t for_each_fault(Call kind, size_t stride, const std::function<bool(Fault)>& survives) {
  size_t index = 0;
  for (const bool is_lasting : {false, true}) {
    for (index = 0; !testing::Test::HasFailure() && survives({kind, index, is_lasting});) index += stride;
  }
  return index;
}

void fail_each_call(const Way& way) {
  for (const Call kind : {Call::allocation, Call::system_call}) {
    // A process's first load also sets up what all later ones share.
    const size_t count = for_each_fault(kind, is_emulated() ? 97 : 1, [&](Fault fault) {
      SCOPED_TRACE("first load, call " + std::to_string(fault.index));
      return ask_child([&] { return way.survives(fault); });
    });
    EXPECT_GT(count, 5U);
    testing::Test::RecordProperty(kind == Call::allocation ? "allocations" : "system_calls", std::to_string(count));

    in_child([&] {
      const auto walk = [&] { for_each_fault(kind, is_emulated() ? 7 : 1, [&](Fault f) { return way.survives(f); }); };
      Way plain = way;
      plain.cache = {};
      plain.clears_cache = false;
      for (int warming = 0; warming < loads_until_warm; ++warming) plain.expect_to_work();
      way.expect_to_work();
      // A failed call can move ld.so.cache's mapping, and with it where the next walk's images lie.
      walk();
      walk();
      const Footprint before = Footprint::now();
      walk();
      expect_no_growth(before);
    });
  }
}

TEST(Failures, ElfFromAFile) { fail_each_call({.path = plugin_path(), .variable = "base_counter"}); }

TEST(Failures, ElfFromMemory) {
  fail_each_call({.path = {}, .bytes = read_file(plugin_path()), .search_path = fixture_path("faults")});
}

Way static_archive() {
  return {.path = fixture_path("faults/libplugin.a"), .needed = fixture_path("faults/libbase.so")};
}

TEST(Failures, StaticArchive) { fail_each_call(static_archive()); }

TEST(Failures, DllFromAFile) { fail_each_call({.path = plugin_dll_path()}); }

TEST(Failures, DllFromMemory) {
  fail_each_call({.path = {}, .bytes = read_file(plugin_dll_path()), .search_path = fixture_path("windows")});
}

TEST(Failures, FromADeflatedEntryThroughAMemfd) {
  // The cross toolchain has no zlib.
  if (is_emulated()) setenv("LD_LIBRARY_PATH", output_path("debian/lib").c_str(), 1);
  const TemporaryFolder folder;
  ASSERT_EQ(run({"zip", "-qj", folder / "app.zip", plugin_path(), fixture_path("faults/libbase.so")}).status, 0);
  fail_each_call({.path = folder / "app.zip!/libplugin.so", .uses_memfd = true});
  if (is_emulated()) unsetenv("LD_LIBRARY_PATH");
}

TEST(Failures, WritingAPreparedImage) {
  const TemporaryFolder folder;
  fail_each_call({.path = plugin_path(), .cache = folder / "cache", .clears_cache = true});
}

TEST(Failures, WritingADllsPreparedImage) {
  const TemporaryFolder folder;
  fail_each_call({.path = plugin_dll_path(), .cache = folder / "cache", .clears_cache = true});
}

void fail_each_call_of_a_prepared_load(const std::string& path) {
  const TemporaryFolder folder;
  const Way way{.path = path, .cache = folder / "cache"};
  in_child([&] { way.expect_to_work(); });
  in_child([&] {
    dlgraft_error* error = nullptr;
    EXPECT_EQ(dlgraft_library_origin(way.load(&error)), DLGRAFT_ORIGIN_PREPARED);
  });
  fail_each_call(way);
}

TEST(Failures, UsingAPreparedImage) { fail_each_call_of_a_prepared_load(plugin_path()); }
TEST(Failures, UsingADllsPreparedImage) { fail_each_call_of_a_prepared_load(plugin_dll_path()); }

TEST(Failures, AnInitializerThatThrowsLeavesNoExitHandler) {
  in_child([] {
    int registered_handlers = 0;
    const DllOptions options;
    dlgraft_options_define_symbol(options, "registered_handlers", &registered_handlers);
    const std::string path = fixture_path("faults/librefusing.so");
    EXPECT_EQ(load_failure(path, options).code, DLGRAFT_ERROR_INITIALIZER_FAILED);
    for_each_fault(Call::allocation, 1, [&](Fault fault) {
      start_injecting(fault);
      const dlgraft_library* library = dlgraft_load_library(path.c_str(), options, nullptr);
      const bool has_failed = stop_injecting() != nullptr;
      EXPECT_EQ(library, nullptr);
      EXPECT_EQ(registered_handlers, 0) << fault.index;
      return has_failed;
    });
  });
}

// ---- Cycles ----

size_t highest_tls_id(dlgraft_library* plugin) {
  if (void* index = dlgraft_get_symbol(plugin, "tls_index", nullptr)) return LoadedDll::call_at<unsigned>(index);
  size_t highest = 0;
  const auto visit = [](dl_phdr_info* info, size_t, void* context) {
    size_t& id = *static_cast<size_t*>(context);
    id = std::max(id, info->dlpi_tls_modid);
    return 0;
  };
  dlgraft_dl_iterate_phdr(visit, &highest);
  return highest;
}

void expect_flat_cycles(const Way& way, uint64_t cache_limit = 0) {
  const char* asked = std::getenv("DLGRAFT_TEST_CYCLES");
  const size_t cycles = asked != nullptr ? std::stoul(asked) : scaled(2000);
  in_child([&] {
    const auto cycle = [&] {
      const DllOptions options;
      if (!way.cache.empty()) dlgraft_options_set_cache_dir(options, way.cache.c_str());
      if (!way.needed.empty()) dlgraft_options_need_library(options, way.needed.c_str());
      dlgraft_options_set_cache_limit(options, cache_limit);
      const LoadedDll plugin(way.path, options);
      EXPECT_EQ(answer_of(plugin), 42);
      return highest_tls_id(plugin);
    };
    size_t tls_id = 0;
    for (int warming = 0; warming < loads_until_warm; ++warming) tls_id = std::max(tls_id, cycle());
    const Footprint before = Footprint::now();
    for (size_t count = 0; count < cycles && !testing::Test::HasFailure(); ++count) EXPECT_LE(cycle(), tls_id);
    expect_no_growth(before);
  });
}

TEST(Cycles, OfElfLibrariesLeaveNothing) { expect_flat_cycles({.path = plugin_path()}); }
TEST(Cycles, OfStaticArchivesLeaveNothing) { expect_flat_cycles(static_archive()); }
TEST(Cycles, OfDllsLeaveNothing) { expect_flat_cycles({.path = plugin_dll_path()}); }

TEST(Cycles, OfPreparedImagesLeaveNothing) {
  const TemporaryFolder folder;
  for (const std::string& path : {plugin_path(), plugin_dll_path()}) {
    expect_flat_cycles({.path = path, .cache = folder.path()}, uint64_t{1} << 30);
  }
}

TEST(Cycles, WithACacheThatCannotBeWrittenLeaveNothing) {
  const TemporaryFolder folder;
  for (const std::string& path : {plugin_path(), plugin_dll_path()}) {
    expect_flat_cycles({.path = path, .cache = folder.path()});
  }
}

// ---- Memory checkers ----

void expect_host_to_work(std::vector<std::string> command) {
  if (is_emulated()) GTEST_SKIP() << "neither checker runs under an emulator";
  command.insert(command.end(), {plugin_path(), plugin_dll_path(), fixture_path("faults/libthrowing.so")});
  const Finished finished = run(command, {.timeout_seconds = 600});
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_EQ(finished.out, "42 42 from the plugin\n42 42 from the plugin\n");
}

TEST(Checkers, AHostBuiltWithAsanIsClean) { expect_host_to_work({fixture_path("faults/asan_host")}); }

TEST(Checkers, AHostUnderValgrindIsClean) {
  expect_host_to_work({"valgrind", "-q", "--error-exitcode=1", "--leak-check=full", fixture_path("faults/plain_host")});
}

}  // namespace
}  // namespace dlgraft::test
