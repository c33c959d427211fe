// Finding, binding and refusing DLLs.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <thread>

#include "support/dll_file.h"
#include "support/expect.h"

namespace dlgraft::test {
namespace {

std::string missing_imports_of(const LoadedDll& dll) {
  const auto add = [](const dlgraft_missing_import* import, void* list) {
    *static_cast<std::string*>(list) += std::string(import->dll) + "!" + import->name + " ";
    return true;
  };
  std::string list;
  EXPECT_EQ(dlgraft_list_missing_imports(dll, add, &list), DLGRAFT_OK);
  return list;
}

void expect_importer_works(const LoadedDll& importer) {
  EXPECT_EQ(importer.call("by_name"), 42);
  EXPECT_EQ(importer.call("by_ordinal"), 99);
  EXPECT_EQ(importer.call("imported_data"), 7);
  EXPECT_EQ(importer.call("by_forwarder"), 26);
  EXPECT_EQ(importer.call("by_api_set", 12), 12);
  EXPECT_EQ(missing_imports_of(importer), "");
}

DllOptions searching(const std::string& folder) {
  DllOptions options;
  dlgraft_options_add_search_path(options, folder.c_str());
  return options;
}

TEST(Imports, AreBoundToDllsBesideTheImporter) { expect_importer_works(LoadedDll(dll_path("importer"))); }

TEST(Imports, AreFoundOnTheSearchPathInAnyLetterCase) {
  const TemporaryFolder folder;
  folder.write("path/Basic.Dll", DllFile("basic").bytes);
  folder.write("path/FORWARDER.DLL", DllFile("forwarder").bytes);
  const std::string importer = folder.write("own/importer.dll", DllFile("importer").bytes);
  expect_importer_works(LoadedDll(importer, searching(folder / "path")));
  EXPECT_EQ(LoadedDll("basic.dll", searching(folder / "path")).call("zebra"), 26);
}

TEST(Imports, AreFoundInAFolderThatADllHasAdded) {
  const auto utf16 = [](const std::string& path) {
    std::u16string text(path.begin(), path.end());
    std::replace(text.begin(), text.end(), u'/', u'\\');
    return text;
  };
  constexpr uint32_t search_default_folders = 0x1000;
  const TemporaryFolder folder;
  const std::u16string importer = utf16(folder.write("own/importer.dll", DllFile("importer").bytes));
  for (const char* name : {"basic", "forwarder"})
    folder.write("added/" + std::string(name) + ".dll", DllFile(name).bytes);
  const LoadedDll asker = load_bytes(DllFile("host_modules").bytes, "asker.dll");
  EXPECT_EQ(asker.call<void*>("load_with", importer.c_str(), search_default_folders), nullptr);
  void* const cookie = asker.call<void*>("add_folder", utf16(folder / "added").c_str());
  void* const module = asker.call<void*>("load_with", importer.c_str(), search_default_folders);
  EXPECT_TRUE(asker.call("remove_folder", cookie));
  ASSERT_NE(module, nullptr);
  EXPECT_EQ(LoadedDll::call_at(dlgraft_wrap_dll_function(asker.call<void*>("symbol", module, "by_name"), nullptr)), 42);
  EXPECT_TRUE(asker.call("release", module));
}

TEST(Imports, PassOverADllForAnotherCpu) {
  const TemporaryFolder folder;
  DllFile foreign("basic");
  foreign.set<uint16_t>(foreign.header(DllFile::machine), 0x14c);
  folder.write("basic.dll", foreign.bytes);
  expect_importer_works(LoadedDll(dll_path("importer"), searching(folder.path())));
  const std::string importer = folder.write("importer.dll", DllFile("importer").bytes);
  EXPECT_EQ(load_failure(importer).code, DLGRAFT_ERROR_WRONG_ARCHITECTURE);
}

TEST(Imports, NeedNoLookupTable) {
  DllFile file("importer");
  for (size_t descriptor = file.offset_of_directory(DllFile::imports); file.get(descriptor) != 0; descriptor += 20) {
    file.set<uint32_t>(descriptor, 0);
  }
  expect_importer_works(load_bytes(file.bytes, "importer.dll", searching(fixture_path("windows"))));
}

TEST(Imports, MayFormACycle) {
  const DllOptions options;
  LoadedDll hen(dll_path("hen"), options);
  EXPECT_EQ(LoadedDll(dll_path("egg"), options).call("egg", 0), 5);
  EXPECT_EQ(missing_imports_of(hen), "");
}

TEST(Imports, AMissingDllIsAnErrorThatShowsTheChain) {
  const TemporaryFolder folder;
  folder.write("journal.dll", DllFile("journal").bytes);
  const DllFailure failure = load_failure(folder.write("outer.dll", DllFile("outer").bytes));
  EXPECT_EQ(failure.code, DLGRAFT_ERROR_MISSING_DEPENDENCY);
  EXPECT_CONTAINS(failure.what(), "inner.dll");
  EXPECT_CONTAINS(failure.what(), folder / "outer.dll");
  EXPECT_CONTAINS(failure.what(), "sought in");
}

TEST(Forwarders, LeadToOtherDlls) {
  const LoadedDll forwarder(dll_path("forwarder"));
  EXPECT_EQ(forwarder.call("forwarded_zebra"), 26);
  EXPECT_EQ(forwarder.call("forwarded_ordinal"), 99);
  EXPECT_EQ(forwarder.call("forwarded_twice"), 26);
  LoadedDll(dll_path("basic")).call("swap_last_error", 31);
  EXPECT_EQ(forwarder.call("forwarded_to_windows"), 31);
  EXPECT_CONTAINS(failure_of([&] { return forwarder.symbol("forwarded_in_a_circle"); }).what(), "circle");
  EXPECT_CONTAINS(failure_of([&] { return forwarder.symbol("forwarded_to_nothing"); }).what(), "absent.dll");
}

TEST(Forwarders, ThatHaveBeenFollowedWaitForNoLoad) {
  const LoadedDll forwarder(dll_path("forwarder"));
  static const LoadedDll* dll = nullptr;
  static int answer = 0;
  dll = &forwarder;
  ASSERT_EQ(forwarder.call("forwarded_zebra"), 26);
  // A provider runs under the loader's lock.
  const auto provide = [](const char*, size_t*, void*) -> const void* {
    std::thread([] { answer = dll->call("forwarded_ordinal"); }).join();
    return nullptr;
  };
  DllOptions options;
  dlgraft_options_set_provider(options, provide, nullptr);
  EXPECT_EQ(dlgraft_load_library("libabsent.so", options, nullptr), nullptr);
  EXPECT_EQ(answer, 99);
}

TEST(DelayImports, LoadTheirDllAtTheFirstCall) {
  for (const char* name : {"delayed", "delayed_by_windows"}) {
    const LoadedDll dll(dll_path(name));
    EXPECT_FALSE(dll.call("is_loaded", "basic.dll"));
    EXPECT_EQ(dll.call("delayed_add", 3, 4), 7);
    EXPECT_EQ(dll.call("delayed_add", 5, 6), 11);
    EXPECT_EQ(dll.call("delayed_ordinal"), 99);
    EXPECT_TRUE(dll.call("is_loaded", "basic.dll"));
    EXPECT_EQ(missing_imports_of(dll), is_on_windows ? "" : "USER32.dll!WinHelpA ");
  }
  EXPECT_NO_THROW(load_bytes(DllFile("delayed").bytes, "far from basic.dll"));
}

TEST(MissingImports, DoNotStopTheLoadAndAreListed) {
  const LoadedDll dll(dll_path("gaps"));
  EXPECT_EQ(dll.call("works"), 3);
  EXPECT_EQ(missing_imports_of(dll),
            std::string(is_on_windows ? "" : "USER32.dll!WinHelpA WS2_32.dll!#113 ") + "kernel32.dll!NoSuchFunction ");
}

TEST(MissingImportsDeathTest, CallingOneNamesTheDllAndTheFunction) {
  EXPECT_DEATH(LoadedDll(dll_path("gaps")).call("call_others"), "gaps.dll called NoSuchFunction of kernel32.dll");
  if (is_on_windows) return;
  EXPECT_DEATH(LoadedDll(dll_path("gaps")).call("show"), "gaps.dll called WinHelpA of USER32.dll");
  EXPECT_DEATH(LoadedDll(dll_path("gaps")).call("hang_up"), "called #113 \\(WSACancelBlockingCall\\) of WS2_32.dll");
  EXPECT_DEATH(LoadedDll(dll_path("delayed")).call("delayed_show"), "delayed.dll called WinHelpA of USER32.dll");
}

TEST(MissingImports, CanAllBeRefused) {
  const DllOptions options;
  const LoadedDll tolerated(dll_path("gaps"), options);
  dlgraft_options_refuse_missing_imports(options);
  EXPECT_EQ(load_failure(dll_path("gaps"), options).code, DLGRAFT_ERROR_POLICY_CONFLICT);
  const DllFailure failure = failure_of([&] { return load_bytes(DllFile("gaps").bytes, "copy.dll", options); });
  EXPECT_EQ(failure.code, DLGRAFT_ERROR_UNRESOLVED_IMPORT);
  for (const char* part : {"copy.dll", "NoSuchFunction"}) EXPECT_CONTAINS(failure.what(), part);
  if (is_on_windows) return;
  for (const char* part : {"WinHelpA", "USER32.dll", "#113"}) EXPECT_CONTAINS(failure.what(), part);
}

int DLGRAFT_WINAPI host_help(void*, const char* file, unsigned, int data) {
#ifdef __aarch64__
  asm volatile("mov x18, 1");
#endif
  return static_cast<int>(std::strlen(file)) + data;
}

int DLGRAFT_WINAPI host_eleven() { return 11; }

TEST(DefinedSymbols, SupplyOrReplaceImports) {
  const DllOptions options;
  dlgraft_options_refuse_missing_imports(options);
  dlgraft_options_define_symbol(options, "WinHelpA", reinterpret_cast<void*>(host_help));
  for (const char* name : {"NoSuchFunction", "ws2_32.dll!#113", "GetLastError"}) {
    dlgraft_options_define_symbol(options, name, reinterpret_cast<void*>(host_eleven));
  }
  const LoadedDll dll(dll_path("gaps"), options);
  EXPECT_EQ(dll.call("show"), 1009);
  EXPECT_EQ(dll.call("call_others"), 22);
  EXPECT_EQ(dll.call("works"), 11);
  EXPECT_TRUE(dll.call("probe", "NoSuchFunction"));
  EXPECT_EQ(LoadedDll(dll_path("delayed"), options).call("delayed_show"), 4);
}

TEST(DefinedSymbols, CanStandInForAWholeDllAndItsData) {
  static const int counter = 1234;
  const DllOptions options;
  dlgraft_options_define_symbol(options, "counter", const_cast<int*>(&counter));
  for (const char* name : {"add", "basic.dll!#6", "forwarded_zebra"}) {
    dlgraft_options_define_symbol(options, name, reinterpret_cast<void*>(host_eleven));
  }
  const LoadedDll dll = load_bytes(DllFile("importer").bytes, "importer.dll", options);
  EXPECT_EQ(dll.call("by_name"), 11);
  EXPECT_EQ(dll.call("imported_data"), 1234);
}

TEST(Resolver, IsToldTheDllOfEachImport) {
  const auto resolve = [](const char* name, const char* dll, const char*, void*) -> void* {
    const bool is_wanted = std::string(dll) == "WS2_32.dll" || std::string(name) == "NoSuchFunction";
    return is_wanted ? reinterpret_cast<void*>(host_eleven) : nullptr;
  };
  const DllOptions options;
  dlgraft_options_set_resolver(options, resolve, nullptr);
  const LoadedDll dll(dll_path("gaps"), options);
  EXPECT_EQ(dll.call("call_others"), 22);
  EXPECT_EQ(missing_imports_of(dll), is_on_windows ? "" : "USER32.dll!WinHelpA ");
}

TEST(Provider, SuppliesDependenciesFromMemory) {
  const auto provide = [](const char* name, size_t* size, void* kept) -> const void* {
    std::string& bytes = *static_cast<std::string*>(kept);
    bytes = DllFile(name[0] == 'f' ? "forwarder" : "basic").bytes;
    *size = bytes.size();
    return bytes.data();
  };
  std::string kept;
  const DllOptions options;
  dlgraft_options_set_provider(options, provide, &kept);
  expect_importer_works(load_bytes(DllFile("importer").bytes, "importer.dll", options));
}

TEST(DefinedSymbols, LeaveADependencySharedIfItDoesNotImportThem) {
  const DllOptions options;
  const LoadedDll basic(dll_path("basic"), options);
  basic.call("next");
  dlgraft_options_define_symbol(options, "unrelated", reinterpret_cast<void*>(host_eleven));
  EXPECT_EQ(LoadedDll(dll_path("importer"), options).call("imported_data"), 8);
  dlgraft_options_define_symbol(options, "GetLastError", reinterpret_cast<void*>(host_eleven));
  EXPECT_EQ(load_failure(dll_path("importer"), options).code, DLGRAFT_ERROR_POLICY_CONFLICT);
}

TEST(AllowList, GovernsTheWindowsRuntime) {
  const DllOptions options;
  dlgraft_options_allow_import(options, "GetProcAddress");
  dlgraft_options_allow_import(options, "GetModule*");
  const DllFailure failure = load_failure(dll_path("gaps"), options);
  EXPECT_EQ(failure.code, DLGRAFT_ERROR_IMPORT_DENIED);
  EXPECT_CONTAINS(failure.what(), "GetLastError");
  EXPECT_CONTAINS(failure.what(), "SetLastError");

  dlgraft_options_allow_import(options, "?etLastError");
  if (is_on_windows) {
    for (const char* name : {"WinHelpA", "WSACancelBlockingCall"}) dlgraft_options_allow_import(options, name);
  }
  const LoadedDll dll(dll_path("gaps"), options);
  EXPECT_TRUE(dll.call("probe", "GetLastError"));
  EXPECT_FALSE(dll.call("probe", "LoadLibraryA"));
  EXPECT_TRUE(LoadedDll(dll_path("gaps")).call("probe", "LoadLibraryA"));
}

TEST(Instances, AFileIsOneLibraryInANamespaceUntilItIsFreed) {
  const DllOptions options;
  LoadedDll first(dll_path("basic"), options);
  EXPECT_EQ(first.call("next"), 8);
  EXPECT_EQ(LoadedDll(fixture_path("windows/../windows/basic.dll"), options).call("next"), 9);
  EXPECT_EQ(LoadedDll(dll_path("importer"), options).call("imported_data"), 9);
  EXPECT_EQ(LoadedDll(dll_path("basic")).call("next"), 8);
  first.free();
  EXPECT_EQ(LoadedDll(dll_path("basic"), options).call("next"), 8);
}

TEST(Instances, OneFromMemoryServesLaterLoadsByName) {
  const DllOptions options;
  const LoadedDll older = load_bytes(DllFile("basic").bytes, "basic.dll", options);
  const LoadedDll newer = load_bytes(DllFile("basic").bytes, "Basic.dll", options);
  *newer.symbol<int>("counter") = 55;
  EXPECT_EQ(*older.symbol<int>("counter"), 7);
  EXPECT_EQ(LoadedDll(dll_path("importer"), options).call("imported_data"), 55);
}

TEST(Instances, OneCanLieAnywhereInALargerFile) {
  const TemporaryFolder folder;
  const std::string bytes = DllFile("basic").bytes;
  const int file = open(folder.write("bundle", "odd" + bytes + "rest").c_str(), O_RDONLY);
  const LoadedDll dll(dlgraft_load_fd(file, 3, bytes.size(), "basic.dll", DllOptions(), nullptr));
  close(file);
  EXPECT_STREQ(dll.call<const char*>("word", 1), "one");
}

TEST(Instances, OneWithoutRelocationsNeedsItsOwnAddress) {
  DllFile file("journal");
  file.set<uint16_t>(file.header(DllFile::characteristics),
                     file.get<uint16_t>(file.header(DllFile::characteristics)) | 1);
  const LoadedDll first = load_bytes(file.bytes, "first.dll");
  EXPECT_EQ(first.call<uint64_t>("take_notes") >> 20, file.get<uint64_t>(file.header(DllFile::image_base)) >> 20);
  EXPECT_CONTAINS(file.failure().what(), "no relocations");
}

template <typename T>
void expect_refusal(DllFile file, size_t offset, T value, dlgraft_status code, const char* reason) {
  file.set(offset, value);
  const DllFailure failure = file.failure();
  EXPECT_EQ(failure.code, code) << failure.what();
  EXPECT_CONTAINS(failure.what(), "changed.dll");
  EXPECT_CONTAINS(failure.what(), reason);
}

TEST(Refusals, SayWhatTheFileIs) {
  const DllFile file("basic");
  constexpr dlgraft_status foreign = DLGRAFT_ERROR_WRONG_ARCHITECTURE;
  const auto other_machine = static_cast<uint16_t>(file.get<uint16_t>(file.header(DllFile::machine)) ^ 0x8664 ^ 0xaa64);
  for (const char* cpu : {"x86-64", "aarch64"})
    expect_refusal(file, file.header(DllFile::machine), other_machine, foreign, cpu);
  expect_refusal<uint16_t>(file, file.header(DllFile::magic), 0x10b, foreign, "32-bit");
  expect_refusal<uint16_t>(file, file.header(DllFile::characteristics), 0x22, DLGRAFT_ERROR_BAD_IMAGE, "program");
  expect_refusal(file, file.header(DllFile::directories + 8 * DllFile::clr), 0x1000, DLGRAFT_ERROR_UNSUPPORTED, ".NET");
  expect_refusal(file, file.header(DllFile::image_size), 0xfffff000, DLGRAFT_ERROR_LIMIT_EXCEEDED, "limit");
}

TEST(Refusals, SayWhatIsDamaged) {
  const DllFile file("basic");
  constexpr dlgraft_status damaged = DLGRAFT_ERROR_BAD_IMAGE;
  constexpr uint32_t far = 0x7fff0000;
  expect_refusal(file, file.header(0), 0, damaged, "no PE header");
  expect_refusal(file, file.header(DllFile::entry_point), 0x10, damaged, "entry point");
  expect_refusal(file, file.header(DllFile::sections + 8), far, damaged, "section .text lies outside");
  expect_refusal(file, file.header(DllFile::sections + 52), 0x1000, damaged, "overlaps");
  expect_refusal(file, file.header(DllFile::directories), far, damaged, "export directory");
  expect_refusal(file, file.offset_of_directory(DllFile::imports), far, damaged, "import 0 from kernel32.dll");
  expect_refusal(file, file.offset_of_directory(DllFile::imports) + 16, far, damaged, "import 0 from kernel32.dll");
  expect_refusal(file, file.offset_of_directory(DllFile::relocations), far, damaged, "base relocation");
  expect_refusal(file, file.offset_of_directory(DllFile::relocations) + 4, 3, damaged, "impossible size");
  expect_refusal(file, file.offset_of_directory(DllFile::tls) + 8, far, damaged, "TLS data");
  expect_refusal(file, file.offset_of_directory(DllFile::tls) + 16, far, damaged, "TLS index");
}

TEST(Refusals, SayThatAFileIsTruncated) {
  DllFile file("basic");
  for (const size_t size : {file.bytes.size() - 512, size_t{1500}, size_t{300}, size_t{70}, size_t{2}}) {
    file.bytes.resize(size);
    EXPECT_CONTAINS(file.failure().what(), "truncated");
  }
}

TEST(Damage, NeverHarmsTheHost) {
  const DllOptions options = searching(fixture_path("windows"));
  dlgraft_options_set_run_code(options, false);
  std::mt19937 random(6);
  int refused = 0;
  int loaded = 0;
  for (const char* name : {"basic", "importer", "forwarder", "delayed", "outer"}) {
    const DllFile original(name);
    for (int round = 0; round < 300; ++round) {
      DllFile file = original;
      for (int change = 0; change < 12; ++change) {
        file.bytes[random() % (change == 0 ? 512 : file.bytes.size())] = static_cast<char>(random() >> (random() % 32));
      }
      try {
        const LoadedDll dll = load_bytes(file.bytes, "damaged.dll", options);
        for (const char* symbol : {"add", "#3", "forwarded_twice", "absent"}) dlgraft_get_symbol(dll, symbol, nullptr);
        ++loaded;
      } catch (const DllFailure&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 100);
  EXPECT_GT(loaded, 100);
}

}  // namespace
}  // namespace dlgraft::test
