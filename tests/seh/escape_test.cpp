// Exceptions that come out of a DLL: guarded calls, and the report where there is none.
#include <array>
#include <csetjmp>
#include <cstring>
#include <thread>

#include "seh/guarded.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

using Guarded = WithEscapes;
using Unguarded = WithEscapes;

constexpr const uint64_t* no_parameters = nullptr;

template <typename T>
T& field_at(std::string& image, size_t offset) {
  return *reinterpret_cast<T*>(&image.at(offset));
}

TEST_F(Guarded, ACallThatReturnsIsNoError) {
  EXPECT_EQ(exception_of("objects_alive"), "");
  EXPECT_EQ(dlgraft_guarded_call(nullptr, nullptr, nullptr), DLGRAFT_ERROR_INVALID_ARGUMENT);
}

TEST_F(Guarded, GivesTheTypeAndDestroysEveryObject) {
  const std::string message = exception_of("throw_bad_frame", "frame 7 is \x1b[1mshort");
  EXPECT_EQ(first_line(message), "C++ exception of type codec::BadFrame<int>: frame 7 is \\x1b[1mshort");
  EXPECT_EQ(dlgraft_last_exception_code(), 0xe06d7363);
  EXPECT_EQ(dll.call("objects_alive"), 0);

  EXPECT_EQ(first_line(exception_of("throw_number")), "C++ exception of type int");
  if (!is_on_windows) {
    EXPECT_EQ(dll.call("last_seen_in_flight"), 1);
  }
  EXPECT_EQ(first_line(exception_of("rethrow_bad_frame")), "C++ exception of type codec::BadFrame<int>: again");
  EXPECT_EQ(dll.call("objects_alive"), 0);
}

TEST_F(Guarded, GivesTheCodeAndRunsFinallyBlocks) {
  int ran = 0;
  EXPECT_EQ(first_line(exception_of("raise_with_finally", &ran)), "exception 0xe0001234");
  EXPECT_EQ(dlgraft_last_exception_code(), 0xe0001234);
  EXPECT_EQ(ran, 1);
}

TEST_F(Guarded, TheBacktraceHasEachFramesOffset) {
  int ran = 0;
  const std::string message = exception_of("raise_with_finally", &ran);
  const std::string frame = "\n  at seh_escapes.dll+0x";
  std::vector<uint64_t> offsets;
  for (size_t at = 0; (at = message.find(frame, at)) != std::string::npos; at += frame.size()) {
    offsets.push_back(std::stoull(message.substr(at + frame.size()), nullptr, 16));
  }
  ASSERT_EQ(offsets.size(), 2u) << message;
  EXPECT_LT(offsets[0] - dll.call<uint64_t>("offset_of", 0), 64u) << message;
  EXPECT_LT(offsets[1] - dll.call<uint64_t>("offset_of", 1), 64u) << message;
  EXPECT_CONTAINS(message, " (raise_with_finally+0x");
}

TEST_F(Guarded, ARecordThatLiesIsStillReported) {
  const uint64_t wild[] = {0x19930520, 1, 0xdead0000dead, 8};
  EXPECT_EQ(first_line(exception_of("raise_code", 0xe06d7363, 4, wild)), "exception 0xe06d7363");
  EXPECT_EQ(first_line(exception_of("raise_code", 0x20474343, 1, wild + 2)), "exception 0x20474343");
}

TEST_F(Guarded, NamesAFailedDelayImport) {
  const void* import[6] = {nullptr, nullptr, nullptr, "codec.dll", reinterpret_cast<void*>(1), "Decode"};
  const void* parameter = import;
  EXPECT_CONTAINS(exception_of("raise_code", 0xc06d007e, 1, &parameter), "codec.dll!Decode failed: no such DLL");
}

std::string inner;
void guard_again() {
  inner = exception_from([] { WithEscapes::current->call("throw_number"); });
}

TEST_F(Guarded, NestsAroundACallback) {
  int caught = -1;
  const std::string outer = exception_from([&] {
    caught = dll.call("call_in_try", callback<guard_again>());
    dll.call("throw_bad_frame", "outer");
  });
  EXPECT_CONTAINS(inner, "type int");
  EXPECT_EQ(caught, 0);
  EXPECT_CONTAINS(outer, "outer");
}

void throw_from_the_host_callback() { WithEscapes::current->call("throw_number"); }

TEST_F(Guarded, NoDllCatchesWhatHasReachedTheHost) {
  EXPECT_CONTAINS(exception_of("call_in_try", callback<throw_from_the_host_callback>()),
                  "through a callback of the host");
  EXPECT_EQ(dll.call("objects_alive"), 0);
}

