// Where dlgraft and Windows' loader meet: each has a lock, and each runs DllMains.
#include <functional>
#include <future>
#include <thread>

#include "support/dll_file.h"
#include "support/expect.h"
#include "windows/support/system.h"

namespace dlgraft::test {
namespace {

// What host_callback.dll does in its DllMain: the copy that Windows has loaded, and any of dlgraft's.
using DllMainAction = std::function<void(unsigned reason)>;
DllMainAction* in_systems_copy = nullptr;
DllMainAction* in_plugin = nullptr;

extern "C" __declspec(dllexport) void on_dll_main(void* module, unsigned reason) {
  if (const DllMainAction* action = system_module_at(module) != nullptr ? in_systems_copy : in_plugin)
    (*action)(reason);
}

class BothLoaders : public testing::Test {
 public:
  ~BothLoaders() override { in_systems_copy = in_plugin = nullptr; }

  static HMODULE load_with_windows() { return LoadLibraryA(with_backslashes(dll_path("host_callback")).c_str()); }
  // It needs Windows' lock.
  static void call_windows_loader() { LoadLibraryA("no-such-file.dll"); }

  // Runs `body` under Windows' lock, as a DLL of the host's would.
  static void in_dll_main(const std::function<void()>& body) {
    DllMainAction action = [&](unsigned reason) {
      if (reason == DLL_PROCESS_ATTACH) body();
    };
    in_systems_copy = &action;
    FreeLibrary(load_with_windows());
    in_systems_copy = nullptr;
  }

  std::promise<void> has_begun_;
  std::promise<void> has_lock_;
};

TEST_F(BothLoaders, APluginImportsFromTheProgramInAnyNamespace) {
  int calls = 0;
  DllMainAction count = [&](unsigned) { ++calls; };
  in_plugin = &count;
  LoadedDll(dll_path("host_callback")).free();
  EXPECT_EQ(calls, 2);
}

TEST_F(BothLoaders, AnExportOfTheHostsWithAWindowsNameIsLeftAlone) {
  const HMODULE hosts = load_with_windows();
  EXPECT_EQ(LoadedDll(dll_path("host_modules")).call<FARPROC>("symbol", hosts, "GetModuleBaseNameA"),
            GetProcAddress(hosts, "GetModuleBaseNameA"));
  FreeLibrary(hosts);
}

TEST_F(BothLoaders, ADllMainMayAskForAPluginWhoseOwnWaitsForWindows) {
  const DllOptions options;
  DllMainAction wait = [&](unsigned reason) {
    if (reason != DLL_PROCESS_ATTACH) return;
    has_begun_.set_value();
    has_lock_.get_future().wait();
    call_windows_loader();
  };
  in_plugin = &wait;
  std::thread loader([&] { const LoadedDll first(dll_path("host_callback"), options); });
  has_begun_.get_future().wait();
  in_dll_main([&] {
    has_lock_.set_value();
    EXPECT_EQ(LoadedDll(dll_path("host_callback"), options).call("GetModuleBaseNameA"), 42);
  });
  loader.join();
}

TEST_F(BothLoaders, ADllMainMayLoadWhileAProviderWaitsForWindows) {
  const auto provide = [](const char*, size_t*, void* context) -> const void* {
    auto* const test = static_cast<BothLoaders*>(context);
    test->has_begun_.set_value();
    test->has_lock_.get_future().wait();
    call_windows_loader();
    return nullptr;
  };
  std::thread loader([&] {
    const DllOptions options;
    dlgraft_options_set_provider(options, provide, static_cast<BothLoaders*>(this));
    EXPECT_EQ(load_failure("absent.dll", options).code, DLGRAFT_ERROR_FILE_NOT_FOUND);
  });
  has_begun_.get_future().wait();
  in_dll_main([&] {
    has_lock_.set_value();
    EXPECT_EQ(LoadedDll(dll_path("basic")).call("add", 1, 2), 3);
  });
  loader.join();
}

// The other thread would need Windows' lock for its own load, and so could never give dlgraft's back.
TEST_F(BothLoaders, NoOtherThreadGetsInWhileADllMainsLoadIsSlow) {
  const auto provide = [](const char*, size_t*, void* has_lock) -> const void* {
    static_cast<std::promise<void>*>(has_lock)->set_value();
    Sleep(1500);
    return nullptr;
  };
  std::thread other([&] {
    has_begun_.set_value();
    has_lock_.get_future().wait();
    EXPECT_EQ(LoadedDll(dll_path("basic")).call("add", 1, 2), 3);
  });
  has_begun_.get_future().wait();
  in_dll_main([&] {
    const DllOptions options;
    dlgraft_options_set_provider(options, provide, &has_lock_);
    EXPECT_EQ(load_failure("absent.dll", options).code, DLGRAFT_ERROR_FILE_NOT_FOUND);
  });
  other.join();
}

TEST_F(BothLoaders, AtTheEndAPluginGoesBeforeTheDllsThatItMayUse) {
  const auto end_on_another_thread = [] {
    const auto say = [](const char* word) {
      return new DllMainAction([word](unsigned reason) {
        if (reason == DLL_PROCESS_DETACH) _write(2, word, static_cast<unsigned>(std::strlen(word)));
      });
    };
    in_systems_copy = say("system");
    in_plugin = say("plugin, ");
    load_with_windows();
    const LoadedDll plugin(dll_path("host_callback"));
    std::thread([] { ExitProcess(0); }).join();
  };
  EXPECT_EXIT(end_on_another_thread(), testing::ExitedWithCode(0), "plugin, system");
}

}  // namespace
}  // namespace dlgraft::test
