// Paths into archives, wherever a path is taken.
#include <dlfcn.h>
#include <dlgraft/plugins.h>

#include <filesystem>

#include "archives/archives.h"

namespace dlgraft::test {
namespace {

Words paths_in_folder(const std::string& folder, const Options& options) {
  Words paths;
  const auto note = [](const char* path, dlgraft_library* library, const dlgraft_error*, void* list) {
    static_cast<Words*>(list)->push_back((library != nullptr ? "" : "not ") + std::string(path));
    return true;
  };
  EXPECT_EQ(dlgraft_load_folder(folder.c_str(), options.get(), note, &paths, nullptr), DLGRAFT_OK);
  return paths;
}

TEST_F(Archives, AFileThatHasTheNameWins) {
  const std::string path = pack({"a.so=" + counter, "b.so=" + counter}) + "!/";
  folder_.write("app.zip!/a.so", read_file(other_counter));
  EXPECT_EQ(call(open(path + "a.so"), "counter_version"), 2);
  EXPECT_EQ(call(open(path + "b.so"), "counter_version"), 1);
}

TEST_F(Archives, TheMarkMayAlsoEndAFoldersName) {
  std::filesystem::create_directory(folder_ / "wow!");
  EXPECT_EQ(call(open(pack({"yes!/a.so=" + counter}, "wow!/app.zip") + "!/yes!/a.so"), "run"), 8);
  // A real folder of such a name gains no rule of an archive's.
  folder_.write("wow!/libcounter.so.1", read_file(counter));
  EXPECT_EQ(failure(folder_.write("wow!/libuser.so", read_file(user))).code(), DLGRAFT_ERROR_MISSING_DEPENDENCY);
  // Nor does a file beside it stop a search.
  folder_.write("wow", "no archive");
  options_.add_search_path(folder_ / "wow!/absent").add_search_path(folder_ / "wow!");
  EXPECT_EQ(call(open(folder_ / "wow!/libuser.so"), "run"), 101);
}

TEST_F(Archives, AnEntryIsOneLibraryHoweverItIsSpelled) {
  for (const std::string method : {"stored", "deflated"}) {
    const std::string zip = pack({"--method=" + method, "lib/a.so=" + counter, "lib/b.so=" + counter}, method);
    std::filesystem::create_symlink(zip, zip + ".link");
    const Library first = open(zip + "!/lib/a.so");
    EXPECT_EQ(open(zip + ".link!/./lib/../lib//a.so").get(), first.get());
    EXPECT_NE(open(zip + "!/lib/b.so").get(), first.get());
  }
}

TEST_F(Archives, ServeAsSearchPaths) {
  const std::string zip =
      pack({"--method=deflated", "lib/libcounter.so.1=" + other_counter, "basic.dll=" + dll("basic")});
  options_.add_search_path(zip + "!/absent").add_search_path(zip + "!/lib").add_search_path(zip + "!/");
  EXPECT_EQ(call(open(user), "run"), 201);
  EXPECT_EQ(call_dll(open("BASIC.dll"), "add", 1, 2), 3);
  EXPECT_CONTAINS(failure("libabsent.so").message(), "search path: " + zip + "!/absent, " + zip + "!/lib");
}

TEST_F(Archives, ADamagedOneOnTheSearchPathIsReported) {
  options_.add_search_path(folder_.write("cut.zip", read_file(pack({"a=" + counter})).substr(0, 999)) + "!/");
  EXPECT_CONTAINS(failure(user).message(), "cut.zip!/libcounter.so.1: the archive is damaged");
  EXPECT_CONTAINS(failure(folder_.write("importer.dll", read_file(dll("importer")))).message(),
                  "the archive is damaged");
}

TEST_F(Archives, OriginLeadsThroughThem) {
  const std::string wheel = fixture_path("archives/libwheel.so");
  const std::string zip = pack({"--method=deflated", "pkg/core/a.so=" + wheel, "libs/libcounter.so.1=" + counter});
  EXPECT_EQ(call(open(zip + "!/pkg/core/a.so"), "run"), 101);
}

TEST_F(Archives, ADependencyBesideItComesAfterTheOptionsAlone) {
  const std::string zip = pack({"pkg/core/a.so=" + fixture_path("archives/libwheel.so"),
                                "pkg/core/libcounter.so.1=" + other_counter, "libs/libcounter.so.1=" + counter});
  EXPECT_EQ(call(open(zip + "!/pkg/core/a.so"), "run"), 201);
  options_.add_search_path(plugin_path("v1"));
  EXPECT_EQ(call(open(zip + "!/pkg/core/a.so"), "run"), 101);
}

TEST_F(Archives, APluginOpensWhatLiesInThem) {
  const std::string zip = pack({"--method=deflated", "libuser.so=" + user, "libcounter.so.1=" + counter,
                                "two.so=" + other_counter, "more/two.so=" + other_counter});
  const Library opener = open(zip + "!/libuser.so");
  for (const std::string& name : Words{"two.so", "$ORIGIN/more/two.so", zip + "!/two.so"}) {
    EXPECT_EQ(version_in(opener, opened_by(opener, name)), 2) << name;
  }
  EXPECT_EQ(opened_by(opener, "/absent/two.so"), nullptr);
  EXPECT_EQ(call<const char*>(opener, "counter_path"), zip + "!/libcounter.so.1");
}

// This is format 1 of a bundle, which every later release must load.
TEST_F(Archives, ABundleStandsInForPathsThatLeadNowhere) {
  const std::string zip =
      pack({"--comment=dlgraft bundle 1", "--align=65536", "a.so=" + fixture_path("archives/libneeds_path.so"),
            "libby_path.so=" + fixture_path("archives/libby_path.so"), "two.so=" + other_counter, "2.so->two.so"});
  const Library opener = open(zip + "!/a.so");
  EXPECT_EQ(call(opener, "run"), 301);
  EXPECT_EQ(version_in(opener, opened_by(opener, "/absent/2.so")), 2);
  EXPECT_EQ(version_in(opener, opened_by(opener, folder_.write("two.so", read_file(counter)))), 1);
  EXPECT_EQ(opened_by(opener, "/absent/three.so"), nullptr);
  EXPECT_EQ(failure("/absent/two.so").code(), DLGRAFT_ERROR_FILE_NOT_FOUND);
}

TEST_F(Archives, FoldersLoad) {
  const std::string zip = pack({"--method=deflated", "p/b.so=" + counter, "p/a.dll=" + dll("basic"), "p/c.so->b.so",
                                "p/d.so=" + source_path("Makefile"), "p/below/e.so=" + counter, "p.so=" + counter});
  EXPECT_EQ(paths_in_folder(zip + "!/p", options_),
            (Words{zip + "!/p/a.dll", zip + "!/p/b.so", "not " + zip + "!/p/d.so"}));
  EXPECT_EQ(paths_in_folder(zip + "!/", options_), Words{zip + "!/p.so"});
}

TEST_F(Archives, DllsFindEachOtherInAnyCase) {
  for (const std::string way : {"--method=deflated", "--method=stored", "--align=65536"}) {
    const std::string zip = pack({way, "bin/importer.dll=" + dll("importer"), "bin/Basic.dll=" + dll("basic"),
                                  "bin/forwarder.dll=" + dll("forwarder"), "bin/opener.dll=" + dll("opener")},
                                 way.substr(2));
    EXPECT_EQ(call_dll(open(zip + "!/bin/importer.dll"), "by_name"), 42);
    const Library opener = open(zip + "!/bin/opener.dll");
    const std::string basic = zip + "!/bin/Basic.dll";
    EXPECT_FALSE(call_dll(opener, "is_loaded", basic.c_str()));
    EXPECT_EQ(call_dll(opener, "add_through_neighbour", "BASIC.DLL"), 42);
    EXPECT_TRUE(call_dll(opener, "is_loaded", basic.c_str()));
    EXPECT_EQ(call_dll(opener, "add_through_path", "Z:\\absent\\basic.dll"), -1);
    options_ = in_new_namespace();
  }
}

TEST_F(Archives, ABundleStandsInForADllsPathsToo) {
  const std::string zip =
      pack({"--comment=dlgraft bundle 1", "opener.dll=" + dll("opener"), "basic.dll=" + dll("basic")});
  const Library opener = open(zip + "!/opener.dll");
  const char* const on_another_drive = R"(C:\Program Files\App\basic.dll)";
  EXPECT_FALSE(call_dll(opener, "is_loaded", on_another_drive));
  EXPECT_EQ(call_dll(opener, "add_through_neighbour", "modules\\Basic.dll"), 42);
  EXPECT_EQ(call_dll(opener, "add_through_path", on_another_drive), 42);
  EXPECT_TRUE(call_dll(opener, "is_loaded", on_another_drive));
}

TEST_F(Archives, ADllMaySpellFoldersInAnyCase) {
  const std::string zip = pack({"opener.dll=" + dll("opener"), "Bin/Plugins/Basic.dll=" + dll("basic")});
  const std::string folder = "Z:" + zip + "!\\bin\\PLUGINS";
  const std::string path = folder + "\\basic.DLL";
  EXPECT_EQ(call_dll(open(zip + "!/opener.dll"), "add_through_folder", folder.c_str(), "basic.dll"), 42);
  options_ = in_new_namespace();
  const Library opener = open(zip + "!/opener.dll");
  EXPECT_FALSE(call_dll(opener, "is_loaded", path.c_str()));
  EXPECT_EQ(call_dll(opener, "add_through_path", path.c_str()), 42);
  EXPECT_TRUE(call_dll(opener, "is_loaded", path.c_str()));
}

TEST_F(Archives, AMappedEntryCanBePrepared) {
  const std::string zip = pack({"--align=65536", "libuser.so=" + user, "libcounter.so.1=" + counter});
  options_.set_cache_dir(folder_ / "cache");
  EXPECT_EQ(open(zip + "!/libuser.so").origin(), DLGRAFT_ORIGIN_FILE);
  EXPECT_EQ(open(zip + "!/libuser.so").origin(), DLGRAFT_ORIGIN_PREPARED);
  const auto is_usable = [](const dlgraft_prepared_image* image, void* count) {
    return (*static_cast<int*>(count) += image->state == DLGRAFT_PREPARED_USABLE) != 0;
  };
  int usable = 0;
  dlgraft_cache_list((folder_ / "cache").c_str(), true, is_usable, &usable, nullptr);
  EXPECT_EQ(usable, 1);

  pack({"--align=65536", "libuser.so=" + user, "libcounter.so.1=" + other_counter});
  EXPECT_EQ(call(open(zip + "!/libuser.so"), "run"), 201);
}

TEST_F(Archives, OneInMemoryNeedsNoFile) {
  for (const std::string way : {"--method=stored", "--align=65536"}) {
    const std::string bytes = read_file(pack({way, "libuser.so=" + user, "libcounter.so.1=" + counter,
                                              "more/two.so=" + other_counter, "more/basic.dll=" + dll("basic")}));
    options_ = in_new_namespace();
    options_.set_open_files(false).add_archive("inside.zip", bytes.data(), bytes.size());
    const Library library = open("inside.zip!/libuser.so");
    EXPECT_EQ(call(library, "run"), 101);
    EXPECT_EQ(library.origin(), DLGRAFT_ORIGIN_MEMORY);
    EXPECT_EQ(library.path(), std::string("/inside.zip!/libuser.so"));
    EXPECT_EQ(open("/inside.zip!/libuser.so").get(), library.get());
    EXPECT_EQ(version_in(library, opened_by(library, "$ORIGIN/more/two.so")), 2);
    EXPECT_EQ(paths_in_folder("inside.zip!/more", options_),
              (Words{"inside.zip!/more/basic.dll", "inside.zip!/more/two.so"}));
    EXPECT_CONTAINS(failure(folder_ / "app.zip!/libuser.so").message(), "the options allow no file to be opened");
    EXPECT_CONTAINS(failure("inside.zip!/absent.so").message(), "no such entry");
  }
}

TEST_F(Archives, OfferingAPathAgainReplacesTheArchive) {
  const std::string first = read_file(pack({"a.so=" + counter}));
  const std::string second = read_file(pack({"--method=deflated", "a.so=" + other_counter}));
  options_.add_archive("/app", first.data(), first.size());
  const Library old = open("/app!/a.so");
  options_.add_archive("app", second.data(), second.size());
  EXPECT_EQ(call(open("/app!/a.so"), "counter_version"), 2);
  EXPECT_EQ(dlgraft_options_add_archive(options_.get(), "app", nullptr, 1), DLGRAFT_ERROR_INVALID_ARGUMENT);
}

// In a new process, since zlib is loaded once.
TEST_F(Archives, ZlibIsLoadedOnFirstNeedAndStaysOutOfSight) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  if (is_emulated()) GTEST_SKIP() << "an emulated program cannot start itself again";
  const auto scenario = [&] {
    const std::string stored = read_file(pack({"a.so=" + counter}));
    const std::string zip = pack({"--method=deflated", "a.so=" + counter, "libz.so.1=" + other_counter});
    const std::string deflated = read_file(zip);
    Options confined = in_new_namespace();
    confined.set_open_files(false).add_archive("stored", stored.data(), stored.size());
    confined.add_archive("deflated", deflated.data(), deflated.size());
    EXPECT_TRUE(Library::load("stored!/a.so", confined));
    EXPECT_CONTAINS(Library::load("deflated!/a.so", confined).error().message(), "it is deflated, which takes zlib");
    EXPECT_FALSE(is_mapped("/libz.so"));

    setenv("LD_LIBRARY_PATH", (zip + "!/").c_str(), 1);
    EXPECT_EQ(call(Library::load("libz.so.1").value(), "counter_version"), 2);
    EXPECT_TRUE(is_mapped("/libz.so"));
    EXPECT_TRUE(Library::load("deflated!/a.so", confined));
    std::filesystem::remove_all(folder_.path());
    std::_Exit(HasFailure());
  };
  EXPECT_EXIT(scenario(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace dlgraft::test
