// The commands, and gdb.
#include "objects/host.h"
#include "support/debugger.h"

namespace dlgraft::test {
namespace {

class ObjectCommand : public testing::Test {
 protected:
  void SetUp() override {
    if (is_emulated()) GTEST_SKIP() << "a cross build has no command";
  }
  static std::string output_of(const std::vector<std::string>& arguments, int status = 0) {
    const Finished finished = run_dlgraft(arguments);
    EXPECT_EQ(finished.status, status) << finished;
    return finished.out + finished.err;
  }

  const std::string counter = object_path("counter.o");
  const std::string client = object_path("client.o");
  const std::string needed = fixture_path("objects/libneeded.so");
  const std::string zlib = "/usr/lib/" + own_cpu + "-linux-gnu/libz.a";
};

TEST_F(ObjectCommand, Call) {
  EXPECT_EQ(output_of({"call", counter, "counter_add", "1", "42", "--returns", "int"}), "42\n");
  EXPECT_EQ(output_of({"call", zlib, "crc32", "0", "hello", "5", "--returns", "ulong"}), "907060870\n");
  EXPECT_EQ(output_of({"call", client, "client_next", "string:41", "--need", needed, "--returns", "int"}), "42\n");
  EXPECT_EQ(run_dlgraft({"call", "-", "counter_next", "--returns", "int"}, {.input = read_file(counter)}).out, "1\n");
}

// The command's namespace has no libstdc++ until the object asks for one.
TEST_F(ObjectCommand, CallBringsTheCxxRuntime) {
  EXPECT_EQ(output_of({"call", object_path("containers.o"), "count_of", "text", "113", "--returns", "int"}), "-1\n");
}

TEST_F(ObjectCommand, Load) {
  EXPECT_CONTAINS(output_of({"load", zlib}), "mapped 1 library");
  EXPECT_CONTAINS(output_of({"load", client, "--need", needed}), "mapped 2 libraries");
  EXPECT_CONTAINS(output_of({"load", client}, 1), "counter_next");
  EXPECT_CONTAINS(output_of({"load", client}, 1), "--need");
}

TEST_F(ObjectCommand, Check) {
  EXPECT_CONTAINS(output_of({"check", zlib}), "would load");
  EXPECT_CONTAINS(output_of({"check", client}, 1), "undefined symbol: counter_next");
  EXPECT_CONTAINS(output_of({"check", client, "--need", needed}), "would load");
  EXPECT_CONTAINS(output_of({"check", object_path("too_far.o")}, 1), "beyond_reach");
  EXPECT_CONTAINS(output_of({"check", object_path("slim_lto.o")}, 1), "-ffat-lto-objects");
}

TEST_F(ObjectCommand, CheckAndLoadAgreeOnAnIfuncThatRunsTooLate) {
  for (const char* command : {"check", "load"}) {
    EXPECT_CONTAINS(
        output_of({command, object_path("ifunc_address.o"), "--need", fixture_path("faults/libplugin.so")}, 1),
        "chosen_part needs the address of another library's IFUNC");
  }
}

TEST_F(ObjectCommand, CheckAndLoadAgreeOnAThreadLocalOutOfReach) {
  for (const char* command : {"check", "load"})
    EXPECT_CONTAINS(output_of({command, object_path("far_thread_local.o")}, 1), "far_away overflows");
}

TEST_F(ObjectCommand, Deps) {
  const std::string tree = output_of({"deps", client, "--need", needed});
  EXPECT_CONTAINS(tree, needed);
  EXPECT_CONTAINS(tree, "libc.so.6");
  EXPECT_CONTAINS(output_of({"deps", object_path("containers.o")}), "libstdc++.so.6");
}

TEST_F(ObjectCommand, Symbols) {
  EXPECT_CONTAINS(output_of({"symbols", counter}), "counter_next");
  const std::string symbols = output_of({"symbols", object_path("gcc_pic_O0/c.a")});
  EXPECT_CONTAINS(symbols, "check_data");
  EXPECT_CONTAINS(symbols, "second_value");
}

TEST_F(ObjectCommand, GdbStopsInAnObjectAndFindsItsCallers) {
  const TemporaryFolder folder;
  const std::string archive = make_archive(folder, {{"client.o", "client.o"}, {"counter.o", "counter.o"}});
  const std::string output = debug_at(
      "counter_next", {output_path("bin/dlgraft"), "call", archive, "client_next", "string:41", "--returns", "int"});
  EXPECT_CONTAINS(output, "Breakpoint 1, ");
  EXPECT_CONTAINS(output, " in client_next (");
  EXPECT_CONTAINS(output, "\n42\n");
}

}  // namespace
}  // namespace dlgraft::test
