// Prepared images of DLLs. The rules of the folder itself are tested with ELF libraries.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "prepared/images.h"
#include "support/dll_file.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

bool is_prepared(const LoadedDll& dll) { return dlgraft_library_origin(dll) == DLGRAFT_ORIGIN_PREPARED; }
std::string outcome_of_dll(const LoadedDll& dll) {
  return (is_prepared(dll) ? "prepared " : "plain ") + std::to_string(dll.call("answer"));
}
uintptr_t base_of(const LoadedDll& dll) { return reinterpret_cast<uintptr_t>(dlgraft_library_base(dll)); }
size_t page_size() { return static_cast<size_t>(getpagesize()); }

template <typename T>
bool holds_word(const std::string& bytes, T word) {
  return bytes.find(std::string_view(reinterpret_cast<const char*>(&word), sizeof word)) != std::string::npos;
}

// The headers and every section.
std::string memory_of(const LoadedDll& dll) {
  std::string bytes(static_cast<const char*>(dlgraft_library_base(dll)), 1024);
  const auto add = [](const dlgraft_segment* segment, void* text) {
    static_cast<std::string*>(text)->append(static_cast<char*>(segment->address), segment->size);
    return true;
  };
  dlgraft_list_segments(dll, add, &bytes);
  return bytes;
}

class PreparedDll : public testing::Test {
 protected:
  DllOptions caching() const {
    DllOptions options;
    dlgraft_options_set_cache_dir(options, cache.c_str());
    return options;
  }
  LoadedDll load() const { return LoadedDll(dll, caching()); }
  // The outcomes of two loads, one after the other.
  std::string twice() const {
    const std::string first = outcome_of_dll(load());
    return first + ", " + outcome_of_dll(load());
  }
  std::string in_new_process() const { return run_built({fixture_path("prepared/host"), cache, dll}).out; }

  std::string copy(const char* fixture) const {
    return folder.write(std::string(fixture) + ".dll", DllFile(fixture).bytes);
  }
  std::vector<Image> images(bool verify = true) const { return images_in(cache, verify); }
  Image only_image() const {
    EXPECT_EQ(images().size(), 1U);
    return images().at(0);
  }
  // Changes the stored copy of some of the DLL's bytes, as decay on the disk would.
  void decay(std::string_view original, std::string_view replacement) const {
    const std::string path = only_image().path;
    std::string bytes = read_file(path);
    overwrite(path, bytes.replace(bytes.find(original), replacement.size(), replacement));
  }

  TemporaryFolder folder;
  std::string cache = folder / "cache";
  std::string dll = copy("stored");
};

TEST_F(PreparedDll, FirstLoadWritesAnImageThatLaterProcessesUse) {
  EXPECT_EQ(in_new_process(), "plain 1");
  EXPECT_EQ(in_new_process(), "prepared 1");
  const Image image = only_image();
  EXPECT_EQ(image.state, DLGRAFT_PREPARED_USABLE);
  EXPECT_EQ(image.library, dll);
  const LoadedDll loaded = load();
  EXPECT_EQ(outcome_of_dll(loaded), "prepared 1");
  EXPECT_EQ(base_of(loaded) / page_size() * page_size(), image.address);
}

TEST_F(PreparedDll, EachWriterDrawsAnAddressOfItsOwn) {
  std::vector<uint64_t> addresses;
  for (int round = 0; round < 3; ++round) {
    ASSERT_EQ(dlgraft_cache_clear(cache.c_str(), nullptr), DLGRAFT_OK);
    ASSERT_EQ(in_new_process(), "plain 1");
    addresses.push_back(only_image().address);
    EXPECT_EQ(addresses.back() % 0x10000, 0U);
  }
  EXPECT_NE(std::ranges::min(addresses), std::ranges::max(addresses));
}

TEST_F(PreparedDll, GivesTheSameMemoryAsAPlainLoadAtThatAddress) {
  for (const char* fixture : {"stored", "stored_packed", "stored_sparse"}) {
    dll = copy(fixture);
    const std::string plain = memory_of(load());
    const LoadedDll loaded = load();
    EXPECT_EQ(outcome_of_dll(loaded), "prepared 1") << fixture;
    EXPECT_TRUE(memory_of(loaded) == plain) << fixture;
  }
}

TEST_F(PreparedDll, ItsPagesStayShared) {
  if (is_emulated()) GTEST_SKIP() << "the kernel describes the emulator's mappings";
  EXPECT_GE(private_kib_at(load().symbol("constants")), 1024U);
  const LoadedDll loaded = load();
  ASSERT_EQ(outcome_of_dll(loaded), "prepared 1");
  // The slot of its one import lies among the constants, as do eight pages of pointers.
  EXPECT_EQ(private_kib_at(loaded.symbol("constants")), page_size() / 1024);
  EXPECT_EQ(private_kib_at(dlgraft_library_base(loaded)), 0U);
  EXPECT_LT(private_kib_at(load().symbol("constants")), 256U);
}