#ifndef _WIN32  // whose dispatcher goes astray in such a frame
// As a JIT compiler's frames are.
extern "C" void call_without_tables(void (*function)());
#ifdef __x86_64__
asm(".text\ncall_without_tables: push %rbx\n xor %ebx, %ebx\n call *%rdi\n pop %rbx\n ret");
#else
asm(".text\n.balign 4\ncall_without_tables: stp x19, x30, [sp, -16]!\n mov x19, 0\n blr x0\n ldp x19, x30, [sp], 16\n "
    "ret");
#endif

TEST_F(Guarded, IsFoundPastCodeWithoutUnwindTables) {
  EXPECT_CONTAINS(exception_from([] { call_without_tables(throw_from_the_host_callback); }), "type int");
  EXPECT_EQ(dll.call("objects_alive"), 0);
}

#endif

TEST_F(Guarded, TheHostsOwnExceptionPasses) {
  EXPECT_THROW(exception_from([] { throw std::logic_error("the host's"); }), std::logic_error);
  EXPECT_CONTAINS(exception_of("throw_number"), "type int");
}

TEST_F(Guarded, ServesManyThreadsAtOnce) {
  std::vector<std::jthread> threads;
  for (unsigned code = 0xe0000010; code < 0xe0000014; ++code) {
    threads.emplace_back([this, code] {
      for (int i = 0; i < 100; ++i) {
        ASSERT_NE(exception_of("raise_code", code, 0, no_parameters), "");
        ASSERT_EQ(dlgraft_last_exception_code(), code);
      }
    });
  }
}

TEST_F(Guarded, AHandlerOfAnUnloadedDllIsPassedOver) {
  LoadedDll other(dll_path("seh_escapes"));
  other.call("swallow_every_exception");
  EXPECT_EQ(exception_of("raise_code", 0xe0000001, 0, no_parameters), "");
  other.free();
  EXPECT_NE(exception_of("raise_code", 0xe0000001, 0, no_parameters), "");
  const LoadedDll in_its_place(dll_path("seh_escapes"));
  EXPECT_NE(exception_of("raise_code", 0xe0000001, 0, no_parameters), "");
}

TEST_F(Guarded, AnUnwindToNoFrameIsAnException) {
  EXPECT_CONTAINS(exception_of("unwind_to_nowhere"), "0xc0000029 (invalid unwind target)");
}

TEST_F(Guarded, ATranslatorServesCodeBuiltForAsynchronousExceptions) {
  std::string image = read_file(dll_path("seh_escapes"));
  constexpr size_t flags_field = 36;
  for (size_t at = 0; at + flags_field < image.size(); at += 4) {
    if (field_at<uint32_t>(image, at) == 0x19930522) field_at<uint32_t>(image, at + flags_field) = 0;
  }
  const LoadedDll asynchronous = load_bytes(image, "changed.dll");
  EXPECT_EQ(asynchronous.call<unsigned>("translate", 0xe0000001), 0xe0000101);
  EXPECT_CONTAINS(exception_from([&] { asynchronous.call("translate", 0xe0000002); }), "exception 0xe0000002");
  EXPECT_CONTAINS(exception_from([&] { asynchronous.call("translate", 0xe0000003); }), "exception 0xe0000003");
  EXPECT_EQ(asynchronous.call("objects_alive"), 0);
  EXPECT_CONTAINS(exception_of("translate", 0xe0000001), "exception 0xe0000001");
}

TEST_F(Guarded, DamagedUnwindDataIsNamed) {
#ifdef __x86_64__
  constexpr size_t entry_size = 12;
#else
  constexpr size_t entry_size = 8;
#endif
  const std::string sound = read_file(dll_path("seh_escapes"));
  const size_t section = sound.find(".pdata");
  // Past the image, at the image's first bytes, and a form that does not exist.
  for (const uint32_t unwind_data : {0x7ffffff0u, 0u, 0xffffffffu}) {
    std::string image = sound;
    const size_t start = field_at<uint32_t>(image, section + 20);
    const size_t end = start + field_at<uint32_t>(image, section + 8);
    for (size_t at = start + entry_size; at <= end; at += entry_size) field_at<uint32_t>(image, at - 4) = unwind_data;
    const LoadedDll damaged = load_bytes(image, "changed.dll");
    const std::string message = exception_from([&] { damaged.call("throw_number"); });
    EXPECT_CONTAINS(message, "type int\n  at changed.dll+0x");
    EXPECT_CONTAINS(message, "unwind data or stack is damaged");
  }
}

