// `load`, `call` and `bench` for plugins that import from their host, or from a global library.
#include <sys/stat.h>

#include "run/programs.h"

namespace dlgraft::test {
namespace {

TEST(Host, CallRunsAfterTheProgramsInitialisersAndInPlaceOfItsMain) {
  const Finished finished = run_dlgraft({"call", "--host", service_host, client, "client", "--returns", "int"});
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_EQ(finished.out, "42\n");
  EXPECT_EQ(run_dlgraft({"call", "--host", service_host, client, "client_child", "--returns", "int"}).out, "7\n");
  EXPECT_CONTAINS(run_dlgraft({"call", client, "client", "--returns", "int"}).err, "undefined symbol: host_service");
}

TEST(Host, CallPassesItsArgumentsAndInputAsTheyAre) {
  const Words strlen_in_host{"call", "--host", service_host, "--returns", "size_t", "libc.so.6", "strlen"};
  for (const std::string text : {"", "a=b\n c"}) {
    Words words = strlen_in_host;
    words.push_back("string:" + text);
    EXPECT_EQ(run_dlgraft(words).out, std::to_string(text.size()) + "\n");
  }
  const Words from_input{"call", "--host", service_host, "-", "client", "--returns", "int"};
  EXPECT_EQ(run_dlgraft(from_input, {.input = read_file(client)}).out, "42\n");
  EXPECT_EQ(run_dlgraft({"call", "--host", service_host, client, "client", "int8:128", "--returns", "int"}).status, 2);
}

TEST(Host, LoadReportsAsItDoesWithoutOne) {
  EXPECT_EQ(query({"load", "--host", service_host, "./absent.so", client}, "[.ok, .loads[].error.code]"),
            R"([false,"file_not_found",null])");
  EXPECT_EQ(run_dlgraft({"load", "--host", service_host, "./absent.so"}).status, 1);
  EXPECT_CONTAINS(run_dlgraft({"load", "--host", service_host, client, "--allow", "system"}).err, "host_service");
}

TEST(Host, OffersItsOwnLibrariesAndNoneOfTheCommands) {
  const Words words{"load", "--host", python, "libz.so.1", "libffi.so.8", "libstdc++.so.6"};
  EXPECT_EQ(query(words, "[.loads[].libraries[0].origin]"), R"(["host","file","file"])");
  EXPECT_EQ(
      query({"bench", "--host", python, "libz.so.1", "libstdc++.so.6", "--runs", "1"}, "[.results[].dlgraft.problem]"),
      R"(["libz.so.1: the host is itself linked to it",null])");
}

TEST(Host, PythonTakesItsSslExtension) {
  const std::string ssl = run({python, "-c", "import _ssl; print(end=_ssl.__file__)"}).out;
  EXPECT_EQ(query({"load", ssl}, ".ok"), "false");
  EXPECT_EQ(query({"load", "--host", python, ssl}, "[.ok, .loads[0].libraries[0].mapped]"), "[true,true]");
  EXPECT_EQ(query({"bench", "--host", python, ssl, "--runs", "1"},
                  "[.host, (.results[0] | .glibc, .dlgraft, .prepared | .median_ns > 0)]"),
            "[\"" + python + "\",true,true,true]");
}

TEST(Host, ANewNamespaceHidesIt) {
  for (const char* option : {"--namespace", "--new-namespace"}) {
    for (const char* command : {"load", "bench"}) {
      EXPECT_CONTAINS(run_dlgraft({command, "--host", service_host, option, client}).err,
                      "undefined symbol: host_service");
    }
  }
}

TEST(Host, LoadUsesTheImageThatWasPreparedForIt) {
  const TemporaryFolder folder;
  const std::string cache = folder / "cache";
  const std::string library = fixture_path("prepared/libplugin.so");
  EXPECT_EQ(run_dlgraft({"prepare", library, "--cache", cache, "--host", service_host}).status, 0);
  EXPECT_EQ(query({"load", library, "--cache", cache, "--host", service_host}, ".loads[0].libraries[0].origin"),
            "prepared");
}

TEST(Host, OneThatCannotTakeALibraryIsRefusedAndNotRun) {
  const TemporaryFolder folder;
  const std::string script = folder.write("script", "#!/bin/sh\necho main has run\n");
  const std::string set_uid = copy_to(folder, "set-uid", service_host);
  ASSERT_EQ(chmod(script.c_str(), 0700), 0);
  ASSERT_EQ(chmod(set_uid.c_str(), 04700), 0);
  const std::pair<std::string, const char*> cases[] = {{"/sbin/ldconfig", "it is statically linked"},
                                                       {script, "it is a script (#!/bin/sh)"},
                                                       {set_uid, "it is set-uid"},
                                                       {fixture_path("musl/program"), "it is built for musl"},
                                                       {plugin, "it is a library"},
                                                       {folder / "absent", "No such file"},
                                                       {"absent", "no such program on PATH"}};
  for (const auto& [program, complaint] : cases) {
    for (Words words : {Words{"load", client}, {"bench", client}, {"call", client, "client", "--returns", "int"}}) {
      words.insert(words.end(), {"--host", program});
      const Finished finished = run_dlgraft(words);
      EXPECT_EQ(finished.status, 1) << finished;
      EXPECT_EQ(finished.out, "");
      EXPECT_CONTAINS(finished.err, complaint);
    }
  }
  EXPECT_EQ(query({"load", client, "--host", script}, "[.ok, .error.code]"), R"([false,"unsupported"])");
}

TEST(Global, OffersItsSymbolsToLoadAndCall) {
  EXPECT_EQ(run_dlgraft({"call", "--global", service_library, client, "client", "--returns", "int"}).out, "12\n");
  EXPECT_EQ(query({"load", service_library, client}, ".ok"), "false");
  EXPECT_EQ(query({"load", "--global", service_library, client, service_library}, "[.loads[].libraries[0].mapped]"),
            "[true,false]");
  EXPECT_EQ(query({"load", "--global", "./absent.so", client}, "[.ok, .error.code]"), R"([false,"file_not_found"])");
}

TEST(Global, IsLoadedByEachLoaderOfBenchAndNotMeasured) {
  const std::string problems_and_paths = "[.results[0] | .glibc.problem, .dlgraft.problem, .dlgraft.libraries[].path]";
  Words words{"bench", "--runs", "1", "--global", service_library, client};
  EXPECT_EQ(query(words, problems_and_paths), "[null,null,\"" + client + "\"]");
  words.emplace_back("--namespace");
  EXPECT_EQ(query(words, problems_and_paths), "[null,null,\"" + client + "\"]");
  const Finished all_global = run_dlgraft({"bench", "--runs", "1", "--global", plugin, plugin});
  EXPECT_EQ(all_global.status, 0) << all_global;
  EXPECT_LACKS(all_global.out, "Library");
}

}  // namespace
}  // namespace dlgraft::test