TEST_F(PreparedDll, HoldsNothingOfTheProcessThatWroteIt) {
  const LoadedDll writer = load();
  std::string image = read_file(only_image().path);
  EXPECT_TRUE(holds_word(image, *writer.symbol<void*>("pointers")));
  EXPECT_FALSE(holds_word(image, writer.call<void*>("bound_import")));
  EXPECT_FALSE(holds_word(image, *writer.symbol<uint64_t>("mark")));

  dll = copy("basic");
  cache = folder / "other";
  const uint64_t cookie = *load().symbol<uint64_t>("__security_cookie");
  image = read_file(only_image().path);
  constexpr uint64_t linked_cookie = 0x2b992ddfa232;
  EXPECT_TRUE(holds_word(image, linked_cookie));
  EXPECT_FALSE(holds_word(image, cookie));
  const LoadedDll reader = load();
  EXPECT_TRUE(is_prepared(reader));
  EXPECT_NE(*reader.symbol<uint64_t>("__security_cookie"), cookie);
  EXPECT_NE(*reader.symbol<uint64_t>("__security_cookie"), linked_cookie);
}

int DLGRAFT_WINAPI stand_in() { return 11; }

TEST_F(PreparedDll, OneImageServesAllOptionsAndIsBoundAfresh) {
  const DllOptions not_running = caching();
  dlgraft_options_set_run_code(not_running, false);
  EXPECT_FALSE(is_prepared(LoadedDll(dll, not_running)));

  const DllOptions defining = caching();
  dlgraft_options_define_symbol(defining, "GetLastError", reinterpret_cast<void*>(stand_in));
  const LoadedDll loaded(dll, defining);
  EXPECT_EQ(outcome_of_dll(loaded), "prepared 1");
  EXPECT_EQ(*loaded.symbol<uint64_t>("mark"), ~base_of(loaded));
  EXPECT_EQ(LoadedDll::call_at(dlgraft_wrap_dll_function(loaded.call<void*>("bound_import"), nullptr)), 11);

  const DllOptions denying = caching();
  dlgraft_options_allow_import(denying, "Sleep");
  EXPECT_EQ(load_failure(dll, denying).code, DLGRAFT_ERROR_IMPORT_DENIED);
  EXPECT_EQ(images().size(), 1U);
}

TEST_F(PreparedDll, EachDllThatALoadBringsInHasItsOwn) {
  dll = copy("importer");
  copy("forwarder");
  const std::string basic = copy("basic");
  load();
  EXPECT_EQ(images().size(), 3U);
  const DllOptions options = caching();
  const LoadedDll importer(dll, options);
  EXPECT_TRUE(is_prepared(importer));
  EXPECT_TRUE(is_prepared(LoadedDll(basic, options)));
  EXPECT_LT(base_of(LoadedDll(basic, options)) - base_of(importer), uint64_t{1} << 31);
  EXPECT_EQ(importer.call("by_name"), 42);
  EXPECT_EQ(importer.call("imported_data"), 7);
  EXPECT_EQ(importer.call("by_forwarder"), 26);
}

TEST_F(PreparedDll, SoHasOneThatADllLoadsItself) {
  dll = copy("delayed");
  const std::string basic = copy("basic");
  for (const bool has_images : {false, true}) {
    const DllOptions options = caching();
    const LoadedDll delayed(dll, options);
    EXPECT_EQ(delayed.call("delayed_add", 3, 4), 7);
    EXPECT_EQ(is_prepared(LoadedDll(basic, options)), has_images);
  }
}

TEST_F(PreparedDll, OneFromMemoryHasNoneThoughItsDependenciesDo) {
  copy("forwarder");
  copy("basic");
  const DllOptions options = caching();
  dlgraft_options_add_search_path(options, folder.path().c_str());
  const LoadedDll importer = load_bytes(DllFile("importer").bytes, "importer.dll", options);
  EXPECT_EQ(dlgraft_library_origin(importer), DLGRAFT_ORIGIN_MEMORY);
  EXPECT_EQ(images().size(), 2U);
}

TEST_F(PreparedDll, EachInALargerFileHasItsOwn) {
  const std::string bytes = DllFile("stored").bytes;
  const std::string bundle = folder.write("bundle", "odd" + bytes + DllFile("stored_other").bytes);
  const int file = open(bundle.c_str(), O_RDONLY | O_CLOEXEC);
  const auto outcome_at = [&](uint64_t offset) {
    return outcome_of_dll(LoadedDll(dlgraft_load_fd(file, offset, bytes.size(), bundle.c_str(), caching(), nullptr)));
  };
  for (const std::string origin : {"plain", "prepared"}) {
    EXPECT_EQ(outcome_at(3), origin + " 1");
    EXPECT_EQ(outcome_at(3 + bytes.size()), origin + " 2");
  }
  close(file);
}

