// What compilers emit, in each variant of the same three archives.
#include <cstdio>
#include <set>
#include <thread>

#include "glibc/worker.h"
#include "objects/host.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

// "linked" is the reference: what `cc -shared` makes of one variant.
class Compiled : public testing::TestWithParam<std::string> {
 protected:
  static Library load_archive(const std::string& name) {
    take_notes();
    return load(GetParam() + "/" + name + (GetParam() == "linked" ? ".so" : ".a"));
  }
};

INSTANTIATE_TEST_SUITE_P(, Compiled, testing::ValuesIn(std::vector<std::string>{OBJECT_VARIANTS "linked"}),
                         [](const auto& variant) { return variant.param; });

TEST_P(Compiled, DataOfEachSizeAndAlignment) { EXPECT_EQ(check(load_archive("c"), "check_data"), "ok"); }
TEST_P(Compiled, CommonWeakAndLocalSymbols) { EXPECT_EQ(check(load_archive("c"), "check_linkage"), "ok"); }
TEST_P(Compiled, MergeableStringsAndConstants) { EXPECT_EQ(check(load_archive("c"), "check_constants"), "ok"); }

TEST_P(Compiled, CallsAndTheAddressesOfImports) {
  const Library library = load_archive("c");
  EXPECT_EQ(check(library, "check_calls"), "ok");
  EXPECT_EQ(call<int (*)(int)>(library, "twice_in_code"), &host_twice);
}

TEST_P(Compiled, IndirectFunctions) {
  const Library library = load_archive("c");
  EXPECT_EQ(check(library, "check_ifuncs"), "ok");
  EXPECT_EQ(call(library, "chosen", 5), 105);
}

TEST_P(Compiled, ReachesTheHostsData) {
  const Library library = load_archive("c");
  EXPECT_EQ(call<FILE*>(library, "own_stdout"), stdout);
  host_value = 30;
  EXPECT_EQ(call(library, "add_to_host_value", 12), 42);
  EXPECT_EQ(host_value, 42);
}

TEST_P(Compiled, ExportsWhatIsGlobalAndNotHidden) {
  const Library library = load_archive("c");
  std::set<std::string> functions;
  std::set<std::string> variables;
  for (const Export& symbol : library.exports().value())
    (symbol.is_function ? functions : variables).insert(symbol.name);
  for (const char* name : {"check_data", "protected_function", "not_overridden", "chosen"})
    EXPECT_TRUE(functions.contains(name)) << name;
  for (const char* name : {"first_value", "common", "weak_variable"}) EXPECT_TRUE(variables.contains(name)) << name;
  for (const char* name : {"hidden_function", "same_local_name", "absent_function", "__dso_handle"})
    EXPECT_EQ(library.symbol<char>(name).code(), DLGRAFT_ERROR_SYMBOL_NOT_FOUND) << name;
  EXPECT_EQ(call(library, "overridden"), 2);
  EXPECT_EQ(*library.symbol<int>("initialised_later").value(), 8);
}

TEST_P(Compiled, NoPageIsMoreOpenThanItMustBe) {
  if (is_emulated()) GTEST_SKIP() << "qemu does not list the protections that it emulates";
  const Library library = load_archive("c");
  const auto protection_of = [&](const char* name) { return protection_at(library.symbol<char>(name).value().get()); };
  EXPECT_EQ(protection_of("check_data"), "r-xp");
  EXPECT_EQ(protection_of("second_table"), "r--p");
  EXPECT_EQ(protection_of("relocated_constant"), "r--p");
  EXPECT_EQ(protection_of("first_value"), "rw-p");
}

TEST_P(Compiled, ConstructorsAndDestructorsByPriorityAcrossMembers) {
  Library library = load_archive("c");
  EXPECT_EQ(take_notes(), "101 200 1000 first second");
  EXPECT_EQ(call(library, "add_exit_handler"), 0);
  library = {};
  EXPECT_EQ(take_notes(), "~second ~first atexit ~1000 ~200 ~101");
}

