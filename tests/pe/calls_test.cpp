// Calling into a DLL and back, from any thread, and the events that it is told of.
#include <algorithm>
#include <dlgraft/dlgraft.hpp>
#include <future>

#include <thread>

#include "support/dlls.h"
#include "support/expect.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

template <typename Action>
void on_new_thread(Action action) {
  std::thread(action).join();
}

// As any Linux code may.
void destroy_teb_register() {
#ifdef __aarch64__
  asm volatile("mov x18, 1");
#endif
}

double DLGRAFT_WINAPI host_weigh(int a, double b, int c, double d, int e, double f, int g, int h, int i, int j, int k,
                                 int l, float m) {
  destroy_teb_register();
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k + 12 * l + 13 * m;
}
constexpr double sum_of_squares_to_13 = 819;

class Basic : public testing::Test {
 protected:
  LoadedDll dll_{dll_path("basic")};
};

TEST_F(Basic, ExportsFunctionsAndData) {
  EXPECT_EQ(dll_.call("add", 2, 3), 5);
  EXPECT_STREQ(dll_.symbol<const char>("greeting"), "hello");
  *dll_.symbol<int>("counter") = 100;
  EXPECT_EQ(dll_.call("next"), 101);
  EXPECT_EQ(dll_.symbol("add"), dll_.symbol("add"));
}

TEST_F(Basic, EachNameAndOrdinalGivesItsOwnFunction) {
  EXPECT_EQ(dll_.call("aardvark"), 1);
  EXPECT_EQ(dll_.call("zebra"), 26);
  EXPECT_EQ(dlgraft_get_ordinal(dll_, 3, nullptr), dll_.symbol("zebra"));
  EXPECT_EQ(LoadedDll::call_at(dlgraft_get_ordinal(dll_, 6, nullptr)), 99);
  EXPECT_EQ(dll_.call("#6"), 99);
  for (const unsigned unused : {0U, 4U, 5000U, 0x10003U})
    EXPECT_EQ(dlgraft_get_ordinal(dll_, unused, nullptr), nullptr);
}

TEST_F(Basic, NamesAnExportThatItLacks) {
  const DllFailure failure = failure_of([&] { return dll_.symbol("nameless"); });
  EXPECT_EQ(failure.code, DLGRAFT_ERROR_SYMBOL_NOT_FOUND);
  EXPECT_CONTAINS(failure.what(), "basic.dll");
  EXPECT_CONTAINS(failure.what(), "nameless");
  EXPECT_CONTAINS(failure_of([&] { return dll_.symbol("Zebra"); }).what(), "zebra");
  EXPECT_EQ(dlgraft_get_symbol(dll_, "", nullptr), nullptr);
}

TEST_F(Basic, IsRelocatedAndZeroFilled) {
  EXPECT_STREQ(dll_.call<const char*>("word", 2), "two");
  for (const int index : {0, 65536, 3 * 65536 - 1}) {
    EXPECT_EQ(dll_.call("swap_zeroed", index, 9), 0);
    EXPECT_EQ(dll_.call("swap_zeroed", index, 0), 9);
  }
}

TEST_F(Basic, HasNoPageThatIsWritableAndExecutable) {
  // qemu lists code under the read-only pages before it, so there the x may be missing.
  const std::string code = is_emulated() ? "r-" : "r-xp";
  EXPECT_EQ(protection_at(dll_.call<void*>("unexported_function")).substr(0, code.size()), code);
  EXPECT_EQ(protection_at(dll_.symbol("add")).substr(0, code.size()), code);
  EXPECT_EQ(protection_at(dll_.symbol("counter")), "rw-p");
  EXPECT_EQ(protection_at(dll_.symbol("greeting")).substr(0, 2), "r-");
}

TEST_F(Basic, GetsARandomSecurityCookie) {
  const uint64_t cookie = *dll_.symbol<uint64_t>("__security_cookie");
  EXPECT_NE(cookie, 0x2b992ddfa232);
  EXPECT_EQ(cookie >> 48, 0);
  EXPECT_NE(cookie, *LoadedDll(dll_path("basic")).symbol<uint64_t>("__security_cookie"));
}

TEST_F(Basic, ArgumentsSurviveTheCallThatAttachesAThread) {
  void* weigh = dll_.symbol("weigh");
  const auto check = [&] {
    EXPECT_EQ(LoadedDll::call_at<double>(weigh, 1, 2.0, 3, 4.0, 5, 6.0, 7, 8, 9, 10, 11, 12, 13.0F),
              sum_of_squares_to_13);
  };
  check();
  on_new_thread(check);
}