TEST_F(PreparedDll, ASecondInstanceIsMovedAndLeavesTheImage) {
  for (const char* fixture : {"stored", "stored_packed", "stored_sparse"}) {
    dll = copy(fixture);
    cache = folder / fixture;
    const LoadedDll first = load();
    const std::string image = read_file(only_image().path);
    EXPECT_EQ(first.call("count"), 2);
    const LoadedDll second = load();
    EXPECT_EQ(outcome_of_dll(second), "prepared 1") << fixture;
    EXPECT_EQ(base_of(second) % 0x10000, base_of(first) % 0x10000);
    EXPECT_EQ(first.call("answer"), 2);
    EXPECT_TRUE(read_file(only_image().path) == image);
  }
}

TEST_F(PreparedDll, TlsAndItsCallbacksWorkAtEitherAddress) {
  dll = copy("basic");
  load();
  for (const LoadedDll& basic : {load(), load()}) {
    ASSERT_TRUE(is_prepared(basic));
    EXPECT_EQ(basic.call("swap_thread_value", 1), 42);
    std::thread([&] { EXPECT_EQ(basic.call("swap_thread_value", 2), 42); }).join();
    EXPECT_EQ(*basic.call<const char**>("thread_pointer"), basic.symbol<const char>("greeting"));
  }
  dll = copy("outer");
  copy("inner");
  const std::string journal = copy("journal");
  load();
  std::vector<LoadedDll> instances;
  for (const DllOptions& options : {caching(), caching()}) {
    EXPECT_TRUE(is_prepared(instances.emplace_back(dll, options)));
    EXPECT_STREQ(LoadedDll(journal, options).call<const char*>("take_notes"),
                 "inner+process outer.tls+process outer+process");
  }
}

TEST_F(PreparedDll, OneWithoutRelocationsKeepsItsOwnAddress) {
  DllFile file("stored");
  const size_t flags = file.header(DllFile::characteristics);
  file.set<uint16_t>(flags, file.get<uint16_t>(flags) | 1);
  dll = folder.write("fixed.dll", file.bytes);
  EXPECT_EQ(twice(), "plain 1, prepared 1");
  const LoadedDll first = load();
  EXPECT_EQ(base_of(first), file.get<uint64_t>(file.header(DllFile::image_base)));
  EXPECT_CONTAINS(load_failure(dll, caching()).what(), "no relocations");
}

TEST_F(PreparedDll, ALargeBssIsNotStored) {
  dll = copy("stored_sparse");
  load();
  EXPECT_LT(only_image().size, uint64_t{2} << 20);
  for (int round = 0; round < 2; ++round) {
    const LoadedDll loaded = load();
    ASSERT_EQ(outcome_of_dll(loaded), "prepared 1");
    for (const size_t index : {0U, 1U << 20, (8U << 20) - 1}) EXPECT_EQ(loaded.call<char*>("zeros")[index]++, 0);
  }
}

TEST_F(PreparedDll, OneWhoseRelocatedPagesWouldMisleadGetsNone) {
  DllFile into_bss("stored_sparse");
  into_bss.set<uint32_t>(into_bss.offset_of_directory(DllFile::relocations), 4U << 20);
  DllFile stale_tls("basic");
  stale_tls.set<uint64_t>(stale_tls.header(DllFile::directories + 8 * DllFile::relocations), 0);
  for (const DllFile& file : {into_bss, stale_tls}) {
    dll = folder.write("odd.dll", file.bytes);
    load();
    EXPECT_FALSE(is_prepared(load()));
    EXPECT_EQ(images().size(), 0U);
  }
}

TEST_F(PreparedDll, AChangedReplacedOrTruncatedDllIsSeen) {
  const std::string one = DllFile("stored").bytes;
  const std::string other = DllFile("stored_other").bytes;
  ASSERT_EQ(one.size(), other.size());
  for (int round = 0; round < 3; ++round) {
    overwrite(dll, one);
    EXPECT_EQ(outcome_of_dll(load()), "plain 1");
    overwrite(dll, other);
    EXPECT_EQ(only_image().state, DLGRAFT_PREPARED_STALE);
    EXPECT_EQ(twice(), "plain 2, prepared 2");
  }
  std::filesystem::rename(folder.write("new", one), dll);
  EXPECT_EQ(twice(), "plain 1, prepared 1");
  overwrite(dll, one.substr(0, one.size() / 2));
  EXPECT_CONTAINS(load_failure(dll, caching()).what(), "truncated");
}

