// <dlgraft/adapter.h>. tests/python takes adapters through every kind of argument, on both architectures.
#include <dlgraft/adapter.h>

#include <random>
#include <thread>

#include "support/dlls.h"
#include "support/expect.h"

namespace dlgraft::test {
namespace {

struct Weighted {
  int weight;
  double value;
};

double add_half(double value) { return value + 0.5; }

class Adapted {
 public:
  Adapted(dlgraft_adapter_kind kind, void* function, const std::string& signature) {
    dlgraft_error* error = nullptr;
    adapter_.reset(dlgraft_adapter_new(kind, function, signature.c_str(), &error), dlgraft_adapter_free);
    if (!adapter_) throw DllFailure(error);
  }
  template <typename Function>
  Function* as() const {
    return reinterpret_cast<Function*>(dlgraft_adapter_address(adapter_.get()));
  }

 private:
  std::shared_ptr<dlgraft_adapter> adapter_;
};

Adapted any_function(const std::string& signature, dlgraft_adapter_kind kind = DLGRAFT_ADAPT_FUNCTION) {
  return {kind, reinterpret_cast<void*>(add_half), signature};
}

TEST(Adapter, TheHostCallsADllWithItsOwnConventionFromAnyThread) {
  const LoadedDll dll(dll_path("python_kinds"));
  const Adapted scale(DLGRAFT_ADAPT_FUNCTION, dll.symbol("scale"), "{id}({id}d)");
  const Adapted sum(DLGRAFT_ADAPT_FUNCTION, dll.symbol("sum"), "d(P...di)");
  std::thread([&] {
    const Weighted scaled = scale.as<Weighted(Weighted, double)>()({1, 1.5}, 3);
    EXPECT_EQ(std::pair(scaled.weight, scaled.value), std::pair(2, 4.5));
    EXPECT_EQ(sum.as<double(const char*, ...)>()("di", 1.5, -2), -0.5);
  }).join();
}

TEST(Adapter, ADllCallsTheHost) {
  const Adapted callback = any_function("d(d)", DLGRAFT_ADAPT_CALLBACK);
  EXPECT_EQ(LoadedDll(dll_path("python_kinds")).call<double>("twice", callback.as<void>(), 1.0), 2);
}

TEST(Adapter, AGuardedOneReturnsTheExceptionAndZeros) {
  const LoadedDll dll(dll_path("python_kinds"));
  const Adapted raise(DLGRAFT_ADAPT_GUARDED_FUNCTION, dll.symbol("raise_exception"), "{id}(I)");
  dlgraft_error* error = nullptr;
  const Weighted result = raise.as<Weighted(dlgraft_error**, uint32_t)>()(&error, 0xE0001234);
  EXPECT_EQ(std::pair(result.weight, result.value), std::pair(0, 0.0));
  EXPECT_EQ(DllFailure(error).code, DLGRAFT_ERROR_EXCEPTION);
  const Adapted square(DLGRAFT_ADAPT_GUARDED_FUNCTION, dll.symbol("square"), "d(d)");
  EXPECT_EQ(square.as<double(dlgraft_error**, double)>()(&error, 3), 9);
  EXPECT_EQ(error, nullptr);
}

TEST(AdapterDeathTest, WithoutLibffiTheErrorNamesIt) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a new process, which has not loaded libffi
  const auto refuse = [] {
    const TemporaryFolder folder;
    folder.write("libffi.so.8", "");
    setenv("LD_LIBRARY_PATH", folder.path().c_str(), 1);
    std::fputs(failure_of([] { any_function("v()"); }).what(), stderr);
  };
  EXPECT_EXIT((refuse(), _exit(0)), testing::ExitedWithCode(0), "needs libffi 3.4 or later.*libffi.so.8");
}

TEST(Adapter, ABadSignatureIsRefusedWithTheCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "ends where it needs a type"},
      {"i", "ends where it needs ("},
      {"i(l)", "needs a type where it has \"l)\""},
      {"i(v)", "needs a type"},
      {"i({})", "needs a type"},
      {"i({0i})", "a count above zero"},
      {"i(...i)", "needs a type"},
      {"i(P...f)", "argument 2 is variadic"},
      {"i()i", "needs its end"},
      {"i(" + std::string(1025, 'i') + ")", "more than 1024 arguments"},
      {std::string(17, '{') + "i", "more than 16 levels"},
      {"v({300{300i}})", "more than 65536 members"},
      {"v({99999999999999999999i})", "more than 65536 members"}};
  for (const auto& each : cases) {
    EXPECT_CONTAINS(failure_of([&] { any_function(each.first); }).what(), each.second);
  }
  EXPECT_CONTAINS(failure_of([] { any_function("i(P...i)", DLGRAFT_ADAPT_CALLBACK); }).what(), "cannot be variadic");
  EXPECT_NE(any_function("v(" + std::string(16, 'b') + ")", DLGRAFT_ADAPT_CALLBACK).as<void>(), nullptr);
  EXPECT_EQ(failure_of([] { any_function("v(" + std::string(17, 'b') + ")", DLGRAFT_ADAPT_CALLBACK); }).code,
            DLGRAFT_ERROR_LIMIT_EXCEEDED);
  EXPECT_EQ(failure_of([] { any_function("v()", dlgraft_adapter_kind{}); }).code, DLGRAFT_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(dlgraft_adapter_new(DLGRAFT_ADAPT_FUNCTION, nullptr, "v()", nullptr), nullptr);
}

TEST(Adapter, WhatTheGrammarTakesLibffiTakes) {
  constexpr std::string_view pieces[] = {"{", "}", "}", "i", "B", "d", "f", "P", "3", "...", ")"};
  std::minstd_rand random(1);
  int made = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string signature = "d(";
    for (unsigned count = random() % 8; count > 0; --count) signature += pieces[random() % std::size(pieces)];
    try {
      made += any_function(signature + ")").as<void>() != nullptr;
    } catch (const DllFailure& failure) {
      EXPECT_EQ(failure.code, DLGRAFT_ERROR_INVALID_ARGUMENT) << signature << ": " << failure.what();
    }
  }
  EXPECT_GT(made, 500);
}

}  // namespace
}  // namespace dlgraft::test