TEST_F(Basic, EachThreadHasItsOwnTebTlsAndLastError) {
  EXPECT_EQ(dll_.call("swap_thread_value", 1), 42);
  dll_.call("swap_last_error", 77);
  void* teb = dll_.call<void*>("teb");
  on_new_thread([&] {
    EXPECT_NE(dll_.call<void*>("teb"), teb);
    EXPECT_EQ(dll_.call("swap_thread_value", 2), 42);
    EXPECT_EQ(dll_.call("swap_last_error", 5), 0);
    EXPECT_EQ(dlgraft_last_windows_error(), 5);
    EXPECT_TRUE(dll_.call("stack_is_within_teb_limits"));
    EXPECT_EQ(*dll_.call<const char**>("thread_pointer"), dll_.symbol("greeting"));
  });
  destroy_teb_register();
  EXPECT_EQ(dll_.call("swap_thread_value", 0), 1);
  if (!is_on_windows) {
    EXPECT_EQ(dlgraft_last_windows_error(), 77);
  }
  EXPECT_TRUE(dll_.call("stack_is_within_teb_limits"));
}

TEST_F(Basic, TlsIsAlignedAsItAsks) {
  const auto check = [&] { EXPECT_EQ(dll_.call<uintptr_t>("thread_aligned") % 256, 0); };
  check();
  std::thread first(check);
  on_new_thread(check);
  first.join();
}

TEST_F(Basic, AThreadOlderThanALoadGetsItsTls) {
  std::promise<void> attached;
  std::promise<std::vector<LoadedDll>> loaded;
  std::thread older([&] {
    dll_.call("swap_thread_value", 5);
    attached.set_value();
    for (const LoadedDll& dll : loaded.get_future().get()) EXPECT_EQ(dll.call("swap_thread_value", 0), 42);
    EXPECT_EQ(dll_.call("swap_thread_value", 0), 5);
  });
  attached.get_future().wait();
  std::vector<LoadedDll> many;
  while (many.size() < 40) many.emplace_back(dll_path("basic"));
  loaded.set_value(many);
  older.join();
}

TEST_F(Basic, CallsBackIntoTheHost) {
  void* callback = dlgraft_wrap_callback(reinterpret_cast<void*>(host_weigh), nullptr);
  EXPECT_EQ(callback, dlgraft_wrap_callback(reinterpret_cast<void*>(host_weigh), nullptr));
  EXPECT_EQ(dll_.call<double>("call_back", callback), sum_of_squares_to_13 + 42);
}

TEST_F(Basic, AFunctionThatIsNoExportCanBeWrapped) {
  dll_.call("swap_thread_value", 1);
  void* function = dlgraft_wrap_dll_function(dll_.call<void*>("unexported_function"), nullptr);
  on_new_thread([&] { EXPECT_EQ(LoadedDll::call_at(function), 42); });
  EXPECT_EQ(dlgraft_wrap_dll_function(function, nullptr), function);
  EXPECT_EQ(dlgraft_wrap_dll_function(dll_.symbol("counter"), nullptr), dll_.symbol("counter"));
}

TEST(TypedSymbols, PickTheConventionThemselves) {
  struct Point {
    int64_t x, y;
  };
  const Library dll = Library::load(dll_path("basic"), Options().set_namespace(Namespace())).value();
  EXPECT_EQ(dll.symbol<int(int, int)>("add").value()(2, 3), 5);
  EXPECT_EQ(dll.symbol<int(int, int) noexcept>("add").value()(2, short{4}), 6);
  EXPECT_EQ(dll.symbol<int DLGRAFT_WINAPI(int, int)>("add").value()(2, 5), 7);
  EXPECT_EQ(dll.symbol<Point(Point)>("mirror").value()(Point{1, 2}).x, 2);
  EXPECT_EQ(*dll.symbol<int>("counter").value(), 7);
  const auto sum = dll.symbol<double(const char*, ...)>("sum").value();
  EXPECT_EQ(sum("didddiiddi", 0.5, 1, 2.0F, 3.0, 4.0, 5, char{6}, 7.0, 8.0, 9), 45.5);
}

double plain_weigh(int a, double, int, double, int, double, int, int, int, int, int, int l, float m) {
  destroy_teb_register();
  return a + l + static_cast<double>(m);
}

TEST(TypedSymbols, TakeAnOrdinaryFunctionAsACallback) {
  const Library dll = Library::load(dll_path("basic"), Options().set_namespace(Namespace())).value();
  EXPECT_EQ(dll.symbol<double(void*)>("call_back").value()(dll_callback<plain_weigh>().value()), 26 + 42);
}

TEST(Listing, ShowsADllsExportsDependenciesAndMissingImports) {
  const Library importer = Library::load(dll_path("importer"), Options().set_namespace(Namespace())).value();
  EXPECT_EQ(importer.format(), DLGRAFT_FORMAT_PE);
  const std::vector<Library> dependencies = importer.dependencies().value();
  ASSERT_EQ(dependencies.size(), 2);
  const Library& basic = dependencies[0];
  EXPECT_STREQ(basic.name(), is_on_windows ? "BASIC.DLL" : "basic.dll");
  EXPECT_EQ(dlgraft_library_base(basic.get()), basic.symbol<void*()>("image_base").value()());
  std::string listed;
  for (const Export& entry : std::vector(basic.exports().value())) {
    if (entry.ordinal <= 9 || !entry.is_function)
      listed += (entry.is_function ? std::to_string(entry.ordinal) : "") + entry.name + " ";
  }
  EXPECT_EQ(listed, "3zebra 6 9aardvark __security_cookie counter greeting ");
  EXPECT_EQ(Library::load(dll_path("gaps")).value().missing_imports().value().at(0).name,
            is_on_windows ? "NoSuchFunction" : "WinHelpA");
  EXPECT_EQ(Library::load(dll_path("gaps"), Options().refuse_missing_imports()).code(),
            DLGRAFT_ERROR_UNRESOLVED_IMPORT);
}

