// Exceptions that meet the host, where both sides have Windows' own dispatcher.
#include <thread>

#include "seh/guarded.h"
#include "support/dll_file.h"
#include "windows/support/system.h"

namespace dlgraft::test {
namespace {

using MsvcExceptions = WithEscapes;

TEST_F(MsvcExceptions, EndAGuardedCallAndAreDestroyed) {
  EXPECT_CONTAINS(exception_of("throw_bad_frame", "short"),
                  "type codec::BadFrame<int>: short\n  at seh_escapes.dll+0x");
  EXPECT_EQ(dll.call("objects_alive"), 0);
}

TEST_F(MsvcExceptions, AreCaughtByAnotherDllThroughTheHost) {
  static const LoadedDll* thrower = nullptr;
  const LoadedDll other(dll_path("seh_escapes"));
  thrower = &other;
  EXPECT_EQ(dll.call(
                "call_in_try", +[] { thrower->call("throw_bad_frame", "far"); }),
            1);
  EXPECT_EQ(dll.call("objects_alive") + other.call("objects_alive"), 0);
}

// Wine's msvcp140.dll asks Windows for the base at each step, so run-hosts.sh runs this only with Microsoft's.
TEST(MicrosoftsRuntime, StoresAnExceptionAndThrowsItAgain) {
  EXPECT_EQ(LoadedDll(dll_path("host_exception_ptr")).call("first_letter_after_storing", "kept"), 'k');
}

TEST_F(MsvcExceptions, StoringOneThatWasNeverThrownSaysWhatToDo) {
  void* pointer[2] = {};
  EXPECT_DEATH(LoadedDll(dll_path("host_exception_ptr")).call<void>("store_without_throwing", pointer),
               "std::make_exception_ptr.*/MT");
}

TEST_F(MsvcExceptions, AreCaughtAcrossDlls) {
  testing::internal::CaptureStdout();
  EXPECT_EQ(LoadedDll(dll_path("seh_msvc_exceptions")).call("run"), 0);
  std::fflush(nullptr);
  EXPECT_CONTAINS(testing::internal::GetCapturedStdout(), "~");
}

using Faults = WithEscapes;

TEST_F(Faults, EndAGuardedCall) {
  EXPECT_CONTAINS(exception_of("read_from", reinterpret_cast<int*>(16)),
                  "exception 0xc0000005 (access violation reading 0x10)\n  at seh_escapes.dll+0x");
  EXPECT_CONTAINS(exception_of("divide", 1, 0), "integer divide by zero");
}

TEST_F(Faults, AStackOverflowIsSurvived) {
  std::thread([&] {
    const int depth = 0;
    const std::string message = exception_of("recurse", &depth);
    EXPECT_EQ(first_line(message), "exception 0xc00000fd (stack overflow)");
    EXPECT_CONTAINS(message, "more frames");
  }).join();
}

TEST_F(Faults, OutsideAGuardedCallReachTheProcesssFilter) {
  EXPECT_DEATH(dll.call("divide", 1, 0), "exception 0xc0000094, says the process's filter");
}

TEST(MingwExceptions, AreCaughtByTheHost) {
  const LoadedDll thrower(dll_path("seh_mingw/thrower"));
  EXPECT_THROW(thrower.call("rethrow_stored", "kept"), std::out_of_range);
  EXPECT_EQ(thrower.call("objects_alive"), 0);
}

TEST(MingwExceptions, OfTheHostsRuntimeAreNoLongerInFlightAfterAGuardedCall) {
  const LoadedDll basic(dll_path("basic"));
  const int before = std::uncaught_exceptions();
  EXPECT_CONTAINS(exception_from([&] {
                    basic.call<double>(
                        "call_back", +[] { throw std::logic_error("own"); });
                  }),
                  "logic_error: own");
  EXPECT_EQ(std::uncaught_exceptions(), before);
}

TEST(UnwindTables, GoWithTheirDllAndMayNotReachBeyondIt) {
  LoadedDll dll(dll_path("seh_escapes"));
  const auto function = reinterpret_cast<DWORD64>(dll.symbol("throw_number"));
  DWORD64 base = 0;
  EXPECT_NE(RtlLookupFunctionEntry(function, &base, nullptr), nullptr);
  dll.free();
  EXPECT_EQ(RtlLookupFunctionEntry(function, &base, nullptr), nullptr);
  DllFile file("seh_escapes");
  file.set(file.offset_of_directory(IMAGE_DIRECTORY_ENTRY_EXCEPTION) + 4, 0x7fff0000);
  EXPECT_CONTAINS(file.failure().what(), "table of functions for unwinding is damaged");
}

}  // namespace
}  // namespace dlgraft::test
