// The page, in one headless Chromium for the whole suite. Each scenario in scenarios/ uses it as a person would.
#include <memory>

#include "explain/browser.h"
#include "explain/support.h"

namespace dlgraft::test {
namespace {

constexpr int laptop = 1280;
constexpr int phone = 375;

std::string page_for(Strings arguments) {
  const TemporaryFolder folder;
  arguments.insert(arguments.end(), {"--html", folder.write("page.html", std::string(1 << 20, 'x'))});
  EXPECT_EQ(explain(arguments), "");
  return read_file(folder / "page.html");
}

class Page : public testing::Test {
 protected:
  static void TearDownTestSuite() { running_.reset(); }

  static Browser& browser() {
    if (!running_) {
      std::string script;
      for (const std::string part : {"harness", "builds", "search", "navigation", "objects"})
        script += read_file(source_path("tests/explain/scenarios/" + part + ".js"));
      running_ = std::make_unique<Browser>("(() => {" + script + "})()");
    }
    return *running_;
  }

  void open(const Strings& arguments, int width = laptop, const std::string& fragment = "") {
    // A new name each time, as a URL that differs only in its fragment would load nothing.
    const std::string path = folder_.write(std::to_string(++pages_) + ".html", page_for(arguments));
    browser().open("file://" + path + fragment, width, width == phone ? 667 : 720);
  }

  // `argument` is JSON.
  static void play(const std::string& scenario, const std::string& argument = "") {
    EXPECT_EQ(browser().evaluate("scenarios.perform('" + scenario + "', " + argument + ")").get<std::string>(), "")
        << scenario;
  }

  static void press(const Strings& keys) {
    for (const std::string& key : keys) browser().press(key);
  }

  TemporaryFolder folder_;