TEST(Threads, OneThatTheDllStartedFillsABufferAfterTheCall) {
  const LoadedDll dll(dll_path("worker"));
  int buffer = 0;
  dll.call<void>("start", &buffer);
  EXPECT_EQ(dll.call("finish"), 7);
  EXPECT_EQ(buffer, 42);
}

TEST(Threads, ManyLoadCallAndFreeAtOnce) {
  const DllOptions shared;
  std::vector<std::thread> threads;
  while (threads.size() < 4) {
    threads.emplace_back([&] {
      for (int round = 0; round < 25; ++round) {
        const LoadedDll importer(dll_path("importer"), shared);
        const LoadedDll own(dll_path("outer"));
        on_new_thread([&] { EXPECT_EQ(importer.call("by_forwarder") + *own.call<int*>("thread_flag"), 27); });
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

class Events : public testing::Test {
 protected:
  LoadedDll load(const char* name) const { return LoadedDll(dll_path(name), options_); }
  std::string notes() const { return journal_.call<const char*>("take_notes"); }

  DllOptions options_;
  LoadedDll journal_ = load("journal");
};

TEST_F(Events, ComeInWindowsOrder) {
  LoadedDll outer = load("outer");
  EXPECT_EQ(notes(), "inner+process outer.tls+process outer+process");
  on_new_thread([&] { EXPECT_EQ(outer.call("ping"), 2); });
  EXPECT_EQ(notes(), "inner+thread outer.tls+thread outer+thread outer.tls-thread outer-thread inner-thread");
  outer.free();
  EXPECT_EQ(notes(), "outer.tls-process outer-process inner-process");
}

TEST_F(Events, OnlyThreadsThatMeetADllAreAnnounced) {
  const LoadedDll inner = load("inner");
  notes();
  on_new_thread([] {});
  EXPECT_EQ(notes(), "");
  on_new_thread([] {
    dlgraft_attach_thread();
    dlgraft_attach_thread();
  });
  EXPECT_EQ(notes(), "inner+thread inner-thread");
}

TEST_F(Events, TheLoadingThreadIsNotAnnouncedToTheNewDll) {
  std::optional<LoadedDll> inner;
  on_new_thread([&] { inner = load("inner"); });
  EXPECT_EQ(notes(), "inner+process inner-thread");
}

TEST_F(Events, CanBeTurnedOff) {
  const LoadedDll quiet = load("quiet");
  on_new_thread(dlgraft_attach_thread);
  EXPECT_EQ(notes(), "quiet+process");
}

TEST_F(Events, ADllIsCountedAndStaysWhileAnotherNeedsIt) {
  LoadedDll inner = load("inner");
  LoadedDll outer = load("outer");
  LoadedDll again = load("outer");
  notes();
  inner.free();
  outer.free();
  EXPECT_EQ(notes(), "");
  again.free();
  EXPECT_EQ(notes(), "outer.tls-process outer-process inner-process");
}

TEST_F(Events, ARefusalFailsTheLoadAndUndoesIt) {
  const DllFailure failure = load_failure(dll_path("refusing"), options_);
  EXPECT_EQ(failure.code, DLGRAFT_ERROR_INITIALIZER_FAILED);
  EXPECT_CONTAINS(failure.what(), "refusing.dll");
  EXPECT_EQ(notes(), "inner+process refusing+process refusing-process inner-process");
  on_new_thread(dlgraft_attach_thread);
  EXPECT_EQ(notes(), "");
}

TEST_F(Events, NoneHappensWithoutRunCode) {
  dlgraft_options_set_run_code(options_, false);
  LoadedDll outer = load("outer");
  on_new_thread(dlgraft_attach_thread);
  outer.free();
  EXPECT_EQ(notes(), "");
}

TEST(ProcessExit, DetachesWhatIsStillLoaded) {
  const Finished finished = run_built({fixture_path("windows/run-dll"), dll_path("last_words")});
  EXPECT_EQ(finished.status, 0);
  EXPECT_CONTAINS(finished.out, "the process ends");
}

TEST(ModuleFunctions, DoWhatMicrosoftDocuments) {
  const Finished finished = run_built({fixture_path("windows/run-dll"), dll_path("modules")});
  EXPECT_EQ(finished.status, 0) << finished;
  std::string out = finished.out;
  std::erase(out, '\r');
  EXPECT_EQ(out, read_file(source_path("fixtures/pe/modules.expected")));
}

}  // namespace
}  // namespace dlgraft::test
