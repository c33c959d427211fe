// `dlgraft check --host` with a static program, beside a load in that very program.
#include <dlgraft/status.h>

#include <filesystem>
#include <map>
#include <set>
#include <sstream>

#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

using Words = std::vector<std::string>;

const std::string sysroot = CHECKED_SYSROOT;

// A cross build has Debian's libraries in a folder of its own.
Finished report(Words words) {
  words.insert(words.begin(), CHECKING_COMMAND);
  words.insert(words.end(), {"--search", output_path("debian/lib")});
  if (!sysroot.empty()) words.insert(words.end(), {"--sysroot", sysroot});
  return run(words);
}

std::string system_file(const std::string& name) {
  const std::string files = report({"deps", name, "--list"}).out;
  return files.substr(0, files.find('\n'));
}

// Each line that names an import, up to its importer's folder, which an emulator spells without the sysroot.
std::set<std::string> imports_in(const std::string& message) {
  std::set<std::string> imports;
  std::istringstream lines(message);
  for (std::string line; std::getline(lines, line);) {
    const size_t importer = line.find("needed by ");
    if (importer == std::string::npos) continue;
    const size_t start = line.find_last_of(' ', line.find(" (") - 1) + 1;
    imports.insert(line.substr(start, importer - start) + line.substr(line.rfind('/')));
  }
  return imports;
}

// Expects one verdict from both, and gives it. The scenario must load `library` and, on success, end with 0.
dlgraft_status verdict_of(const std::string& host, const std::string& scenario, const std::string& library,
                          const Words& options = {}) {
  static const std::map<int, std::string> code_names{{DLGRAFT_OK, "null"},
                                                     {DLGRAFT_ERROR_UNSUPPORTED, "unsupported"},
                                                     {DLGRAFT_ERROR_VERSION_NOT_FOUND, "version_not_found"},
                                                     {DLGRAFT_ERROR_IMPORT_DENIED, "import_denied"},
                                                     {DLGRAFT_ERROR_UNRESOLVED_IMPORT, "unresolved_import"}};
  const Finished load =
      run_built({host, scenario, std::filesystem::path(library).parent_path(), output_path("debian/lib")});
  Words words{"check", library, "--host", host, "--json"};
  words.insert(words.end(), options.begin(), options.end());
  const Finished check = report(words);
  const auto errors = [&](const std::string& filter) {
    return run({"jq", "-r", R"([.problems[] | select(.severity == "error")] | )" + filter}, {.input = check.out}).out;
  };
  SCOPED_TRACE(testing::Message() << host << "\n" << load << "\n" << check);
  EXPECT_EQ(check.status, load.status == 0 ? 0 : 1);
  EXPECT_EQ(errors(".[0].code"), code_names.at(load.status) + "\n");
  if (load.status == DLGRAFT_ERROR_UNRESOLVED_IMPORT || load.status == DLGRAFT_ERROR_IMPORT_DENIED) {
    const std::string messages = errors(".[].message");
    EXPECT_FALSE(imports_in(load.err).empty());
    EXPECT_EQ(imports_in(messages), imports_in(load.err));
    EXPECT_EQ(bool(contains(messages, "its export table")), bool(contains(load.err, "its export table")));
  } else if (load.status != 0) {
    EXPECT_EQ(errors(".[0].message"), load.err);
  }
  return static_cast<dlgraft_status>(load.status);
}

// The scenario old_abi does nothing but load a file of one name, so any library can take that file's place.
dlgraft_status verdict_on_bytes(const std::string& host, const std::string& bytes) {
  const TemporaryFolder folder;
  return verdict_of(host, "old_abi", folder.write("libold_abi.so", bytes));
}

dlgraft_status verdict_on(const std::string& host, const std::string& library) {
  SCOPED_TRACE(library);
  return verdict_on_bytes(host, read_file(library));
}

std::string installed(const std::string& name) { return fixture_path("installed/" + name); }
std::string needing(const std::string& part) { return fixture_path("static_check/libneeds_" + part + ".so"); }

// The hosts are stripped copies.
class WholeTable : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const Finished stripped = run({CHECKED_TOOL_PREFIX "strip", installed(GetParam()), "-o", host_});
    ASSERT_EQ(stripped.status, 0) << stripped;
  }

  const TemporaryFolder folder_;
  const std::string host_ = folder_ / "host";
};

INSTANTIATE_TEST_SUITE_P(, WholeTable, testing::Values("static", "static_pie", "name_service", "elf_static"),
                         [](const auto& host) { return host.param; });

