#include <dlgraft/cache.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <functional>
#include <memory>
#include <random>
#include <thread>

#include "prepared/images.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

using Handle = std::unique_ptr<dlgraft_library, void (*)(dlgraft_library*)>;
using Change = std::function<void(dlgraft_options*)>;

int call(const Handle& library, const char* name) {
  return reinterpret_cast<int (*)()>(dlgraft_get_symbol(library.get(), name, nullptr))();
}

std::string outcome_of(const Handle& library) {
  if (!library) return "failed";
  const bool is_prepared = dlgraft_library_origin(library.get()) == DLGRAFT_ORIGIN_PREPARED;
  return (is_prepared ? "prepared " : "plain ") + std::to_string(call(library, "answer"));
}

std::string original(const std::string& name) { return read_file(fixture_path("prepared/" + name)); }

class Prepared : public testing::Test {
 protected:
  // Into a namespace of its own, which goes with the handle.
  Handle load(const Change& change = {}) const {
    dlgraft_options* options = dlgraft_options_new();
    dlgraft_namespace* space = dlgraft_namespace_new();
    dlgraft_options_set_namespace(options, space);
    dlgraft_options_set_cache_dir(options, cache.c_str());
    if (change) change(options);
    dlgraft_error* error = nullptr;
    Handle library(dlgraft_load_library(plugin.c_str(), options, &error), dlgraft_free_library);
    EXPECT_STREQ(dlgraft_error_message(error), "");
    dlgraft_error_free(error);
    dlgraft_namespace_free(space);
    dlgraft_options_free(options);
    return library;
  }

  // The outcomes of two loads, one after the other.
  std::string twice(const Change& change = {}) const {
    const std::string first = outcome_of(load(change));
    return first + ", " + outcome_of(load(change));
  }

  std::string in_new_process(std::vector<std::string> environment = {}) const {
    environment.emplace_back("ASAN_OPTIONS=verify_asan_link_order=0");
    return run_built({fixture_path("prepared/host"), cache, plugin}, {.environment = std::move(environment)}).out;
  }

  std::string twice_in_new_processes(const std::vector<std::string>& environment = {}) const {
    const std::string first = in_new_process(environment);
    return first + ", " + in_new_process(environment);
  }

  static std::string preloading(const std::string& path) { return "LD_PRELOAD=" + path; }

  std::vector<Image> images(bool verify = true) const { return images_in(cache, verify); }

  TemporaryFolder folder;
  std::string cache = folder / "deep/cache";
  const std::string plugin = folder.write("libplugin.so", original("libplugin.so"));
  const std::string base = folder.write("libbase.so", original("libbase.so"));
};

TEST_F(Prepared, FirstLoadWritesAnImageThatLaterProcessesUse) {
  EXPECT_EQ(twice_in_new_processes(), "plain 1, prepared 1");
  ASSERT_EQ(images().size(), 1U);
  EXPECT_EQ(images()[0].state, DLGRAFT_PREPARED_USABLE);
}

TEST_F(Prepared, NothingIsWrittenUnlessAFolderIsNamed) {
  EXPECT_EQ(twice([](dlgraft_options* options) { dlgraft_options_set_cache_dir(options, nullptr); }),
            "plain 1, plain 1");
  EXPECT_NE(access(cache.c_str(), F_OK), 0);
}

TEST_F(Prepared, EverythingThatDependsOnTheProcessWorks) {
  for (const char* expected : {"plain 1", "prepared 1", "prepared 1"}) {
    const Handle library = load();
    ASSERT_EQ(outcome_of(library), expected);
    EXPECT_EQ(call(library, "use_tls"), 28);
    std::thread([&] { EXPECT_EQ(call(library, "use_tls"), 28); }).join();
    EXPECT_EQ(call(library, "use_ifuncs"), 60);
    EXPECT_EQ(call(library, "count"), 1);
    EXPECT_EQ(call(library, "finds_itself"), 1);
    EXPECT_THROW(call(library, "throw_error"), std::runtime_error);
  }
}

TEST_F(Prepared, GivesTheSameMemoryAsAPlainLoadAtThatAddress) {
  const auto writable_memory = [](const Handle& library) {
    std::string bytes;
    const auto add = [](const dlgraft_segment* segment, void* text) {
      if (segment->writable)
        static_cast<std::string*>(text)->append(static_cast<char*>(segment->address), segment->size);
      return true;
    };
    dlgraft_list_segments(library.get(), add, &bytes);
    return bytes;
  };
  Handle library = load();
  const std::string plain = writable_memory(library);
  const void* const address = dlgraft_library_base(library.get());
  library.reset();
  library = load();
  EXPECT_EQ(writable_memory(library), plain);
  EXPECT_EQ(dlgraft_library_base(library.get()), address);
  EXPECT_EQ(outcome_of(library), "prepared 1");
}