 private:
  static inline std::unique_ptr<Browser> running_;
  int pages_ = 0;
};

Strings both_builds(const std::string& name) { return {explained("x86_64", name), explained("aarch64", name)}; }

const Strings both_gomps = {"/usr/lib/x86_64-linux-gnu/libgomp.so.1", cross_root + "/lib/libgomp.so.1"};

TEST_F(Page, IsOneFile) {
  const std::string page = page_for({plugin});
  EXPECT_TRUE(page.ends_with("</html>\n"));
  EXPECT_CONTAINS(page, "default-src 'none'");
  for (const char* outside : {" src=", "href=\"http", "url(", "@import", "{{"}) EXPECT_LACKS(page, outside);
}

TEST_F(Page, ShowsOneBuild) {
  open({plugin});
  play("oneBuild", explain({plugin, "--json"}));
}

TEST_F(Page, FindsAllThatItShows) {
  open({plugin});
  play("searchesItsOwnText");
  play("namesThreadLocals");
  play("saysWhatAFilterHides");
  open({"libz.so.1"});
  play("searchesReadelfsText", json(run({"readelf", "--relocs", report({"libz.so.1"})["path"]}).out).dump());
}

TEST_F(Page, PrefersAnExactName) {
  open({"libsqlite3.so.0"});
  play("exactNames");
}

TEST_F(Page, SetsTwoBuildsSideBySide) {
  open(both_builds("plugin.so"));
  play("twoBuilds");
}

TEST_F(Page, PairsTheRowsOfLibgomp) {
  if (!has_cross_libraries()) GTEST_SKIP() << "only an x86-64 host has a cross toolchain";
  open(both_gomps);
  play("pairsThreadLocals");
  play("followsOneSymbol");
  play("tellsOfTheLibcBeside");
}

TEST_F(Page, NeedsNoPointer) {
  open({plugin});
  press({"/", "c", "l", "a", "m", "p", "ArrowDown"});
  play("afterSlash");
  play("focusOn", "'#types tr'");
  press({"Enter", "ArrowDown"});
  play("afterEnterOnAType");
  play("focusOn", "'#layout .section:last-child', -1");
  press({"Tab", "ArrowRight"});
  play("onThePageMap");
  press({"Enter"});
  play("afterEnterOnAPage");
}

TEST_F(Page, KeepsItsChoiceInTheUrl) {
  open(both_builds("plugin.so"));
  const json chosen = browser().evaluate("scenarios.chooseOnTheRight()");
  browser().reload();
  play("showsTheChoice", chosen.dump());
  open(both_builds("plugin.so"), phone, chosen["fragment"]);
  play("showsTheChoice", chosen.dump());
  play("scrollsToTheChoice");
  open({plugin}, laptop, "#row=99999&page=junk&type=%3Cb%3E");
  play("survivesABadLink");
}

TEST_F(Page, FitsALaptopAndAPhone) {
  const Strings pair = has_cross_libraries() ? both_gomps : both_builds("plugin.so");
  for (const int width : {laptop, phone}) {
    for (const Strings& arguments : {Strings{"libsqlite3.so.0"}, pair}) {
      open(arguments, width);
      play("fitsTheWindow");
    }
  }
}

TEST_F(Page, ShowsADllBelowItsImageBase) {
  const std::string alone = folder_.write("plugin.dll", read_file(explained("aarch64", "plugin.dll")));
  open({alone, "--base", "0x10000"});
  play("lonelyDll", explain({alone, "--base", "0x10000", "--json"}));
}

TEST_F(Page, ShowsAProgram) {
  const std::string program = explained("aarch64", "player-fixed");
  open({program});
  play("program", explain({program, "--json"}));
}

TEST_F(Page, ShowsObjectsSideBySide) {
  const Strings libraries = {"--need",   "libmixer.so",           "--search", explained("x86_64", ""),
                             "--search", explained("aarch64", "")};
  const auto with_libraries = [&](Strings arguments) {
    arguments.insert(arguments.end(), libraries.begin(), libraries.end());
    return arguments;
  };
  open(with_libraries(both_builds("plugin.o")));
  for (const size_t index : {0U, 1U}) {
    play("objectWorkings",
         std::to_string(index) + ", " + report(with_libraries({explained(machines[index], "plugin.o")})).dump());
  }
  play("twoObjects");
  play("fitsTheWindow");
}

// GCC moves unlikely code into a function of this name on x86-64, and not on aarch64.
TEST_F(Page, PairsCodeThatOneBuildHasSplitOff) {
  const std::string split = folder_ / "scale.o";
  const Finished renamed =
      run({"llvm-objcopy", "--redefine-sym=scale=scale.cold", explained("x86_64", "scale.o"), split});
  ASSERT_EQ(renamed.status, 0) << renamed;
  open({split, explained("aarch64", "scale.o")});
  play("splitFunction");
}

TEST_F(Page, ShowsALargeArchiveOnAPhone) {
  const std::string archive = words_by_line(run({"gcc", "-print-file-name=libsqlite3.a"}).out).at(0).at(0);
  open({archive}, phone);
  play("largeArchive", explain({archive, "--symbol", "malloc", "--json"}));
}

TEST_F(Page, KeepsNamesAsText) {
  open({folder_.write("<b>x.so", read_file(explained("x86_64", "odd-names.so")))});
  play("oddNames");
}

TEST_F(Page, HoldsFewElementsForLibLlvm) {
  const std::string llvm = system_library("libLLVM*.so.*");
  if (!llvm.starts_with("libLLVM-14.")) GTEST_SKIP() << "later ones have too few relocations";
  open({llvm});
  play("hugeLibrary", explain({llvm, "--section", ".got.plt", "--json"}));
}

TEST_F(Page, GivesOneSysrootToTheCrossBuild) {
  if (!has_cross_libraries()) GTEST_SKIP() << "only an x86-64 host has a cross toolchain";
  const Strings one = {both_gomps[0], both_gomps[1], "--sysroot", cross_root};
  const Strings each = {"libgomp.so.1", "libgomp.so.1", "--sysroot", "/", "--sysroot", cross_root};
  for (const std::string& page : {page_for(one), page_for(each)}) {
    EXPECT_NE(page.find("x86_64-linux-gnu/libc.so.6"), std::string::npos);
    EXPECT_NE(page.find(cross_root + "/lib/libc.so.6"), std::string::npos);
    EXPECT_EQ(page.find("\"missing\":true"), std::string::npos);
  }
}

}  // namespace
}  // namespace dlgraft::test