TEST_P(WholeTable, ServesRealLibraries) {
  for (const std::string& library : {system_file("libsqlite3.so.0"), system_file("libssl.so.3"), needing("merged"),
                                     fixture_path("hosts/libcxx_plugin.so"), fixture_path("hosts/liblibc_user.so")}) {
    EXPECT_EQ(verdict_on(host_, library), DLGRAFT_OK);
  }
}

TEST_P(WholeTable, LacksAnOldVersionThatTheSharedLibcHas) {
  const std::string library = fixture_path("hosts/libold_abi.so");
  EXPECT_EQ(report({"check", library}).status, 0);
  EXPECT_EQ(verdict_on(host_, library), DLGRAFT_ERROR_UNRESOLVED_IMPORT);
}

TEST_P(WholeTable, LacksANewerVersion) {
  std::string bytes = read_file(fixture_path("hosts/libold_abi.so"));
  bytes.replace(bytes.find(std::string("GLIBC_2.25") + '\0'), 10, "GLIBC_2.99");
  EXPECT_EQ(verdict_on_bytes(host_, bytes), DLGRAFT_ERROR_VERSION_NOT_FOUND);
}

TEST_P(WholeTable, HasTheNameServiceOnlyWhenAsked) {
  EXPECT_EQ(verdict_on(host_, needing("name_service")),
            GetParam() == "name_service" ? DLGRAFT_OK : DLGRAFT_ERROR_UNRESOLVED_IMPORT);
}

TEST_P(WholeTable, TakesNoPartOfTheCRuntimeFromAFile) {
  EXPECT_EQ(verdict_on(host_, system_file("libm.so.6")), DLGRAFT_OK);
  EXPECT_EQ(verdict_on(host_, system_file("libnsl.so.1")), DLGRAFT_ERROR_UNSUPPORTED);
  EXPECT_EQ(verdict_on(host_, needing("nsl")), DLGRAFT_ERROR_UNSUPPORTED);
}

TEST_P(WholeTable, IsUnderTheAllowList) {
  const TemporaryFolder folder;
  const std::string zlib = folder.write("libz.so.1", read_file(system_file("libz.so.1")));
  EXPECT_EQ(verdict_of(host_, "allow_list", zlib, {"--allow", "mem*"}), DLGRAFT_ERROR_IMPORT_DENIED);
}

TEST_P(WholeTable, LoadsADllOnlyWithThePeBackend) {
  EXPECT_EQ(verdict_of(host_, "dll", fixture_path("windows/plugin.dll")),
            GetParam() == "elf_static" ? DLGRAFT_ERROR_UNSUPPORTED : DLGRAFT_OK);
}

TEST(OtherLinkers, KeepTheTableFindable) {
  for (const std::string& host : {installed("static_by_lld"), installed("static_by_mold")}) {
    EXPECT_EQ(verdict_on(host, system_file("libsqlite3.so.0")), DLGRAFT_OK);
    EXPECT_EQ(verdict_on(host, fixture_path("hosts/libold_abi.so")), DLGRAFT_ERROR_UNRESOLVED_IMPORT);
  }
}

TEST(ArchiveHost, LoadsADllOnlyWithThePeBackend) {
  const std::string plugin = fixture_path("windows/plugin.dll");
  EXPECT_EQ(verdict_of(installed("archive"), "dll", plugin), DLGRAFT_OK);
  EXPECT_EQ(verdict_of(installed("elf_archive"), "dll", plugin), DLGRAFT_ERROR_UNSUPPORTED);
}

TEST(CutDownTable, ServesItsPluginAndNoMore) {
  const std::string host = installed("cut_down");
  EXPECT_EQ(verdict_on(host, fixture_path("hosts/libcxx_plugin.so")), DLGRAFT_OK);
  EXPECT_EQ(verdict_on(host, system_file("libsqlite3.so.0")), DLGRAFT_ERROR_UNRESOLVED_IMPORT);
  EXPECT_EQ(verdict_on(host, system_file("libssl.so.3")), DLGRAFT_ERROR_UNRESOLVED_IMPORT);
}

TEST(NoTable, ServesOnlyWhatNeedsNoCRuntime) {
  const std::string host = fixture_path("static_check/no_table");
  EXPECT_EQ(verdict_on(host, needing("nothing")), DLGRAFT_OK);
  EXPECT_EQ(verdict_on(host, needing("merged")), DLGRAFT_ERROR_UNSUPPORTED);
  EXPECT_EQ(verdict_on(host, system_file("libz.so.1")), DLGRAFT_ERROR_UNSUPPORTED);
  EXPECT_CONTAINS(report({"check", "libz.so.1", "--host", host}).out, "`pkg-config --libs dlgraft-static`");
}

}  // namespace
}  // namespace dlgraft::test