TEST_F(Prepared, PagesThatAreCopiedAtOnceAreRight) {
  for (const char* outcome : {"plain 1", "prepared 1", "prepared 1"}) {
    EXPECT_EQ(run_built({fixture_path("prepared/host"), cache, fixture_path("prepared/libpointers.so")}).out, outcome);
  }
}

TEST_F(Prepared, AnImageMadeWithoutRunningCodeServesANormalLoad) {
  load([](dlgraft_options* options) { dlgraft_options_set_run_code(options, false); });
  const Handle library = load();
  EXPECT_EQ(outcome_of(library), "prepared 1");
  EXPECT_EQ(call(library, "use_ifuncs"), 60);
}

TEST_F(Prepared, ADependencyChangedWithTheSameSizeAndTimeIsSeen) {
  ASSERT_EQ(original("other/libbase.so").size(), original("libbase.so").size());
  for (int round = 0; round < 5; ++round) {
    overwrite(base, original("libbase.so"));
    EXPECT_EQ(outcome_of(load()), "plain 1");
    overwrite(base, original("other/libbase.so"));
    EXPECT_EQ(images()[0].state, DLGRAFT_PREPARED_STALE);
    EXPECT_EQ(twice(), "plain 2, prepared 2");
  }
  EXPECT_EQ(images().size(), 1U);
}

TEST_F(Prepared, AReplacedRootIsSeen) {
  load();
  ASSERT_EQ(rename(folder.write("new", original("libplugin.so")).c_str(), plugin.c_str()), 0);
  EXPECT_EQ(twice(), "plain 1, prepared 1");
}

TEST_F(Prepared, ANewFileEarlierOnTheSearchPathIsSeen) {
  const Change search = [&](dlgraft_options* options) {
    dlgraft_options_add_search_path(options, (folder / "early").c_str());
  };
  EXPECT_EQ(twice(search), "plain 1, prepared 1");
  folder.write("early/libbase.so", original("other/libbase.so"));
  EXPECT_EQ(twice(search), "plain 2, prepared 2");
}

TEST_F(Prepared, ADependencyThatIsLoadedAlreadyIsUsed) {
  load();
  Handle earlier(nullptr, dlgraft_free_library);
  const Handle library = load([&](dlgraft_options* options) {
    earlier.reset(dlgraft_load_library(base.c_str(), options, nullptr));
    **static_cast<int**>(dlgraft_get_symbol(earlier.get(), "base_pointer", nullptr)) = 7;
  });
  EXPECT_EQ(outcome_of(library), "plain 7");
}

TEST_F(Prepared, AnotherPreloadOrHostLibraryIsSeen) {
  const std::string interposer = folder.write("libinterposer.so", original("other/libinterposer.so"));
  EXPECT_EQ(twice_in_new_processes(), "plain 1, prepared 1");
  EXPECT_EQ(twice_in_new_processes({preloading(interposer)}), "plain 1, prepared 1");
  // Even its build id is the same.
  overwrite(interposer, original("libinterposer.so"));
  EXPECT_EQ(twice_in_new_processes({preloading(interposer)}), "plain 3, prepared 3");
  EXPECT_EQ(in_new_process(), "prepared 1");
}

TEST_F(Prepared, OtherOptionsGetAnImageOfTheirOwn) {
  EXPECT_EQ(twice(), "plain 1, prepared 1");
  const auto defining = [](int (*function)()) -> Change {
    return [=](dlgraft_options* options) {
      dlgraft_options_define_symbol(options, "base_value", reinterpret_cast<void*>(function));
    };
  };
  EXPECT_EQ(twice(defining([] { return 8; })), "plain 8, prepared 8");
  EXPECT_EQ(outcome_of(load(defining([] { return 9; }))), "prepared 9");
  EXPECT_EQ(twice([](dlgraft_options* options) { dlgraft_options_allow_import(options, "*"); }), "plain 1, prepared 1");
}

TEST_F(Prepared, AResolverIsAskedEveryTime) {
  int (*service)() = nullptr;
  const Change resolving = [&](dlgraft_options* options) {
    const auto resolve = [](const char* name, const char*, const char*, void* context) {
      return std::string_view(name) == "host_service" ? *static_cast<void**>(context) : nullptr;
    };
    dlgraft_options_set_resolver(options, resolve, &service);
  };
  EXPECT_EQ(call(load(resolving), "service"), -1);
  service = [] { return 5; };
  const Handle library = load(resolving);
  EXPECT_EQ(outcome_of(library), "prepared 1");
  EXPECT_EQ(call(library, "service"), 5);
}