TEST_F(PreparedDll, ALoadedOneOutlastsItsFileAndItsImage) {
  load();
  const LoadedDll loaded = load();
  write_file(dll, "");
  std::filesystem::remove_all(cache);
  EXPECT_EQ(outcome_of_dll(loaded), "prepared 1");
}

TEST_F(PreparedDll, CutForeignAndOtherVersionImagesAreWrittenAgain) {
  LoadedDll(copy("stored_other"), caching()).free();
  const std::string foreign = only_image().path;
  std::filesystem::rename(foreign, folder / "foreign");
  load();
  const std::string path = only_image().path;
  const std::string sound = read_file(path);
  std::string newer = sound;
  ++newer[8];
  const std::pair<std::string, dlgraft_prepared_state> cases[] = {
      {"", DLGRAFT_PREPARED_DAMAGED},
      {sound.substr(0, sound.size() - page_size()), DLGRAFT_PREPARED_DAMAGED},
      {read_file(dll), DLGRAFT_PREPARED_DAMAGED},
      {newer, DLGRAFT_PREPARED_OTHER_VERSION}};
  for (const auto& [contents, state] : cases) {
    overwrite(path, contents);
    EXPECT_EQ(only_image().state, state);
    EXPECT_EQ(twice(), "plain 1, prepared 1");
  }
  std::filesystem::rename(folder / "foreign", path);
  EXPECT_EQ(twice(), "plain 1, prepared 1");
  write_file(path, read_file(path));
  EXPECT_EQ(twice(), "plain 1, prepared 1");
}

TEST_F(PreparedDll, DecayInItsImportsIsSeenByALoadAndElsewhereByVerifying) {
  load();
  decay("kernel32.dll", "colonel");
  EXPECT_EQ(twice(), "plain 1, prepared 1");
  decay("This program", "That");
  EXPECT_EQ(images(false).at(0).state, DLGRAFT_PREPARED_USABLE);
  EXPECT_EQ(images(true).at(0).state, DLGRAFT_PREPARED_DAMAGED);
}

TEST_F(PreparedDll, DecayInItsRelocationsGivesASecondInstanceAPlainLoad) {
  const LoadedDll first = load();
  const DllFile file("stored");
  const std::string block = file.bytes.substr(file.offset_of_directory(DllFile::relocations), 16);
  decay(block, "\xff\xff\xff\x7f");
  EXPECT_EQ(outcome_of_dll(load()), "plain 1");
}

TEST_F(PreparedDll, WhatOthersCouldWriteIsNotUsed) {
  load();
  ASSERT_EQ(chmod(only_image().path.c_str(), 0620), 0);
  EXPECT_EQ(only_image().state, DLGRAFT_PREPARED_UNTRUSTED);
  EXPECT_EQ(twice(), "plain 1, prepared 1");
  ASSERT_EQ(chmod(cache.c_str(), 0770), 0);
  EXPECT_EQ(twice(), "plain 1, plain 1");
}

TEST_F(PreparedDll, TheFolderKeepsToItsLimit) {
  load();
  const uint64_t size = only_image().size;
  dll = copy("stored_other");
  for (const uint64_t limit : {size - 1, size}) {
    const DllOptions options = caching();
    dlgraft_options_set_cache_limit(options, limit);
    EXPECT_EQ(outcome_of_dll(LoadedDll(dll, options)), "plain 2");
    EXPECT_EQ(only_image().library == dll, limit == size);
  }
}

TEST_F(PreparedDll, AFolderThatCannotBeWrittenGivesPlainLoads) {
  cache = dll + "/cache";
  EXPECT_EQ(twice(), "plain 1, plain 1");
}

TEST_F(PreparedDll, AFolderOnANoexecMountGivesPlainLoads) {
  if (is_emulated()) GTEST_SKIP() << "the emulator maps no page executable";
  std::filesystem::create_directory(cache);
  std::filesystem::permissions(cache, std::filesystem::perms::owner_all);
  const auto under_noexec = [&](const std::vector<std::string>& command) {
    const char* const script = R"(mount --bind "$0" "$0" && mount -o remount,bind,noexec "$0" && "$@")";
    std::vector<std::string> words{"unshare", "--map-root-user", "--mount", "sh", "-c", script, cache};
    words.insert(words.end(), command.begin(), command.end());
    return run(words);
  };
  if (under_noexec({"true"}).status != 0) GTEST_SKIP() << "this system allows no mount namespace";
  EXPECT_EQ(under_noexec({fixture_path("prepared/host"), cache, dll}).out, "plain 1");
  EXPECT_EQ(images().size(), 0U);
  EXPECT_EQ(twice(), "plain 1, prepared 1");
  EXPECT_EQ(under_noexec({fixture_path("prepared/host"), cache, dll}).out, "plain 1");
}

}  // namespace
}  // namespace dlgraft::test
