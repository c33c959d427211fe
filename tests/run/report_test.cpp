// Where the report of `dlgraft run` goes, and the total that ends it.
#include <algorithm>
#include <csignal>

#include "run/programs.h"

namespace dlgraft::test {
namespace {

const std::string kinds_and_loads = "[.[].kind, last.loads]";
const std::string one_load_and_total = R"(["load","total",1])";

// A script of Python's, with `load()` to load the plugin. Importing ctypes is a load too.
Words python_script(const std::string& script) {
  return {python, "-c", "import _ctypes, os, sys\ndef load(): _ctypes.dlopen(sys.argv[1])\n" + script, plugin};
}

Finished run_with(Words options, const Words& program) {
  options.insert(options.begin(), "run");
  options.insert(options.end(), program.begin(), program.end());
  return run_dlgraft(options);
}

TEST(Report, EndsWithTheTotalBesideTheProgramsTime) {
  const std::string text = run_with({"--report"}, {opener, plugin, "plugin_entry"}).err;
  EXPECT_EQ(std::ranges::count(text, '\n'), 2) << text;
  for (const char* part : {"]: total: ", " in 1 load, ", "% of the program's "})
    EXPECT_CONTAINS(text.substr(text.find('\n')), part);

  const std::string json = run_with({"--json"}, {opener, plugin, "plugin_entry"}).err;
  EXPECT_EQ(query_lines(json, kinds_and_loads), one_load_and_total);
  EXPECT_EQ(
      query_lines(json, "[last.load_ns == first.total_ns, last.load_ns < last.program_ns, last.pid == first.pid]"),
      "[true,true,true]");
}

TEST(Report, TheTotalHasEveryFieldOfALoadAndChangesNoSum) {
  const std::string json = run_with({"--json"}, {opener, plugin, "plugin_entry"}).err;
  EXPECT_EQ(query_lines(json, "(first | keys) - (last | keys)"), "[]");
  EXPECT_EQ(query_lines(json, "last | [.total_ns, .libraries_mapped, .prepared, .problem]"), "[0,0,false,null]");
}

TEST(Report, CountsANestedLoadsTimeOnce) {
  const Finished finished = run_with({"--json"}, {opener, fixture_path("run/libnesting.so"), "has_inner"});
  EXPECT_EQ(finished.out, "1\n");
  EXPECT_EQ(query_lines(finished.err, "[.[0].name, last.loads, last.load_ns == .[1].total_ns]"),
            R"(["libz.so.1",2,true])");
}

TEST(Report, HasOneTotalForChildrenForksAndExecs) {
  const std::string script = R"("$0" "$1" plugin_entry; ("$0" "$1" plugin_entry; :); exec "$0" "$1" plugin_entry)";
  const std::string json = run_with({"--json"}, {"sh", "-c", script, opener, plugin}).err;
  EXPECT_EQ(query_lines(json, kinds_and_loads), R"(["load","load","load","total",3])");
  EXPECT_EQ(query_lines(json, "last.load_ns == (map(.total_ns) | add)"), "true");
}

TEST(Report, GoesToAFileThatIsWholeWhenTheProgramHasEnded) {
  const TemporaryFolder folder;
  const std::string file = folder.write("report", std::string(4096, 'x'));
  // The reporter is held up, so that an end which did not wait for it would come first.
  const std::string script = R"(r=${DLGRAFT_RUN_NOTES#/proc/}; r=${r%%/*}; kill -STOP $r; (sleep 0.2; kill -CONT $r) &
                                "$0" "$1" plugin_entry; )";
  for (const std::string ending : {"exit 0", "exec true"}) {  // by _exit, and by exit
    const Finished finished = run_with({"--json", "--report=" + file}, {"sh", "-c", script + ending, opener, plugin});
    EXPECT_EQ(query_lines(read_file(file), kinds_and_loads), one_load_and_total) << ending;
    EXPECT_EQ(finished.out + finished.err, "42\n");
  }
}

TEST(Report, OutlastsAChangeOfFolderAndClosedDescriptors) {
  const TemporaryFolder folder;
  Words arguments = python_script("os.chdir('/'); os.closerange(0, 1024); os.environ.clear(); load()");
  arguments.insert(arguments.begin(), folder.path());
  EXPECT_EQ(run_shell(R"(cd "$1"; shift; "$0" run --json --report=report "$@")", arguments).status, 0);
  EXPECT_EQ(query_lines(read_file(folder / "report"), "[.[-2].path, last.loads]"), "[\"" + plugin + "\",2]");
}

TEST(Report, StaysOutOfAFileThatTookThePlaceOfStandardError) {
  const TemporaryFolder folder;
  const std::string data = folder / "data";
  const Finished finished = run_with(
      {"--json"}, python_script("os.close(2); assert os.open('" + data + "', os.O_WRONLY | os.O_CREAT) == 2; load()"));
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(read_file(data), "");
  EXPECT_EQ(query_lines(finished.err, "[.[-2].path, last.loads]"), "[\"" + plugin + "\",2]");
}

TEST(Report, KeepsTheLongLinesOfManyProcessesAndThreadsWhole) {
  const TemporaryFolder folder;
  const Words program = python_script(R"(
import threading
def fail(letter):
    for _ in range(50):
        try: _ctypes.dlopen("/absent/" + (letter * 200 + "/") * 15)
        except OSError: pass
child = os.fork()
threads = [threading.Thread(target=fail, args=letter) for letter in ("ab" if child else "cd")]
for thread in threads: thread.start()
for thread in threads: thread.join()
if child: os.wait()
)");
  EXPECT_EQ(run_with({"--json", "--report=" + folder / "report"}, program).status, 0);
  EXPECT_EQ(query_lines(read_file(folder / "report"), "map(select(.problem).name) | group_by(.) | map(length)"),
            "[50,50,50,50]");
}

TEST(Report, HasATotalAfterASignalToTheProgramsGroup) {
  // The pipe ends when the reporter does.
  const Finished finished = run_shell(
      R"(setsid "$0" run --json sh -c '"$0" "$1" plugin_entry >/dev/null; kill -KILL 0' "$@" 2>&1 | cat; exit "$PIPESTATUS")",
      {opener, plugin});
  EXPECT_EQ(finished.status, 128 + SIGKILL);
  EXPECT_EQ(query_lines(finished.out, kinds_and_loads), one_load_and_total);
}

TEST(Report, LeavesTheProgramItsProcessDescriptorsAndLibraries) {
  const Finished ids = run_shell(R"(echo $$; exec "$0" run --report sh -c 'echo $$')");
  EXPECT_EQ(ids.out.substr(0, ids.out.size() / 2), ids.out.substr(ids.out.size() / 2));
  const Words program{python, "-c", R"(
import os
print(os.listdir("/proc/self/fd"), "libstdc++" in open("/proc/self/maps").read())
try: os.waitpid(-1, os.WNOHANG)
except ChildProcessError: print("no child")
)"};
  const Finished finished = run_with({"--report=/dev/null"}, program);
  EXPECT_EQ(finished.out, run(program).out);
  EXPECT_CONTAINS(finished.out, "False\nno child");
}

TEST(Report, SaysWhenItsFileCannotBeWritten) {
  const TemporaryFolder folder;
  const Words program{opener, plugin, "plugin_entry"};
  const Finished absent = run_with({"--report=" + folder / "absent/report"}, program);
  EXPECT_EQ(absent.status, 1);
  EXPECT_EQ(absent.out, "");
  EXPECT_CONTAINS(absent.err, "absent/report: cannot open: No such file");
  const std::string library = copy_to(folder, "plugin.so", plugin);
  EXPECT_EQ(run_with({"--report=" + library}, program).status, 2);
  EXPECT_EQ(read_file(library), read_file(plugin));
  const Finished full = run_with({"--report=/dev/full"}, program);
  EXPECT_EQ(full.status, 0);
  EXPECT_EQ(full.out, "42\n");
  EXPECT_EQ(full.err, "dlgraft: the report: cannot write: No space left on device\n");
}

TEST(Report, HasNoTotalForAProgramThatCannotBeStarted) {
  const Finished finished = run_shell(R"("$0" run --report no-such-program 2>&1 | cat)");
  EXPECT_CONTAINS(finished.out, "cannot run");
  EXPECT_LACKS(finished.out, "total");
}

}  // namespace
}  // namespace dlgraft::test