#ifdef __x86_64__  // MinGW's GCC has no other target
TEST_F(Guarded, KnowsMingwsExceptions) {
  const LoadedDll mingw(dll_path("seh_mingw/thrower"));
  EXPECT_EQ(first_line(exception_from([&] { mingw.call("throw_bad_frame", "short"); })),
            "C++ exception of type codec::BadFrame: short");
  EXPECT_EQ(first_line(exception_from([&] { mingw.call("rethrow_stored", "kept"); })),
            "C++ exception of type std::out_of_range: kept");
  const std::string message = exception_from([&] { mingw.call("throw_number"); });
  EXPECT_EQ(first_line(message), "C++ exception of type int");
  EXPECT_CONTAINS(message, "\n  at thrower.dll+0x");
  EXPECT_EQ(mingw.call("objects_alive"), 0);
  EXPECT_EQ(mingw.call("exceptions_in_flight"), 0);
  if (is_on_windows) return;
  EXPECT_DEATH(mingw.call("throw_bad_frame", "short"), "unhandled C\\+\\+ exception of type codec::BadFrame: short");
}
#endif

TEST(DllMain, AnExceptionFailsTheLoad) {
  const DllFailure failure = load_failure(dll_path("seh_throwing_dll_main"));
  EXPECT_EQ(failure.code, DLGRAFT_ERROR_EXCEPTION);
  EXPECT_CONTAINS(failure.what(), "C++ exception of type Failure: no licence\n  at seh_throwing_dll_main.dll+0x");
}

TEST(DllMain, AnExceptionAtAnyOtherEventEndsOnlyThatCall) {
  // By reason: unload, load, start and end of a thread.
  std::array<int, 4> events{};
  const auto use_from_two_threads = [&] {
    const LoadedDll dll(dll_path("seh_throwing_events"));
    const auto count = [&] { dll.call<void>("count_events_in", events.data()); };
    count();
    std::thread(count).join();
    std::thread(count).join();
  };
  use_from_two_threads();
  EXPECT_EQ(events, (std::array{1, 0, 2, 2}));

  // A guarded call further out would take the exception past the loader's locks, which the next load needs.
  EXPECT_EQ(exception_from(use_from_two_threads), "");
  std::thread([] { const LoadedDll again(dll_path("seh_throwing_events")); }).join();
  EXPECT_EQ(events, (std::array{2, 0, 4, 4}));
}

TEST_F(Unguarded, AnExceptionIsAFatalError) {
  EXPECT_DEATH(dll.call("throw_bad_frame", "short"),
               "unhandled C\\+\\+ exception of type codec::BadFrame<int>: short\n  at seh_escapes.dll\\+0x");
  EXPECT_DEATH(dll.call("raise_code", 0xc0000094, 0, no_parameters), "0xc0000094 \\(integer divide by zero\\)");
  EXPECT_DEATH(dll.call("call_in_try", callback<throw_from_the_host_callback>()), "through a callback of the host");
}

TEST_F(Unguarded, AGuardServesOnlyItsOwnThread) {
  EXPECT_DEATH(exception_of("throw_on_a_thread"), "unhandled C.. exception");
}

void say_goodbye() { std::fputs("goodbye\n", stderr); }

TEST_F(Unguarded, TerminateSaysWhy) {
  EXPECT_DEATH(exception_of("throw_through_noexcept", callback<say_goodbye>()),
               "goodbye\n.*std::terminate after C.. exception of type codec::BadFrame<int>: against the promise");
  EXPECT_DEATH(dll.call("rethrow_nothing"), "called std::terminate\n  at seh_escapes.dll");
}

void jump() { WithEscapes::current->call("jump_back"); }
void jump_past_a_guard() {
#ifdef _WIN32
  exception_from(jump);
#else
  exception_from([] { call_without_tables(jump); });
#endif
}

// libpng's way: the host's error callback calls the DLL's longjmp.
TEST_F(Unguarded, ALongJumpCrossesTheHostsCallback) {
  EXPECT_EQ(dll.call("call_after_setjmp", callback<jump>()), 1);
  EXPECT_EQ(dll.call("objects_alive"), 0);
  EXPECT_EQ(dll.call("call_after_setjmp", callback<jump_past_a_guard>()), 1);
  EXPECT_DEATH(dll.call("throw_number"), "unhandled");
}

std::jmp_buf host_buffer;
void jump_in_the_host() { std::longjmp(host_buffer, 1); }

// libjpeg's way: the host's error callback leaves the DLL by the host's own longjmp.
TEST_F(Unguarded, TheHostMayLeaveByLongJump) {
  if (setjmp(host_buffer) == 0) exception_of("call_in_try", callback<jump_in_the_host>());
  EXPECT_DEATH(dll.call("throw_number"), "unhandled");
  EXPECT_CONTAINS(exception_of("throw_number"), "type int");
}

}  // namespace
}  // namespace dlgraft::test