TEST_P(Compiled, StartsAfreshAfterAnUnload) {
  for (int round = 0; round < 3; ++round) {
    const Library library = load_archive("c");
    EXPECT_EQ(take_notes(), "101 200 1000 first second");
    EXPECT_EQ(std::exchange(*library.symbol<int>("first_value").value(), 0), 11);
  }
}

TEST_P(Compiled, ThreadLocalsInOlderAndNewerThreads) {
  Worker older;
  // The second load gets the room that the first has changed.
  for (int round = 0; round < 2; ++round) {
    const Library library = load_archive("tls");
    std::set<int*> addresses;
    const auto use = [&] {
      EXPECT_EQ(check(library, "check_and_change"), "ok");
      EXPECT_EQ(call<long>(library, "sum"), 11);
      EXPECT_EQ(call<int*>(library, "address_of_hosts"), &host_tls);
      EXPECT_EQ(call<int*>(library, "address_of_own"), library.symbol<int>("own").value().get());
      addresses.insert(call<int*>(library, "address_of_own"));
    };
    use();
    older.run(use);
    std::thread(use).join();
    EXPECT_EQ(addresses.size(), 3);
  }
}

TEST_P(Compiled, OneCopyOfEachComdatGroup) { EXPECT_EQ(check(load_archive("cxx"), "check_groups"), "ok"); }

TEST_P(Compiled, ExceptionsInBothDirections) {
  const Library library = load_archive("cxx");
  EXPECT_EQ(check(library, "check_exceptions"), "ok");
  const auto throw_seven = +[] { throw 7; };
  EXPECT_EQ(call(library, "catch_number", throw_seven), 7);
  EXPECT_THROW(call<void>(library, "throw_number", 8), int);
  take_notes();
  EXPECT_THROW(call<void>(library, "pass_through", throw_seven), int);
  EXPECT_EQ(take_notes(), "frame ~frame");
}

TEST_P(Compiled, StaticAndThreadLocalObjectsAreDestroyed) {
  Library library = load_archive("cxx");
  EXPECT_EQ(take_notes(), "early first second");
  EXPECT_EQ(check(library, "check_exceptions"), "ok");
  std::thread([&] { call<void>(library, "touch_thread_local"); }).join();
  EXPECT_EQ(take_notes(), "once local ~local");
  library = {};
  EXPECT_EQ(take_notes(), "~once ~second ~first ~early");
}

TEST(CompiledOnce, StandardContainers) {
  const Library library = load("containers.o");
  EXPECT_EQ(call(library, "count_of", "a text that is too long for a small string", 't'), 6);
  EXPECT_EQ(call(library, "count_of", "text", 'q'), -1);
}

TEST(CompiledOnce, HelpersThatALinkerTakesFromStaticLibraries) { EXPECT_EQ(check(load("helpers.o"), "check"), "ok"); }

TEST(CompiledOnce, UnwindEntriesWithoutCodeHarmNoOther) {
  for (const char* archive : {"gcc_unwinding.a", "clang_unwinding.a"})
    EXPECT_EQ(call(load(archive), "catch_number", 1), 42) << archive;
}

TEST(CompiledOnce, AVariableThatCannotBeSharedKeepsItsOwnGuard) {
  const Library earlier = load("guarded.o");
  const TemporaryFolder folder;
  const std::string archive = make_archive(folder, {{"one.o", "guarded.o"}, {"other.o", "guarded_reader.o"}});
  EXPECT_EQ(call(Library::load(archive).value(), "read_number"), 7);
}

TEST(CompiledOnce, WhatOnlyALinkerKnows) { EXPECT_EQ(check(load("linker_made.o"), "check"), "ok"); }

TEST(CompiledOnce, FatLtoObject) { EXPECT_EQ(call(load("fat_lto.o"), "counter_next"), 1); }

}  // namespace
}  // namespace dlgraft::test
