// Real programs under `dlgraft run`, the tools that watch them, and the commands for speed.
#include <csignal>
#include <sstream>

#include "run/programs.h"
#include "support/debugger.h"

namespace dlgraft::test {
namespace {

const std::string host = fixture_path("run/host");

Finished under_dlgraft(Words program, const RunSettings& settings = {}) {
  program.insert(program.begin(), {"run", "--report", "--"});
  return run_dlgraft(program, settings);
}

// glibc's own trace names each file that it opens while a program runs.
const RunSettings watching_glibc{.environment = {"LD_DEBUG=files"}};
constexpr std::string_view opened_by_glibc = "dynamically loaded by";

// That one is always shared with the C library, so dlgraft asks for it.
void expect_glibc_opened_only_its_unwinder(const std::string& trace) {
  std::istringstream lines(trace);
  for (std::string line; std::getline(lines, line);) {
    EXPECT_TRUE(!contains(line, opened_by_glibc) || contains(line, "file=libgcc_s.so.1 ")) << line;
  }
}

void expect_loaded_by_dlgraft_alone(const Words& program, std::string_view output, const Words& libraries) {
  const Finished plain = run(program, watching_glibc);
  EXPECT_EQ(plain.out, output);
  EXPECT_CONTAINS(plain.err, opened_by_glibc);
  const Finished finished = under_dlgraft(program, watching_glibc);
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_EQ(finished.out, output);
  expect_glibc_opened_only_its_unwinder(finished.err);
  for (const std::string& library : libraries) EXPECT_CONTAINS(finished.err, library);
}

TEST(Run, DlopenRefusesADllAsGlibcDoes) {
  const std::string dll = fixture_path("windows/plugin.dll");
  const std::string glibcs = dll + ": invalid ELF header";
  ASSERT_EQ(run({opener, dll, "run"}).out, glibcs + "\n");
  const Finished refused = run_dlgraft({"run", opener, dll, "run"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_TRUE(refused.out.starts_with(glibcs + ": it is a Windows DLL")) << refused;
  // Python's dlopen is called by _ctypes, which dlgraft has loaded.
  const Finished in_python = run_dlgraft({"run", python, "-c", "import ctypes; ctypes.CDLL('" + dll + "')"});
  EXPECT_CONTAINS(in_python.err, "OSError: " + glibcs);
  EXPECT_CONTAINS(in_python.err, "dlgraft.CDLL");
}

TEST(Run, AProgramThatCallsDlgraftByNameStillGetsADll) {
  EXPECT_EQ(run_dlgraft({"run", host, fixture_path("windows/plugin.dll"), "run"}).out, "42\n");
}

TEST(Run, PythonUsesItsExtensions) {
  const std::string script = R"(
import ctypes, decimal, hashlib, numpy, sqlite3, ssl, _decimal
print((numpy.arange(40000.0).reshape(200, 200) @ numpy.eye(200)).sum())
print(ssl.create_default_context().check_hostname, hashlib.sha256(b"abc").hexdigest()[:8])
print(sqlite3.connect(":memory:").execute("select 6 * 7").fetchone()[0])
print(decimal.Decimal(1) / 8)
bz2 = ctypes.CDLL("libbz2.so.1.0")
bz2.BZ2_bzlibVersion.restype = ctypes.c_char_p
print(bz2.BZ2_bzlibVersion()[:3], ctypes.CDLL(None).abs(-3), ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 5)())
try: ctypes.CDLL("libabsent.so")
except OSError as error: print(str(error).splitlines()[0])
)";
  const Finished finished = under_dlgraft({python, "-c", script.substr(0, script.find("try:"))}, watching_glibc);
  EXPECT_EQ(finished.out, "799980000.0\nTrue ba7816bf\n42\n0.125\nb'1.0' 3 5\n") << finished;
  expect_glibc_opened_only_its_unwinder(finished.err);
  for (const char* extension : {"/_multiarray_umath.", "/_ssl.", "/_sqlite3.", "/_decimal.", "/_ctypes.", "/libbz2."}) {
    EXPECT_CONTAINS(finished.err, extension);
  }
  EXPECT_EQ(under_dlgraft({python, "-c", script}).out, run({python, "-c", script}).out);
}

TEST(Run, TheSqliteShellLoadsAnExtension) {
  expect_loaded_by_dlgraft_alone(
      {"/usr/bin/sqlite3", ":memory:", ".load " + fixture_path("run/libtwice"), "select twice(21)"}, "42\n",
      {"libtwice.so (1 mapped)"});
}

TEST(Run, APluginUsesOpenMp) {
  expect_loaded_by_dlgraft_alone({opener, fixture_path("run/libparallel.so"), "parallel_sum"}, "500500\n",
                                 {"libparallel.so (2 mapped)"});
}

TEST(Run, ChildrenAreIncluded) {
  expect_loaded_by_dlgraft_alone({"sh", "-c", "cd / && \"$0\" \"$1\" plugin_entry; true", opener, plugin}, "42\n",
                                 {" ms  " + plugin});
}

TEST(Run, PassesOnTheExitStatusAndSignals) {
  EXPECT_EQ(under_dlgraft({"sh", "-c", "exit 37"}).status, 37);
  EXPECT_EQ(under_dlgraft({"sh", "-c", "kill -SEGV $$"}).status, 128 + SIGSEGV);
  const Finished trapped =
      run_shell(R"(coproc "$0" run sh -c 'trap "exit 9" TERM; echo ready; while :; do sleep 0.05; done'
                                        read -r <&"$COPROC"; pid=$COPROC_PID; kill $pid; wait $pid)");
  EXPECT_EQ(trapped.status, 9) << trapped;
  EXPECT_EQ(run_dlgraft({"run", "sh", "-c", "yes | head -c1; grep SigIgn /proc/self/status"}).out,
            run({"sh", "-c", "yes | head -c1; grep SigIgn /proc/self/status"}).out);
}

TEST(Run, LeavesTheProgramsOwnOptionsAlone) {
  EXPECT_EQ(run_dlgraft({"run", "echo", "--report", "--help", "--", "-x"}).out, "--report --help -- -x\n");
  const Finished absent = run_dlgraft({"run", "--", "no-such-program"});
  EXPECT_EQ(absent.status, 1);
  EXPECT_CONTAINS(absent.err, "no-such-program");
  EXPECT_EQ(run_dlgraft({"run"}).status, 2);
}

TEST(Run, IsQuietWithoutAReport) {
  const Finished finished =
      run_dlgraft({"run", "--search", fixture_path("run"), opener, "libplugin.so", "plugin_entry"});
  EXPECT_EQ(finished.out, "42\n");
  EXPECT_EQ(finished.err, "");
}

TEST(Run, KeepsAPreloadedMallocThatAsksDlsymForTheNext) {
  const RunSettings wrapped{.environment = {"LD_PRELOAD=" + fixture_path("run/libmalloc_wrapper.so")}};
  EXPECT_EQ(under_dlgraft({opener, plugin, "plugin_entry"}, wrapped).out, "42\n");
}

TEST(Run, AnswersASanitizersLookupsWithoutCallingItsWrappers) {
  const Finished finished = under_dlgraft({fixture_path("run/intercepted"), plugin, "plugin_entry"}, watching_glibc);
  EXPECT_EQ(finished.out,
            "1 " + fixture_path("run/libinterceptor.so") + ": undefined symbol: absent_function\n1 1 1\n1\n42\n")
      << finished;
  expect_glibc_opened_only_its_unwinder(finished.err);
}

TEST(Run, RefusesALinkerScriptInGlibcsWords) {
  const TemporaryFolder folder;
  const std::string script = folder.write("libscript.so", "GROUP ( libz.so.1 )" + std::string(64, '\n'));
  const Words program{opener, script, "zlibVersion"};
  EXPECT_EQ(run(program).out, script + ": invalid ELF header\n");
  EXPECT_CONTAINS(under_dlgraft(program).out, script + ": invalid ELF header: it is a linker script");
}

TEST(Run, ReportsTheWholeMessageOnOneLine) {
  const std::string report = under_dlgraft({opener, "libabsent.so", "none"}).err;
  EXPECT_CONTAINS(report, "it was sought in /etc/ld.so.cache; default folder: /lib/");
  EXPECT_EQ(report.find(")\ndlgraft["), report.find('\n') - 1) << report;
}

TEST(Check, RefusesALibraryForAHigherIsaLevel) {
  if (&arch::native() != &arch::x86_64) GTEST_SKIP() << "only x86-64 has such levels";
  const Finished finished = run({"qemu-x86_64", "-cpu", "Nehalem", output_path("bin/dlgraft"), "check",
                                 fixture_path("elf/link_options/libisa_v3.so")});
  EXPECT_EQ(finished.status, 1);
  EXPECT_CONTAINS(finished.out, "ISA level x86-64-v3, and this one reaches only x86-64-v2");
}

TEST(Run, ReportsAsJsonAndUsesACache) {
  const TemporaryFolder folder;
  const auto report = [&](const std::string& library) {
    const Finished finished =
        run_dlgraft({"run", "--json", "--cache", folder / "cache", opener, library, "plugin_entry"});
    return run({"jq", "-c",
                "select(.kind == \"load\") | [.libraries_mapped, .prepared, .total_ns > 0, .problem != null]"},
               {.input = finished.err})
        .out;
  };
  EXPECT_EQ(report(plugin), "[1,false,true,false]\n");
  EXPECT_EQ(report(plugin), "[1,true,true,false]\n");
  EXPECT_EQ(report("a\"b\\\x1b\xff.so"), "[0,false,true,true]\n");
}

TEST(Trace, EachTopicShowsItsOwnLines) {
  const auto traced = [](const std::string& topics) {
    return run({host, plugin, "plugin_entry"}, {.environment = {"DLGRAFT_DEBUG=" + topics}}).err;
  };
  const std::pair<std::string, std::string> topics[] = {{"libs", "libs: mapped " + plugin},
                                                        {"bindings", "plugin_inner -> " + plugin},
                                                        {"timing", "timing: " + plugin + ": search "}};
  for (const auto& [topic, line] : topics) {
    EXPECT_CONTAINS(traced("libs,bindings,timing"), line);
    for (const auto& other : topics)
      EXPECT_EQ(traced(other.first).find(line) != std::string::npos, other.first == topic);
  }
  EXPECT_EQ(traced(""), "");
  EXPECT_CONTAINS(traced("libz"), "no topic libz");
}

TEST(Tools, GdbHitsAPendingBreakpointWithSourceAndBacktrace) {
  for (Words program : {Words{host}, Words{output_path("bin/dlgraft"), "run", opener}}) {
    program.insert(program.end(), {plugin, "plugin_entry"});
    const std::string output = debug_at("plugin_inner", program);
    for (const char* part :
         {"plugin_inner (value=", "run/plugin.c:3", "in plugin_entry () at", "in main (", "exited normally"}) {
      EXPECT_CONTAINS(output, part);
    }
  }
}

TEST(Tools, ValgrindNamesAPluginsLines) {
  const TemporaryFolder folder;
  // The first of the two loads with a cache writes the prepared image that the second uses.
  for (const std::string cache : {"", "cache", "cache"}) {
    const RunSettings settings{.environment = {"DLGRAFT_RUN_CACHE=" + (cache.empty() ? "" : folder / cache)}};
    const Finished finished = run({"env", "LD_PRELOAD=" + output_path("lib/dlgraft/libdlgraft-preload.so"), "valgrind",
                                   "-q", opener, plugin, "plugin_overrun"},
                                  settings);
    EXPECT_CONTAINS(finished.err, "plugin_overrun (plugin.c:");
  }
}

TEST(Tools, PerfNamesAPluginsFunctions) {
  const TemporaryFolder folder;
  const std::string data = folder / "perf.data";
  const Finished recorded = run({"perf", "record", "-N", "-e", "cpu-clock:u", "-o", data, host, plugin, "plugin_spin"});
  if (recorded.err.find("perf_event_paranoid") != std::string::npos && recorded.status != 0) {
    GTEST_SKIP() << "the kernel's policy forbids this user to profile";
  }
  ASSERT_EQ(recorded.status, 0) << recorded;
  EXPECT_CONTAINS(run({"perf", "report", "--stdio", "-i", data}).out, "[.] plugin_spin");
}

TEST(Prepare, WritesAnImageForLoadOrForAnotherProgram) {
  const TemporaryFolder folder;
  const std::string cache = folder / "cache";
  const std::string library = fixture_path("prepared/libplugin.so");
  EXPECT_EQ(query({"prepare", library, "--cache", cache}, ".images[] | [.library, .state]"),
            "[\"" + library + "\",\"usable\"]");
  EXPECT_CONTAINS(run_dlgraft({"load", library, "--cache", cache, "--json"}).out, "\"prepared\"");

  const std::string program = fixture_path("prepared/host");
  EXPECT_EQ(run_dlgraft({"prepare", library, "--cache", cache, "--host", program}).status, 0);
  EXPECT_EQ(run({program, cache, library}).out, "prepared 1");

  EXPECT_EQ(run_dlgraft({"prepare", plugin, "--cache", cache, "--host", opener}).status, 0);
  EXPECT_CONTAINS(run_dlgraft({"run", "--report", "--cache", cache, opener, plugin, "plugin_entry"}).err, "prepared");
}

TEST(Prepare, SaysWhatItCannotDo) {
  const TemporaryFolder folder;
  EXPECT_EQ(run_dlgraft({"prepare", plugin}).status, 2);
  for (const Words& more : {Words{}, Words{"--host", opener}}) {
    Words command{"prepare", "libabsent.so", "--cache", folder.path()};
    command.insert(command.end(), more.begin(), more.end());
    const Finished finished = run_dlgraft(command);
    EXPECT_EQ(finished.status, 1);
    EXPECT_CONTAINS(finished.err, "libabsent.so");
    EXPECT_EQ(query(command, "[.ok, .error != null, .images]"), "[false,true,[]]");
  }
  EXPECT_CONTAINS(run_dlgraft({"prepare", plugin, "--cache", folder.path(), "--host", "/sbin/ldconfig"}).err,
                  "dynamically linked");
  EXPECT_CONTAINS(run_dlgraft({"prepare", plugin, "--cache", folder.path(), "--host", "absent"}).err,
                  "no such program on PATH");
}

TEST(Cache, ListsVerifiesAndClears) {
  const TemporaryFolder folder;
  const std::string cache = folder / "cache";
  EXPECT_EQ(query({"cache", "list", cache}, ".images | length"), "0");
  const std::string image = query({"prepare", plugin, "--cache", cache}, ".images[0].path");
  EXPECT_CONTAINS(run_dlgraft({"cache", "list", "--cache", cache}).out, "1 image");
  EXPECT_EQ(run_dlgraft({"cache", "verify", cache}).status, 0);
  write_file(image, "cut");
  EXPECT_EQ(run_dlgraft({"cache", "verify", cache}).status, 1);
  EXPECT_EQ(query({"cache", "verify", cache}, ".ok"), "false");
  EXPECT_EQ(query({"cache", "list", cache}, ".images[0].state"), "damaged");
  EXPECT_CONTAINS(run_dlgraft({"cache", "clear", cache}).out, "Removed 1 image");
  EXPECT_EQ(query({"cache", "list", cache}, ".size"), "0");
  EXPECT_EQ(run_dlgraft({"cache", "list"}).status, 2);
  EXPECT_EQ(run_dlgraft({"cache", "mend", cache}).status, 2);
}

TEST(Bench, ReportsEachLoaderPhaseAndDependency) {
  const TemporaryFolder folder;
  const Words command{"bench", "libplugin.so", "--search", fixture_path("prepared"), "--runs", "2", "--call", "answer"};
  const Finished text = run_dlgraft(command);
  for (const char* part : {"glibc", "prepared", "relocate", "libbase.so", "█", "To first call"})
    EXPECT_CONTAINS(text.out, part);
  EXPECT_CONTAINS(text.err, "Measuring libplugin.so");

  Words traced = command;
  traced.insert(traced.end(), {"--cold", "--trace", folder / "trace.json"});
  EXPECT_EQ(query(traced,
                  "[.page_cache, (.results[0] | (.glibc, .dlgraft, .prepared | .lower_quartile_ns <= .median_ns and "
                  ".median_ns < .first_call_ns and .page_faults > 0), (.prepared.libraries | length), "
                  ".dlgraft.phases_ns.map > 0)]"),
            "[\"cold\",true,true,true,2,true]");
  EXPECT_EQ(
      run({"jq", "[.traceEvents[] | select(.ph == \"X\" and .name == \"libbase.so\")] | length", folder / "trace.json"})
          .out,
      "10\n");
}

TEST(Bench, MeasuresAFolderInOneProcess) {
  const TemporaryFolder folder;
  const std::string first = copy_to(folder, "a.so", fixture_path("prepared/libplugin.so"));
  const std::string second = copy_to(folder, "b\x1b.so", plugin);
  copy_to(folder, "libbase.so", fixture_path("prepared/libbase.so"));
  ASSERT_EQ(run({"ln", "-s", "a.so", folder / "link.so"}).status, 0);
  copy_to(folder, "program", opener);
  folder.write("script.so", "GROUP ( libz.so.1 )");
  folder.write("empty/notes.txt", "");
  const std::string counts = "[.results[] | (.loaded, .dlgraft.libraries | length), .glibc.median_ns > 0]";
  EXPECT_EQ(query({"bench", folder.path(), "--runs", "1", "--call", "plugin_entry"}, counts), "[3,3,true]");
  EXPECT_EQ(query({"bench", "--together", first, second, "--runs", "1"}, counts), "[2,3,true]");
  const Finished text = run_dlgraft({"bench", folder.path(), folder / "empty", "--runs", "1"});
  EXPECT_EQ(text.status, 1);
  EXPECT_CONTAINS(text.out, "first load of 3 libraries");
  EXPECT_CONTAINS(text.out, "b\\x1b.so");
  EXPECT_CONTAINS(text.err, "empty: the folder has no libraries");
}

TEST(Bench, ANamespaceLetsALibraryHaveItsOwnCxxRuntime) {
  const std::string library = fixture_path("run/newer/libclient.so");
  EXPECT_CONTAINS(run_dlgraft({"bench", library}).err, "undefined symbol: host_service");
  EXPECT_EQ(query({"bench", library, "--namespace", "--runs", "1"},
                  "[.namespace, (.results[0] | .glibc.median_ns > 0, .dlgraft.libraries[1].path)]"),
            R"(["new",true,")" + fixture_path("run/newer/libstdc++.so.6") + "\"]");
}

TEST(Bench, DirtyMemoryLeavesOutAFileThatIsNotYetOnDisk) {
  const TemporaryFolder folder;
  const std::string fresh = copy_to(folder, "libpages.so", fixture_path("run/libpages.so"));
  EXPECT_EQ(query({"bench", fresh, "--runs", "1"},
                  "[.results[0] | .glibc, .dlgraft | .private_dirty_bytes / 1048576 | . >= 1 and . < 4]"),
            "[true,true]");
}

TEST(Bench, GoesOnAfterALibraryThatCannotBeMeasured) {
  const Finished finished = run_dlgraft({"bench", "libabsent.so", "libm.so.6", mingw_zlib, "--runs", "1"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_CONTAINS(finished.err, "libabsent.so: no such file");
  EXPECT_CONTAINS(finished.err, "itself linked to it");
  EXPECT_CONTAINS(finished.out, "invalid ELF header");
  EXPECT_EQ(query({"bench", "libabsent.so", plugin, "--runs", "1"}, "[.ok, (.results[].dlgraft.problem | type)]"),
            R"([false,"string","null"])");
  EXPECT_EQ(query({"bench", plugin, "--runs", "1", "--trace", "/absent/trace"}, "[.ok, .error.code]"),
            R"([false,"file_not_found"])");
  EXPECT_EQ(run_dlgraft({"bench", plugin, "--runs", "0"}).status, 2);
}

}  // namespace
}  // namespace dlgraft::test
