// Where a Windows host's plugins come from, and which DLLs are the system's to load.
#include <dlgraft/dlfcn.h>
#include <dlgraft/exceptions.h>
#include <dlgraft/plugins.h>
#include <fcntl.h>

#include <dlgraft/dlgraft.hpp>
#include <filesystem>

#include "support/dll_file.h"
#include "support/expect.h"
#include "windows/support/system.h"

namespace dlgraft::test {
namespace {

std::string write_importer(const TemporaryFolder& folder, const std::string& below) {
  for (const char* name : {"basic", "forwarder"}) folder.write(below + "/" + name + ".dll", DllFile(name).bytes);
  return folder.write(below + "/importer.dll", DllFile("importer").bytes);
}

std::wstring own_path_of(const LoadedDll& dll) {
  wchar_t path[1024];
  return {path, dll.call<DWORD>("own_path", path, DWORD{1024})};
}

TEST(Paths, AreUtf8WithEitherSlashAndWithOrWithoutADrive) {
  const TemporaryFolder folder;
  const std::string path = write_importer(folder, "größe/插件 😀");
  const DllOptions options;
  const LoadedDll first(path, options);
  EXPECT_EQ(first.call("by_forwarder"), 26);
  const std::filesystem::path earlier = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  for (const std::string& spelling :
       {with_backslashes(path), path.substr(2), R"(\\?\)" + with_backslashes(path),
        std::string(R"(größe\插件 😀/IMPORTER.dll)"), std::string(R"(Z:größe\插件 😀\importer.dll)")}) {
    EXPECT_EQ(dlgraft_library_base(LoadedDll(spelling, options)), dlgraft_library_base(first)) << spelling;
    const LoadedDll apart(spelling);
    EXPECT_EQ(apart.call("by_name"), 42);
    EXPECT_STRCASEEQ(dlgraft_library_name(apart), "importer.dll");
    EXPECT_EQ(dlgraft_library_path(apart), spelling);
  }
  std::filesystem::current_path(earlier);
}

TEST(Paths, MayBeLongerThanMaxPath) {
  const TemporaryFolder folder;
  const DllOptions options;
  const std::string deep = folder / (std::string(200, 'a') + "/" + std::string(200, 'b'));
  dlgraft_options_set_cache_dir(options, deep.c_str());
  const LoadedDll with_helper(dll_path("basic"), options);
  const std::wstring copy = LR"(\\?\)" + wide(with_backslashes(deep + "/journal.dll"));
  ASSERT_TRUE(CopyFileW(wide(dll_path("journal")).c_str(), copy.c_str(), TRUE));
  EXPECT_STREQ(LoadedDll(deep + "/journal.dll").call<const char*>("take_notes"), "");
}

TEST(Paths, AnErrorNamesTheFileAndTheCause) {
  const TemporaryFolder folder;
  const DllFailure absent = load_failure(R"(Q:\nowhere\ü.dll)");
  EXPECT_EQ(absent.code, DLGRAFT_ERROR_FILE_NOT_FOUND);
  EXPECT_CONTAINS(absent.what(), R"(Q:\nowhere\ü.dll: cannot open: )");
  EXPECT_CONTAINS(load_failure(folder.path()).what(), "it is a folder");
  EXPECT_CONTAINS(load_failure(folder.write("notes.dll", "words")).what(), "text file");
  EXPECT_CONTAINS(load_failure("absent.dll").what(), "system32");
}

TEST(Search, GoesThroughPathButNotTheCurrentFolder) {
  const TemporaryFolder folder;
  write_importer(folder, ".");
  const std::filesystem::path earlier = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  EXPECT_EQ(load_failure("importer.dll").code, DLGRAFT_ERROR_FILE_NOT_FOUND);
  std::filesystem::current_path(earlier);
  const std::string path = std::getenv("PATH");
  SetEnvironmentVariableA("PATH", (path + ";" + folder.path()).c_str());
  EXPECT_EQ(LoadedDll("Importer").call("by_name"), 42);
  SetEnvironmentVariableA("PATH", path.c_str());
  EXPECT_LACKS(system_module_names(), "importer");
}

TEST(Search, ADllsFlagsKeepItOffPath) {
  const auto check = [] {
    SetEnvironmentVariableA("PATH", fixture_path("windows").c_str());
    const LoadedDll dll = load_bytes(DllFile("host_modules").bytes, "asker.dll");
    const bool obeys_flags = !dll.call<void*>("load_with", L"journal", DWORD{LOAD_LIBRARY_SEARCH_DEFAULT_DIRS});
    const bool has_path = dll.call<void*>("load", L"basic");
    dll.call("set_default_folders", DWORD{LOAD_LIBRARY_SEARCH_DEFAULT_DIRS});
    std::exit(obeys_flags && has_path && !dll.call<void*>("load", L"journal") ? 0 : 1);
  };
  EXPECT_EXIT(check(), testing::ExitedWithCode(0), "");
}

TEST(Handles, ACompletionPortHearsNothing) {
  const HANDLE file = CreateFileA(dll_path("journal").c_str(), GENERIC_READ, FILE_SHARE_READ, nullptr, OPEN_EXISTING,
                                  FILE_FLAG_OVERLAPPED, nullptr);
  const HANDLE port = CreateIoCompletionPort(file, nullptr, 1, 0);
  EXPECT_TRUE(Library::load_handle(file, 0, 0, "journal.dll"));
  DWORD count = 0;
  ULONG_PTR key = 0;
  OVERLAPPED* packet = nullptr;
  EXPECT_FALSE(GetQueuedCompletionStatus(port, &count, &key, &packet, 0));
  CloseHandle(file);
  CloseHandle(port);
}

TEST(Descriptors, AndHandlesKeepTheirPosition) {
  const TemporaryFolder folder;
  const std::string bytes = DllFile("basic").bytes;
  const int file = _open(folder.write("bundle", "odd" + bytes).c_str(), _O_RDONLY | _O_BINARY);
  _lseek(file, 2, SEEK_SET);
  EXPECT_EQ(Library::load_fd(file, 3, 0, "basic.dll").value().symbol<int(int, int)>("add").value()(1, 2), 3);
  void* const handle = reinterpret_cast<void*>(_get_osfhandle(file));
  EXPECT_EQ(Library::load_handle(handle, 3, bytes.size(), nullptr).value().symbol<int()>("next").value()(), 8);
  EXPECT_EQ(_tell(file), 2);
  _close(file);
  EXPECT_EQ(Library::load_fd(-1, 0, 0, nullptr).code(), DLGRAFT_ERROR_INVALID_ARGUMENT);
}

class Archives : public testing::TestWithParam<std::string> {
 protected:
  const std::string path_ = fixture_path("windows_host/" + GetParam() + ".zip");
};
INSTANTIATE_TEST_SUITE_P(Methods, Archives, testing::Values("stored", "deflated"));

TEST_P(Archives, ServeAPluginAndItsDependencies) {
  for (const std::string& entry :
       {path_ + "!/windows/importer.dll", with_backslashes(path_ + "!/windows/importer.dll")}) {
    EXPECT_EQ(LoadedDll(entry).call("by_forwarder"), 26);
  }
  // By a path that it makes from its own, as real DLLs do.
  const LoadedDll asker(path_ + "!/windows/host_modules.dll");
  const std::wstring own = own_path_of(asker);
  EXPECT_NE(asker.call<void*>("load", (own.substr(0, own.rfind('\\')) + L"\\BASIC.dll").c_str()), nullptr);
}

TEST_P(Archives, MayLieInMemory) {
  const std::string bytes = read_file(path_);
  for (const std::string place : {"plugins.zip", R"(C:\App\plugins.zip)"}) {
    const DllOptions options;
    dlgraft_options_add_archive(options, place.c_str(), bytes.data(), bytes.size());
    EXPECT_EQ(LoadedDll(place + "!/windows/importer.dll", options).call("by_forwarder"), 26);
    const LoadedDll asker(place + R"(!\windows\host_modules.dll)", options);
    const std::wstring own = own_path_of(asker);
    EXPECT_EQ(asker.call<void*>("find", own.c_str()), dlgraft_library_base(asker));
  }
}

TEST(Folders, GiveEachPluginOrItsError) {
  const TemporaryFolder folder;
  folder.write("a.dll", DllFile("basic").bytes);
  folder.write("b.DLL", "words");
  folder.write("c.so", read_file(fixture_path("windows_host/libscale.so")));
  folder.write("d.txt", "");
  const auto note = [](const char* path, dlgraft_library* library, const dlgraft_error*, void* seen) {
    *static_cast<std::string*>(seen) +=
        std::string(std::strrchr(path, '\\')) + std::to_string(dlgraft_library_format(library));
    return true;
  };
  std::string seen;
  EXPECT_EQ(dlgraft_load_folder(with_backslashes(folder.path()).c_str(), DllOptions(), note, &seen, nullptr),
            DLGRAFT_OK);
  EXPECT_EQ(seen, R"(\a.dll2\b.DLL0\c.so1)");
}

TEST(HostDlls, ServeTheDefaultNamespaceAlone) {
  const HMODULE hosts = LoadLibraryA(with_backslashes(dll_path("basic")).c_str());
  *reinterpret_cast<int*>(GetProcAddress(hosts, "counter")) = 70;
  EXPECT_EQ(LoadedDll(dll_path("importer")).call("imported_data"), 7);
  {
    const Library importer = Library::load(dll_path("importer")).value();
    const Library basic = Library::load(dll_path("basic")).value();
    EXPECT_EQ(basic.origin(), DLGRAFT_ORIGIN_HOST);
    EXPECT_EQ(dlgraft_library_base(basic.get()), hosts);
    EXPECT_EQ(Library::load("BASIC.dll").value(), basic);
    EXPECT_EQ(importer.dependencies().value().at(0), basic);
    EXPECT_EQ(basic.exports().value().at(0).name, "zebra");
    EXPECT_CONTAINS(basic.symbol<int()>("Zebra").error().message(), "It has zebra");
    FreeLibrary(hosts);
    EXPECT_EQ(importer.symbol<int()>("imported_data").value()(), 70);
    EXPECT_EQ(importer.symbol<int()>("by_forwarder").value()(), 26);
  }
  EXPECT_EQ(GetModuleHandleA("basic.dll"), nullptr);
}

TEST(HostDlls, WindowsOwnAreTheRealOnesInEveryNamespace) {
  const TemporaryFolder folder;
  folder.write("kernel32.dll", DllFile("basic").bytes);
  const DllOptions options;
  dlgraft_options_add_search_path(options, folder.path().c_str());
  EXPECT_EQ(LoadedDll("kernel32.dll", options).symbol("GetTickCount"),
            reinterpret_cast<void*>(GetProcAddress(GetModuleHandleA("kernel32"), "GetTickCount")));
  // It is in System32, and on no list of dlgraft's.
  LoadedDll other("msvfw32.dll");
  EXPECT_EQ(dlgraft_library_base(other), GetModuleHandleA("msvfw32"));
  other.free();
  EXPECT_EQ(GetModuleHandleA("msvfw32"), nullptr);
}

TEST(ModuleFunctions, KnowADllFromMemoryAndItsResources) {
  const DllOptions options;
  const LoadedDll basic = load_bytes(DllFile("basic").bytes, "one.dll", options);
  const LoadedDll dll = load_bytes(DllFile("host_modules").bytes, R"(C:\Plugins\asker.dll)", options);
  EXPECT_EQ(own_path_of(dll), LR"(C:\Plugins\asker.dll)");
  char text[64];
  EXPECT_EQ(std::string(text, dll.call<DWORD>("own_name", text, DWORD{64})), "asker.dll");
  void* const module = dll.call<void*>("load", L"ONE");
  EXPECT_EQ(module, dlgraft_library_base(basic));
  EXPECT_EQ(dll.call<void*>("symbol", module, "add"), basic.symbol("add"));
  EXPECT_TRUE(dll.call("release", module));
  EXPECT_EQ(LoadedDll(dll_path("host_modules")).call<void*>("find", L"one.dll"), nullptr);
  EXPECT_EQ(dll.call<void*>("find", static_cast<wchar_t*>(nullptr)), GetModuleHandleW(nullptr));
  EXPECT_EQ(std::string(text, dll.call<unsigned>("text", 7, text, 64)), "seven");
  DWORD size = 0;
  const char* const notes = dll.call<const char*>("resource", "NOTES", &size);
  EXPECT_EQ(std::string(notes, size), "kept");
}

TEST(ModuleFunctions, CountTheSystemsDllsAndHonourAddedFolders) {
  const LoadedDll dll = load_bytes(DllFile("host_modules").bytes, "asker.dll");
  void* const system = dll.call<void*>("load", L"msvfw32");
  EXPECT_EQ(system, GetModuleHandleA("msvfw32"));
  EXPECT_TRUE(dll.call("release", system));
  EXPECT_EQ(GetModuleHandleA("msvfw32"), nullptr);
  EXPECT_EQ(dll.call<void*>("load", L"journal"), nullptr);
  void* const cookie = dll.call<void*>("add_folder", wide(with_backslashes(fixture_path("windows"))).c_str());
  void* const journal = dll.call<void*>("load", L"journal");
  EXPECT_NE(journal, nullptr);
  EXPECT_EQ(system_module_at(journal), nullptr);
  EXPECT_TRUE(dll.call("remove_folder", cookie));
}

int twelve() { return 12; }

TEST(ModuleFunctions, FindWhatTheHostStandsInFor) {
  const DllOptions options;
  dlgraft_options_provide_library(options, "engine.dll");
  dlgraft_options_define_symbol(options, "engine.dll!power", reinterpret_cast<void*>(twelve));
  const LoadedDll dll(dll_path("host_modules"), options);
  void* const engine = dll.call<void*>("load", L"Engine");
  EXPECT_EQ(dll.call<void*>("symbol", engine, "power"), reinterpret_cast<void*>(twelve));
  EXPECT_EQ(dll.call<void*>("symbol", engine, "other"), nullptr);
  EXPECT_TRUE(dll.call("release", engine));
}

TEST(AllowList, TakesSetsAndNamesAnImportByOrdinal) {
  const auto denied = [](const char* glob) {
    const DllOptions options;
    dlgraft_options_allow_import(options, glob);
    return std::string(load_failure(dll_path("gaps"), options).what());
  };
  EXPECT_CONTAINS(denied("[GS]et*"), "WSACancelBlockingCall of WS2_32.dll");
  EXPECT_LACKS(denied("[GS]et*"), "LastError");
  EXPECT_LACKS(denied("[U-X]*C?n*l"), "WSACancelBlockingCall");
  EXPECT_CONTAINS(denied("[!G]etLastError"), "GetLastError");
  EXPECT_LACKS(denied("[!G]etLastError"), "SetLastError");
  EXPECT_CONTAINS(denied("[Get*"), "GetLastError");
}

TEST(Unsupported, SaysWhy) {
  for (const auto set : {dlgraft_options_set_use_memfd, dlgraft_options_set_debuggable, dlgraft_options_set_bridge}) {
    const DllOptions options;
    EXPECT_EQ(set(options, false), DLGRAFT_OK);
    EXPECT_EQ(set(options, true), DLGRAFT_ERROR_UNSUPPORTED);
    EXPECT_EQ(load_failure(dll_path("basic"), options).code, DLGRAFT_ERROR_UNSUPPORTED);
    EXPECT_CONTAINS(load_failure(dll_path("basic"), options).what(), "has failed: Windows has no");
  }
  dlgraft_error* error = nullptr;
  EXPECT_EQ(dlgraft_cache_clear("C:/cache", &error), DLGRAFT_ERROR_UNSUPPORTED);
  EXPECT_CONTAINS(DllFailure(error).what(), "no prepared images");
  EXPECT_EQ(dlgraft_set_hardware_exceptions(true, nullptr), DLGRAFT_OK);
  EXPECT_EQ(dlgraft_set_hardware_exceptions(false, nullptr), DLGRAFT_ERROR_UNSUPPORTED);
  EXPECT_EQ(dlgraft_dlopen("basic.dll", 0), nullptr);
  EXPECT_CONTAINS(dlgraft_dlerror(), "dlgraft_load_library");
  EXPECT_EQ(dlgraft_dlerror(), nullptr);
}

}  // namespace
}  // namespace dlgraft::test
