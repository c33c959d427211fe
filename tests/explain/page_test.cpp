// The page, in headless Chromium. Each scenario of page_scenarios.js uses it as a person would.
#include "explain/support.h"

namespace dlgraft::test {
namespace {

using Strings = std::vector<std::string>;

std::string page_for(Strings arguments) {
  const TemporaryFolder folder;
  arguments.insert(arguments.end(), {"--html", folder.write("page.html", std::string(1 << 20, 'x'))});
  EXPECT_EQ(explain(arguments), "");
  return read_file(folder / "page.html");
}

// `report` is the JSON with which the scenario compares the page.
void expect_scenario(const std::string& scenario, std::string page, const std::string& report = "null") {
  page.insert(page.find("<head>") + 6, "<script>var errors = []; onerror = (text) => errors.push(text);</script>");
  page.insert(page.rfind("</body>"), "<script>" + read_file(source_path("tests/explain/page_scenarios.js")) +
                                         "perform(" + scenario + ", " + report + ");</script>");
  const TemporaryFolder folder;
  const Finished finished = run({"sh", source_path("tests/explain/chromium.sh"), "--window-size=1400,1000",
                                 "--dump-dom", "file://" + folder.write("page.html", page)},
                                {.timeout_seconds = 300});
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_CONTAINS(finished.out.substr(0, 4000), "<body>passed</body>");
}

TEST(Page, IsOneFile) {
  const std::string page = page_for({explained("x86_64", "plugin.so")});
  EXPECT_TRUE(page.ends_with("</html>\n"));
  EXPECT_CONTAINS(page, "default-src 'none'");
  for (const char* outside : {" src=", "href=\"http", "url(", "@import", "{{"}) EXPECT_LACKS(page, outside);
}

TEST(Page, ShowsOneBuild) {
  const std::string plugin = explained("x86_64", "plugin.so");
  expect_scenario("oneBuild", page_for({plugin}), explain({plugin, "--json"}));
}

TEST(Page, SetsTwoBuildsSideBySide) {
  expect_scenario("twoBuilds", page_for({explained("x86_64", "plugin.so"), explained("aarch64", "plugin.so")}));
}

TEST(Page, ShowsADllBelowItsImageBase) {
  const TemporaryFolder folder;
  const std::string alone = folder.write("plugin.dll", read_file(explained("aarch64", "plugin.dll")));
  expect_scenario("lonelyDll", page_for({alone, "--base", "0x10000"}), explain({alone, "--base", "0x10000", "--json"}));
}

TEST(Page, KeepsNamesAsText) {
  const TemporaryFolder folder;
  expect_scenario("oddNames", page_for({folder.write("<b>x.so", read_file(explained("x86_64", "odd-names.so")))}));
}

TEST(Page, HoldsFewElementsForLibLlvm) {
  const std::string llvm = system_library("libLLVM*.so.*");
  if (!llvm.starts_with("libLLVM-14.")) GTEST_SKIP() << "later ones have too few relocations";
  expect_scenario("hugeLibrary", page_for({llvm}), explain({llvm, "--section", ".got.plt", "--json"}));
}

TEST(Page, GivesOneSysrootToTheCrossBuild) {
  if (run({"uname", "-m"}).out != "x86_64\n") GTEST_SKIP() << "only an x86-64 host has a cross toolchain";
  const std::string root = "/usr/aarch64-linux-gnu";
  const Strings one = {"/usr/lib/x86_64-linux-gnu/libgomp.so.1", root + "/lib/libgomp.so.1", "--sysroot", root};
  const Strings each = {"libgomp.so.1", "libgomp.so.1", "--sysroot", "/", "--sysroot", root};
  for (const std::string& page : {page_for(one), page_for(each)}) {
    EXPECT_NE(page.find("x86_64-linux-gnu/libc.so.6"), std::string::npos);
    EXPECT_NE(page.find(root + "/lib/libc.so.6"), std::string::npos);
    EXPECT_EQ(page.find("\"missing\":true"), std::string::npos);
  }
}

}  // namespace
}  // namespace dlgraft::test
