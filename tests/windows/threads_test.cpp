// Thread-local data, thread events, and what many loads leave behind.
#include <atomic>
#include <filesystem>
#include <future>
#include <thread>

#include "support/dll_file.h"
#include "support/expect.h"
#include "windows/support/system.h"

namespace dlgraft::test {
namespace {

std::vector<LoadedDll> hundred_instances(const char* name) {
  const std::string bytes = DllFile(name).bytes;
  std::vector<LoadedDll> all;
  while (all.size() < 100) all.push_back(load_bytes(bytes, "same.dll"));
  return all;
}

void expect_apart(const std::vector<LoadedDll>& all, int initial, int first) {
  int value = first;
  for (const LoadedDll& dll : all) EXPECT_EQ(dll.call("swap_thread_value", value++), initial);
  value = first;
  for (const LoadedDll& dll : all) EXPECT_EQ(dll.call("swap_thread_value", initial), value++);
}

TEST(Instances, AHundredStayApartInOldAndNewThreads) {
  std::promise<void> started;
  std::promise<std::vector<LoadedDll>> loaded;
  std::thread older([&] {
    started.set_value();
    expect_apart(loaded.get_future().get(), 42, 1000);
  });
  started.get_future().wait();
  const std::vector<LoadedDll> all = hundred_instances("basic");
  for (const LoadedDll& dll : all) dll.call("swap_thread_value", 5);
  loaded.set_value(all);
  std::thread(expect_apart, all, 42, 2000).join();
  older.join();
  expect_apart(all, 5, 3000);
}

TEST(Instances, AHundredOfMingwsStayApartAndDestroyTheirObjects) {
  int destructions = 0;
  const std::vector<LoadedDll> all = hundred_instances("host_thread_local");
  for (const LoadedDll& dll : all) dll.call<void>("count_destructions_in", &destructions);
  std::thread first(expect_apart, all, 42, 1000);
  std::thread(expect_apart, all, 42, 2000).join();
  first.join();
  EXPECT_EQ(destructions, 200);
}

TEST(Instances, OneSmallVariableIsNotTakenForNone) {
  const std::vector<LoadedDll> two{LoadedDll(dll_path("host_one_variable")), LoadedDll(dll_path("host_one_variable"))};
  EXPECT_EQ(tls_helper_count(), 2);
  expect_apart(two, 0, 7);
}

struct Footprint {
  size_t address_space = 0;
  size_t heap = 0;
  size_t highest_handle = 0;
  std::string modules = system_module_names();

