// Libraries that the host has itself, and paths that its provider answers for.
#include <dlfcn.h>

#include <map>

#include "archives/archives.h"

// The program exports these, as one that has libcounter built in would.
extern "C" int counter_version() { return 7; }
extern "C" int counter_next() { return 70; }

namespace dlgraft::test {
namespace {

using Providing = Archives;

int nine() { return 9; }
DLGRAFT_WINAPI int subtract(int a, int b) { return a - b; }

TEST_F(Providing, ALibrarysSymbolsComeFromTheHost) {
  EXPECT_EQ(failure(user).code(), DLGRAFT_ERROR_MISSING_DEPENDENCY);
  EXPECT_EQ(call(load("libuser.so", Options().provide_library("libcounter.so.1")), "run"), 770);
  options_.provide_library("libcounter.so.1").add_search_path(plugin_path("v1"));
  EXPECT_EQ(call(open(user), "run"), 770);
  options_.define_symbol("counter_version", nine);
  EXPECT_EQ(call(open(user), "run"), 970);
}

TEST_F(Providing, ItNeedsNoFileSystem) {
  options_.provide_library("libcounter.so.1").set_open_files(false);
  EXPECT_EQ(call(load_bytes(read_file(user), "user", options_), "run"), 770);
}

TEST_F(Providing, TheAllowListStillHolds) {
  options_.provide_library("libcounter.so.1").allow_import("dl*").allow_import("counter_next");
  const Error error = failure(user);
  EXPECT_EQ(error.code(), DLGRAFT_ERROR_IMPORT_DENIED);
  EXPECT_CONTAINS(error.message(), "counter_version");
}

TEST_F(Providing, ANamespacesOwnLibrariesComeBeforeTheHost) {
  options_.provide_library("libcounter.so.1");
  const Library own = open(fixture_path("archives/libby_path.so"));
  ASSERT_EQ(dlgraft_promote_library(own.get()), DLGRAFT_OK);
  EXPECT_EQ(call(open(user), "run"), 301);
}

TEST_F(Providing, OnlyAGroupThatNeedsOneSeesTheHost) {
  options_.provide_library("libcounter.so.1");
  EXPECT_EQ(failure(fixture_path("archives/libunlinked.so")).code(), DLGRAFT_ERROR_UNRESOLVED_IMPORT);
}

TEST_F(Providing, ALibraryThatTheHostOpenedIsShared) {
  void* const hosts = dlopen(other_counter.c_str(), RTLD_NOW | RTLD_LOCAL);
  ASSERT_NE(hosts, nullptr);
  options_.provide_library("libcounter.so.1");
  EXPECT_EQ(call<const char*>(open(user), "counter_path"), other_counter);
  dlclose(hosts);
}

TEST_F(Providing, APluginCanOpenItByName) {
  options_.provide_library("libcounter.so.1").define_symbol("counter_version", nine);
  const Library opener = open(user);
  EXPECT_EQ(version_in(opener, opened_by(opener, "libcounter.so.1")), 9);
}

TEST_F(Providing, ItIsAPartOfThePolicy) {
  const Namespace space;
  const Library first = load("libuser.so", Options().set_namespace(space).provide_library("libcounter.so.1"));
  options_.set_namespace(space).add_search_path(plugin_path("v1"));
  EXPECT_EQ(failure(user).code(), DLGRAFT_ERROR_POLICY_CONFLICT);
}

TEST_F(Providing, APreparedImageKnowsWhatWasProvided) {
  options_.set_cache_dir(folder_ / "cache").add_search_path(plugin_path("v1"));
  for (int round = 0; round < 2; ++round) EXPECT_EQ(call(open(user), "run"), 101);
  options_.provide_library("libcounter.so.1");
  for (int round = 0; round < 2; ++round) EXPECT_EQ(call(open(user), "run"), 770);
  EXPECT_EQ(open(user).origin(), DLGRAFT_ORIGIN_PREPARED);
}

TEST_F(Providing, ADllNeedsOnlyTheImportsThatAreCalled) {
  const std::string importer = folder_.write("importer.dll", read_file(dll("importer")));
  options_.define_symbol("add", subtract);
  EXPECT_EQ(failure(importer).code(), DLGRAFT_ERROR_MISSING_DEPENDENCY);
  options_.provide_library("basic.dll").provide_library("Forwarder.dll");
  EXPECT_EQ(call_dll(open(importer), "by_name"), -2);
  EXPECT_EQ(call_dll(open(dll("delayed")), "delayed_add", 5, 3), 2);
  options_.refuse_missing_imports();
  EXPECT_CONTAINS(failure(importer).message(), "counter of BASIC.DLL");
}

TEST_F(Providing, ADllCanOpenItByName) {
  options_.provide_library("basic.dll").provide_library("user32.dll").define_symbol("basic.dll!add", subtract);
  const Library opener = open(dll("opener"));
  EXPECT_TRUE(call_dll(opener, "is_loaded", "BASIC"));
  EXPECT_TRUE(call_dll(opener, "is_loaded", "user32.dll"));
  EXPECT_EQ(call_dll(opener, "add_through_path", "Basic.dll"), -2);
}

TEST_F(Providing, AForwarderLeadsToTheHost) {
  options_.provide_library("basic.dll").define_symbol("zebra", subtract);
  EXPECT_EQ(call_dll(open(dll("forwarder")), "forwarded_zebra", 9, 1), 8);
}

class Provider : public Archives {
 protected:
  Provider() {
    options_.add_search_path(plugin_path("v1"));
    options_.set_provider(
        [](const char* name, size_t* size, void* context) -> const void* {
          auto& self = *static_cast<Provider*>(context);
          if (std::strchr(name, '/') != nullptr) self.asked_paths_.emplace_back(name);
          const auto image = self.images_.find(name);
          if (image == self.images_.end()) return nullptr;
          *size = image->second.size();
          return image->second.data();
        },
        this);
  }