TEST_F(Prepared, AnotherCpuOrPageSizeGetsAnImageOfItsOwn) {
  if (!is_emulated()) {
    if (run({"ld.so", "--help"}).out.find("x86-64-v2 (supported") == std::string::npos) {
      GTEST_SKIP() << "this CPU has no level that glibc can be told to ignore";
    }
    EXPECT_EQ(twice_in_new_processes(), "plain 1, prepared 1");
    EXPECT_EQ(twice_in_new_processes({"GLIBC_TUNABLES=glibc.cpu.hwcaps=-SSE4_2"}), "plain 1, prepared 1");
    return;
  }
  for (const auto& [cpu, page] : {std::pair("cortex-a72", "16384"), {"cortex-a72", "65536"}, {"cortex-a76", "65536"}}) {
    std::vector<std::string> command = emulator();
    command.insert(command.end(), {"-cpu", cpu, "-p", page, fixture_path("prepared/host"), cache, plugin});
    EXPECT_EQ(run(command).out, "plain 1");
    EXPECT_EQ(run(command).out, "prepared 1");
  }
}

TEST_F(Prepared, ATakenAddressGivesAPlainLoadAndLeavesTheImage) {
  load();
  const Handle first = load();
  EXPECT_EQ(outcome_of(first), "prepared 1");
  const std::string image = read_file(images()[0].path);
  const Handle second = load();
  EXPECT_EQ(outcome_of(second), "plain 1");
  EXPECT_EQ(call(first, "count") + call(second, "count"), 2);
  EXPECT_EQ(read_file(images()[0].path), image);
}

TEST_F(Prepared, ADependencysTakenAddressGivesAPlainLoad) {
  char* end = nullptr;
  {
    const Handle library = load();
    end = static_cast<char*>(dlgraft_get_symbol(library.get(), "base_pointer", nullptr));
  }
  const auto page = static_cast<size_t>(getpagesize());
  void* const wanted = end - reinterpret_cast<uintptr_t>(end) % page;
  ASSERT_EQ(mmap(wanted, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), wanted);
  EXPECT_EQ(outcome_of(load()), "plain 1");
  munmap(wanted, page);
  EXPECT_EQ(outcome_of(load()), "prepared 1");
}

TEST_F(Prepared, CutForeignAndOtherVersionImagesAreWrittenAgain) {
  load();
  const std::string path = images()[0].path;
  const std::string sound = read_file(path);
  std::string newer = sound;
  ++newer[8];
  const std::pair<std::string, dlgraft_prepared_state> cases[] = {
      {"", DLGRAFT_PREPARED_DAMAGED},
      {sound.substr(0, 40), DLGRAFT_PREPARED_DAMAGED},
      {sound.substr(0, sound.size() - 1), DLGRAFT_PREPARED_DAMAGED},
      {original("libbase.so"), DLGRAFT_PREPARED_DAMAGED},
      {newer, DLGRAFT_PREPARED_OTHER_VERSION}};
  for (const auto& [contents, state] : cases) {
    overwrite(path, contents);
    EXPECT_EQ(images()[0].state, state);
    EXPECT_EQ(twice(), "plain 1, prepared 1");
  }
}

TEST_F(Prepared, AnImageOfAnotherLibraryIsNotUsed) {
  load();
  const std::string path = images()[0].path;
  const Change other = [&](dlgraft_options* options) {
    dlgraft_options_add_search_path(options, fixture_path("prepared/other").c_str());
  };
  EXPECT_EQ(outcome_of(load(other)), "plain 2");
  for (const Image& image : images()) ASSERT_EQ(rename(image.path.c_str(), path.c_str()), 0);
  EXPECT_EQ(twice(), "plain 1, prepared 1");
}

TEST_F(Prepared, AnyWriteToAnImageIsSeen) {
  load();
  std::mt19937 random(9);
  for (int round = 0; round < 10; ++round) {
    const std::string path = images()[0].path;
    std::string bytes = read_file(path);
    bytes[random() % bytes.size()] ^= 0x10;
    write_file(path, bytes);
    ASSERT_EQ(outcome_of(load()), "plain 1");
  }
}

TEST_F(Prepared, DecayInTheTablesIsSeenByALoadAndInThePagesByVerifying) {
  load();
  const std::string path = images()[0].path;
  std::string bytes = read_file(path);
  bytes.back() ^= 1;
  overwrite(path, bytes);
  EXPECT_EQ(images(false)[0].state, DLGRAFT_PREPARED_USABLE);
  EXPECT_EQ(images(true)[0].state, DLGRAFT_PREPARED_DAMAGED);
  bytes[300] ^= 1;
  overwrite(path, bytes);
  EXPECT_EQ(twice(), "plain 1, prepared 1");
}