  Footprint() {
    MEMORY_BASIC_INFORMATION region;
    for (const char* at = nullptr; VirtualQuery(at, &region, sizeof region) != 0; at += region.RegionSize) {
      if (region.State != MEM_FREE) address_space += region.RegionSize;
    }
    HANDLE heaps[64];
    for (DWORD count = GetProcessHeaps(64, heaps); count > 0;) {
      const HANDLE one = heaps[--count];
      for (PROCESS_HEAP_ENTRY entry{}; HeapWalk(one, &entry);)
        heap += (entry.wFlags & PROCESS_HEAP_ENTRY_BUSY) ? entry.cbData : 0;
    }
    // Windows gives out the lowest that are free.
    std::vector<HANDLE> events(64);
    for (HANDLE& event : events) event = CreateEventW(nullptr, FALSE, FALSE, nullptr);
    for (const HANDLE event : events) {
      highest_handle = std::max(highest_handle, reinterpret_cast<size_t>(event));
      CloseHandle(event);
    }
  }
};

TEST(Cycles, TenThousandStayFlat) {
  const TemporaryFolder folder;
  const std::string bytes = DllFile("basic").bytes;
  const auto cycle = [&](int count) {
    for (int round = 0; round < count; ++round) {
      const DllOptions options;
      dlgraft_options_set_cache_dir(options, folder.path().c_str());
      ASSERT_EQ(load_bytes(bytes, "basic.dll", options).call("swap_thread_value", round), 42);
    }
  };
  cycle(100);
  const Footprint before;
  cycle(10'000);
  const Footprint after;
  EXPECT_GT(before.heap, 0);
  // Less than a byte for each cycle.
  EXPECT_LT(after.heap, before.heap + 10'000);
  EXPECT_LE(after.address_space, before.address_space);
  EXPECT_LE(after.highest_handle, before.highest_handle);
  EXPECT_EQ(after.modules, before.modules);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(DllMain, TheThreadsThatItStartsWaitForItAndAreAnnounced) {
  const LoadedDll dll(dll_path("host_threads"));
  EXPECT_EQ(dll.call("observed_by", 0), 11);
  EXPECT_EQ(dll.call("observed_by", 1), 11);
}

// A thread's DllMain has Windows' lock and wants dlgraft's, while a load has dlgraft's and wants Windows'.
TEST(DllMain, MayCallTheLoaderWhileOtherThreadsLoad) {
  const auto load_and_wait = [] {
    LoadedDll dll(dll_path("host_threads"));
    EXPECT_EQ(dll.call("observed_by", 0) + dll.call("observed_by", 1), 22);
    return dll;
  };
  const LoadedDll listener = load_and_wait();
  std::atomic<bool> is_done = false;
  std::thread starter([&] {
    while (!is_done) std::thread([] {}).join();
  });
  std::thread other([] {
    const auto resolve = [](const char* name, const char*, const char*, void*) {
      return reinterpret_cast<void*>(GetProcAddress(GetModuleHandleA("kernel32.dll"), name));
    };
    for (int round = 0; round < 50; ++round) {
      const DllOptions options;
      if (round % 2 == 0) dlgraft_options_set_resolver(options, resolve, nullptr);
      EXPECT_EQ(LoadedDll(dll_path("importer"), options).call("by_name"), 42);
    }
  });
  for (int round = 0; round < 20; ++round) load_and_wait();
  other.join();
  is_done = true;
  starter.join();
}

TEST(TlsHelper, GoesIntoTheFolderThatTheHostNames) {
  const TemporaryFolder folder;
  const DllOptions options;
  dlgraft_options_set_cache_dir(options, (folder / "new/below").c_str());
  dlgraft_options_set_open_files(options, false);
  LoadedDll dll = load_bytes(DllFile("basic").bytes, "basic.dll", options);
  const std::filesystem::path helper = *std::filesystem::directory_iterator(folder / "new/below");
  const HMODULE module = GetModuleHandleW(helper.filename().c_str());
  ASSERT_NE(module, nullptr);
  const auto* const start = reinterpret_cast<const char*>(module);
  const auto& headers =
      *reinterpret_cast<const IMAGE_NT_HEADERS64*>(start + reinterpret_cast<const IMAGE_DOS_HEADER*>(module)->e_lfanew);
  EXPECT_EQ(headers.OptionalHeader.AddressOfEntryPoint, 0);
  ASSERT_EQ(headers.FileHeader.NumberOfSections, 1);
  EXPECT_EQ(IMAGE_FIRST_SECTION(&headers)->Characteristics & IMAGE_SCN_MEM_EXECUTE, 0);
  EXPECT_FALSE(DeleteFileW(helper.c_str()));
  dll.free();
  EXPECT_FALSE(std::filesystem::exists(helper));
}

TEST(TlsHelper, OldOnesThatWereLeftBehindAreDeleted) {
  const TemporaryFolder folder;
  for (const char* name : {"dlgraft-tls-0x1.dll", "other.dll"}) {
    const HANDLE file =
        CreateFileA(folder.write(name, "old").c_str(), GENERIC_WRITE, 0, nullptr, OPEN_EXISTING, 0, nullptr);
    const FILETIME long_ago{0, 30'000'000};
    SetFileTime(file, nullptr, nullptr, &long_ago);
    CloseHandle(file);
  }
  folder.write("dlgraft-tls-0x2.dll", "being written");
  const DllOptions options;
  dlgraft_options_set_cache_dir(options, folder.path().c_str());
  const LoadedDll dll(dll_path("basic"), options);
  EXPECT_FALSE(std::filesystem::exists(folder / "dlgraft-tls-0x1.dll"));
  EXPECT_TRUE(std::filesystem::exists(folder / "dlgraft-tls-0x2.dll"));
  EXPECT_TRUE(std::filesystem::exists(folder / "other.dll"));
}

TEST(TlsHelper, WithNoFolderForItTheErrorSaysSo) {
  const TemporaryFolder folder;
  const DllOptions no_files;
  dlgraft_options_set_open_files(no_files, false);
  const DllOptions no_folder;
  dlgraft_options_set_cache_dir(no_folder, (folder.write("file", "") + "/below").c_str());
  for (const DllOptions& options : {no_files, no_folder}) {
    const DllFailure failure = failure_of([&] { return load_bytes(DllFile("basic").bytes, "basic.dll", options); });
    for (const char* part : {"basic.dll", "thread-local", "writable folder", "dlgraft_options_set_cache_dir"})
      EXPECT_CONTAINS(failure.what(), part);
    EXPECT_NO_THROW(load_bytes(DllFile("journal").bytes, "journal.dll", options));
  }
}

}  // namespace
}  // namespace dlgraft::test