  std::map<std::string, std::string> images_;
  Words asked_paths_;
};

TEST_F(Provider, IsAskedOnceAboutAPathThatLeadsNowhere) {
  const std::string beside = plugin_path("absent/two.so");
  for (const std::string& name : Words{"/embedded/two.so", "./two.so", beside})
    images_[name] = read_file(other_counter);
  const Library opener = open(user);
  for (const char* name : {"/embedded/two.so", "./two.so", "$ORIGIN/absent/two.so"}) {
    void* const handle = opened_by(opener, name);
    EXPECT_EQ(version_in(opener, handle), 2);
    EXPECT_EQ(opened_by(opener, name), handle);
  }
  EXPECT_EQ(asked_paths_, (Words{"/embedded/two.so", "./two.so", beside}));
}

TEST_F(Provider, IsNotAskedAboutAFileThatExists) {
  const std::string damaged = folder_.write("damaged.so", "not a library");
  images_[counter] = images_[damaged] = read_file(other_counter);
  EXPECT_EQ(call(open(counter), "counter_version"), 1);
  EXPECT_EQ(failure(damaged).code(), DLGRAFT_ERROR_BAD_IMAGE);
  EXPECT_EQ(asked_paths_, Words{});
  options_.set_open_files(false);
  EXPECT_EQ(call(open(counter), "counter_version"), 2);
}

TEST_F(Provider, ThatHasNothingLeavesTheErrorAsItWas) {
  EXPECT_EQ(failure("/embedded/absent.so").message(), Library::load("/embedded/absent.so").error().message());
  EXPECT_EQ(asked_paths_, Words{"/embedded/absent.so"});
}

TEST_F(Provider, AnswersForANeededPathAndADllsPath) {
  images_[fixture_path("archives/below/libby_path.so")] = read_file(other_counter);
  EXPECT_EQ(call(open(fixture_path("archives/libneeds_path.so")), "run"), 201);

  images_["/embedded/sums.dll"] = read_file(dll("basic"));
  asked_paths_.clear();
  const Library opener = open(dll("opener"));
  for (int round = 0; round < 2; ++round) EXPECT_EQ(call_dll(opener, "add_through_path", "Z:\\embedded\\sums.dll"), 42);
  EXPECT_TRUE(call_dll(opener, "is_loaded", "Z:\\embedded\\sums.dll"));
  EXPECT_EQ(call_dll(opener, "add_through_path", "C:\\App\\sums.dll"), -1);
  EXPECT_EQ(asked_paths_, (Words{"/embedded/sums.dll", "/C:/App/sums.dll"}));
}

}  // namespace
}  // namespace dlgraft::test