TEST_F(Prepared, AFullDiskOrAKillLeavesNoImage) {
  const std::string bad_disk = preloading(fixture_path("prepared/libbad_disk.so"));
  EXPECT_EQ(twice_in_new_processes({bad_disk, "DISK=full"}), "plain 1, plain 1");
  EXPECT_EQ(images().size(), 0U);
  EXPECT_EQ(in_new_process({bad_disk, "DISK=kill"}), "");
  ASSERT_EQ(images().size(), 1U);
  EXPECT_EQ(images()[0].state, DLGRAFT_PREPARED_UNFINISHED);
  EXPECT_EQ(twice_in_new_processes({bad_disk}), "plain 1, prepared 1");
}

TEST_F(Prepared, AFileSizeLimitRaisesNoSignal) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{1000, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string outcome = twice();
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(outcome, "plain 1, plain 1");
}

TEST_F(Prepared, AFolderThatCannotBeWrittenGivesPlainLoads) {
  for (const std::string& path : {base + "/cache", std::string("/proc/self/cache"), std::string("/proc/sys")}) {
    cache = path;
    EXPECT_EQ(twice(), "plain 1, plain 1") << path;
  }
}

TEST_F(Prepared, ProcessesThatWriteAtOnceLeaveOneSoundImage) {
  if (is_emulated()) GTEST_SKIP() << "qemu's own locks do not survive a fork among threads";
  std::vector<std::jthread> writers;
  writers.reserve(4);
  for (int count = 0; count < 4; ++count) writers.emplace_back([&] { EXPECT_TRUE(in_new_process().ends_with(" 1")); });
  writers.clear();
  ASSERT_EQ(images().size(), 1U);
  EXPECT_EQ(images()[0].state, DLGRAFT_PREPARED_USABLE);
  EXPECT_EQ(in_new_process(), "prepared 1");
}

TEST_F(Prepared, TheFolderKeepsToItsLimitAndToItsOwnFiles) {
  load();
  const uint64_t size = images()[0].size;
  const std::string stranger = folder.write("deep/cache/notes.txt", std::string(size * 3, 'x'));
  const auto limited = [&](uint64_t limit, const std::string& variant) -> Change {
    return [=](dlgraft_options* options) {
      dlgraft_options_set_cache_limit(options, limit);
      dlgraft_options_add_search_path(options, variant.c_str());
    };
  };
  for (const char* variant : {"/a", "/b", "/c"}) EXPECT_EQ(twice(limited(2 * size, variant)), "plain 1, prepared 1");
  EXPECT_EQ(images().size(), 2U);
  EXPECT_EQ(twice(limited(size - 1, "/d")), "plain 1, plain 1");
  EXPECT_EQ(dlgraft_cache_clear(cache.c_str(), nullptr), DLGRAFT_OK);
  EXPECT_EQ(images().size(), 0U);
  EXPECT_EQ(access(stranger.c_str(), F_OK), 0);
}

TEST_F(Prepared, WhatOthersCouldWriteIsNotUsed) {
  const mode_t earlier_mask = umask(0);
  EXPECT_EQ(twice(), "plain 1, prepared 1");
  umask(earlier_mask);
  for (const mode_t mode : {0620U, 0602U}) {
    chmod(images()[0].path.c_str(), mode);
    EXPECT_EQ(images()[0].state, DLGRAFT_PREPARED_UNTRUSTED);
    EXPECT_EQ(twice(), "plain 1, prepared 1");
  }
  for (const mode_t mode : {0770U, 01777U}) {
    chmod(cache.c_str(), mode);
    EXPECT_EQ(twice(), "plain 1, plain 1");
  }
}

TEST_F(Prepared, AnotherUsersFilesAndSetUidProcessesUseNone) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can give a file to another user";
  constexpr uid_t nobody = 65534;
  load();
  ASSERT_EQ(chown(images()[0].path.c_str(), nobody, 0), 0);
  EXPECT_EQ(twice(), "plain 1, prepared 1");
  ASSERT_EQ(chown(cache.c_str(), nobody, 0), 0);
  EXPECT_EQ(twice(), "plain 1, plain 1");
  if (is_emulated()) return;  // the emulator is what runs, so a guest's mode has no effect

  cache = folder / "privileged";
  const std::string host = folder.write("host", original("archive_host"));
  ASSERT_EQ(chown(host.c_str(), 0, nobody), 0);
  for (const auto& [mode, second] : {std::pair(0755U, "prepared 1"), std::pair(02755U, "plain 1")}) {
    chmod(host.c_str(), mode);
    EXPECT_EQ(run({host, cache, plugin}).out, "plain 1");
    EXPECT_EQ(run({host, cache, plugin}).out, second);
  }
}

}  // namespace
}  // namespace dlgraft::test
