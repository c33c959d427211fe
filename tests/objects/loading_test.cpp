// The ways to load an object or an archive, and the options that apply.
#include <dlgraft/dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include "objects/host.h"

namespace dlgraft::test {
namespace {

Options needing(const std::string& library) { return std::move(Options().need_library(library)); }

TEST(Sources, OneFileIsOneLibraryUntilItIsFreed) {
  {
    const Library library = load("counter.o");
    EXPECT_EQ(library.format(), DLGRAFT_FORMAT_ELF);
    EXPECT_EQ(library.origin(), DLGRAFT_ORIGIN_FILE);
    EXPECT_EQ(library.path(), object_path("counter.o"));
    EXPECT_EQ(call(library, "counter_next"), 1);
    EXPECT_EQ(load("counter.o"), library);
    EXPECT_EQ(call(library, "counter_next"), 2);
  }
  EXPECT_EQ(call(load("counter.o"), "counter_next"), 1);
}

TEST(Sources, ByNameInASearchFolder) {
  EXPECT_EQ(call(Library::load("counter.o", Options().add_search_path(object_path(""))).value(), "counter_next"), 1);
}

TEST(Sources, MemoryAtAnOddAddressThatGoesAfterTheLoad) {
  std::string bytes = " " + read_file(object_path("gcc_pie_O2/c.a"));
  const Library library = Library::load_memory(&bytes[1], bytes.size() - 1, "c.a").value();
  bytes.assign(bytes.size(), '\xff');
  EXPECT_EQ(library.origin(), DLGRAFT_ORIGIN_MEMORY);
  EXPECT_EQ(check(library, "check_calls"), "ok");
}

TEST(Sources, APartOfADescriptor) {
  const TemporaryFolder folder;
  const std::string archive = read_file(object_path("gcc_pic_O0/c.a"));
  const int descriptor = open(folder.write("all", "front" + archive + "back").c_str(), O_RDONLY | O_CLOEXEC);
  const auto library = Library::load_fd(descriptor, 5, archive.size(), "c.a");
  close(descriptor);
  EXPECT_EQ(check(library.value(), "check_calls"), "ok");
}

TEST(Sources, ArchivesOfEachDialect) {
  for (const std::string format : {"gnu", "bsd", "darwin"}) {
    const TemporaryFolder folder;
    const std::string path = make_archive(
        folder, {{"a client with a long name and spaces.o", "client.o"}, {"c.o", "counter.o"}}, {"--format=" + format});
    EXPECT_EQ(call(Library::load(path).value(), "client_next", "10"), 11) << format;
  }
}

TEST(Sources, MembersOfOneName) {
  const TemporaryFolder folder;
  const std::string path = make_archive(folder, {{"one/same.o", "client.o"}, {"other/same.o", "counter.o"}});
  EXPECT_EQ(call(Library::load(path).value(), "client_next", "10"), 11);
}

TEST(Policy, EachNamespaceHasItsOwnCopy) {
  const Library one = load("counter.o", Options().set_namespace(Namespace()));
  const Library other = load("counter.o", Options().set_namespace(Namespace()));
  EXPECT_EQ(call(one, "counter_add", 0, 5), 5);
  EXPECT_EQ(call(other, "counter_next"), 1);
}

TEST(Policy, DefinedSymbolsServeImports) {
  EXPECT_TRUE(is_refused(Library::load(object_path("client.o")), DLGRAFT_ERROR_UNRESOLVED_IMPORT, {"counter_next"}));
  const auto forty = +[] { return 40; };
  EXPECT_EQ(call(load("client.o", Options().define_symbol("counter_next", forty)), "client_next", "2"), 42);
}

TEST(Policy, AnAllowListCoversTheImports) {
  const auto options = [](const char* allowed) {
    return std::move(needing(fixture_path("objects/libneeded.so")).restrict_imports().allow_import(allowed));
  };
  EXPECT_TRUE(
      is_refused(Library::load(object_path("client.o"), options("mem*")), DLGRAFT_ERROR_IMPORT_DENIED, {"strtol"}));
  EXPECT_EQ(call(load("client.o", options("strto*")), "client_next", "2"), 3);
}

TEST(Policy, AnObjectThatImportsNothingPassesAnEmptyAllowList) {
  EXPECT_EQ(call(load("counter.o", Options().restrict_imports()), "counter_next"), 1);
}

TEST(Policy, NoCodeRunsIfNoneIsTo) {
  take_notes();
  EXPECT_TRUE(load("gcc_pic_O0/c.a", Options().set_run_code(false)).find<char>("check_data"));
  EXPECT_EQ(take_notes(), "");
}

TEST(Policy, APromotedObjectServesTheNext) {
  const Library counter = load("counter.o");
  ASSERT_EQ(counter.promote(), DLGRAFT_OK);
  EXPECT_EQ(call(load("client.o"), "client_next", "10"), 11);
  EXPECT_EQ(call(counter, "counter_next"), 2);
}

TEST(Policy, ACacheFolderChangesNothing) {
  const TemporaryFolder folder;
  for (int round = 0; round < 2; ++round)
    EXPECT_EQ(check(load("gcc_pie_O2/c.a", Options().set_cache_dir(folder.path())), "check_calls"), "ok");
}

TEST(Needs, ALibraryIsSoughtLoadedAndFreedWithTheObject) {
  {
    const Library client = load("client.o", needing("libneeded.so").add_search_path(fixture_path("objects")));
    EXPECT_EQ(call(client, "client_next", "10"), 11);
    EXPECT_STREQ(client.dependencies().value().at(0).name(), "libneeded.so");
  }
  EXPECT_TRUE(libraries().value().empty());
}

TEST(Needs, OneThatIsMissingIsNamed) {
  EXPECT_TRUE(is_refused(Library::load(object_path("counter.o"), needing("libabsent.so")),
                         DLGRAFT_ERROR_MISSING_DEPENDENCY, {"libabsent.so"}));
}

TEST(Needs, TakeAName) {
  EXPECT_EQ(dlgraft_options_need_library(Options().get(), nullptr), DLGRAFT_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(dlgraft_options_need_library(nullptr, "libm.so.6"), DLGRAFT_ERROR_INVALID_ARGUMENT);
}

TEST(Dlopen, RefusesObjectsAndArchivesAsTheSystemDoes) {
  const Library opener = Library::load(fixture_path("objects/libopener.so")).value();
  for (const std::string& path : {object_path("counter.o"), object_path("gcc_pic_O0/c.a")}) {
    EXPECT_EQ(dlopen(path.c_str(), RTLD_NOW), nullptr);
    EXPECT_EQ(dlgraft_dlopen(path.c_str(), RTLD_NOW), nullptr);
    const char* const from_the_host = dlgraft_dlerror();
    ASSERT_NE(from_the_host, nullptr);
    EXPECT_CONTAINS(from_the_host, path);
    EXPECT_NE(call<const char*>(opener, "refusal_of", path.c_str()), nullptr);
  }
}

TEST(Dlopen, ADependencyIsNeverAnObject) {
  const TemporaryFolder folder;
  const std::string user = folder.write("libuser.so", read_file(fixture_path("objects/libuser.so")));
  folder.write("libneeded.so", read_file(object_path("counter.o")));
  const auto refused = Library::load(user);
  ASSERT_FALSE(refused);
  EXPECT_CONTAINS(refused.error().message(), "libneeded.so");
  write_file(folder / "libneeded.so", read_file(fixture_path("objects/libneeded.so")));
  EXPECT_EQ(call(Library::load(user).value(), "client_next", "1"), 2);
}

TEST(Dlopen, DladdrNamesAFunctionOfAnObject) {
  const Library library = load("counter.o");
  Dl_info info{};
  ASSERT_NE(dlgraft_dladdr(library.symbol<char>("counter_next").value().get() + 1, &info), 0);
  EXPECT_STREQ(info.dli_sname, "counter_next");
  EXPECT_EQ(info.dli_fname, object_path("counter.o"));
}

}  // namespace
}  // namespace dlgraft::test
