// Where images come from, and which of them are one library.
#include <dlgraft/dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <iostream>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <thread>

#include "hosts/host.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

std::string counter_bytes(int version) {
  return read_file(plugin_path("v" + std::to_string(version) + "/libcounter.so.1"));
}

// The line of /proc/self/maps that holds an address, without the range.
std::string mapping_of(const void* address, const std::string& maps = read_file("/proc/self/maps")) {
  const auto wanted = reinterpret_cast<uintptr_t>(address);
  for (const char* line = maps.c_str(); *line != '\0'; line = std::strchr(line, '\n') + 1) {
    char* rest = nullptr;
    const uintptr_t start = std::strtoull(line, &rest, 16);
    if (start <= wanted && wanted < std::strtoull(rest + 1, &rest, 16)) return {rest, std::strchr(rest, '\n')};
  }
  return "";
}

void* address_in(const Library& library, const char* name) { return library.symbol<void>(name).value().get(); }

// ---- Memory ----

TEST(Memory, EachLoadIsANewLibraryAndNeedsTheBytesNoLonger) {
  std::string bytes = counter_bytes(1);
  const Library first = load_bytes(bytes, "plugin");
  const Library second = load_bytes(bytes, "plugin");
  const Library other = load_bytes(bytes = counter_bytes(2), "plugin");
  std::fill(bytes.begin(), bytes.end(), '\xff');
  EXPECT_EQ(first.origin(), DLGRAFT_ORIGIN_MEMORY);
  EXPECT_EQ(call(first, "counter_next"), 1);
  EXPECT_EQ(call(first, "counter_next"), 2);
  EXPECT_EQ(call(second, "counter_next"), 1);
  EXPECT_EQ(call(second, "counter_version"), 1);
  EXPECT_EQ(call(other, "counter_version"), 2);
}

TEST(Memory, TheBytesMayLieAtAnyAlignment) {
  const std::string shifted = "x" + counter_bytes(1);
  EXPECT_EQ(call(Library::load_memory(shifted.data() + 1, shifted.size() - 1, nullptr).value(), "counter_next"), 1);
}

TEST(Memory, HasThreadLocalDataAndAnswersDladdr) {
  const Library counter = load_bytes(counter_bytes(1), "given name");
  *call<int*>(counter, "counter_per_thread") = 1;
  std::thread([&] { EXPECT_EQ(*call<int*>(counter, "counter_per_thread"), 7); }).join();
  EXPECT_EQ(*call<int*>(counter, "counter_per_thread"), 1);
  EXPECT_STREQ(call<const char*>(counter, "counter_path"), "given name");
  Dl_info info{};
  ASSERT_TRUE(dlgraft_dladdr(address_in(counter, "counter_next"), &info));
  EXPECT_STREQ(info.dli_sname, "counter_next");
}

TEST(Memory, ExceptionsLeaveIt) {
  const Library plugin = load_bytes(read_file(plugin_path("libcxx_plugin.so")), "cxx");
  EXPECT_EQ(call(plugin, "run"), 42);
  EXPECT_THROW(call<void>(plugin, "cxx_throw"), std::runtime_error);
}

TEST(Memory, CodeIsNeverWritable) {
  const Library counter = load_bytes(counter_bytes(1), "plugin");
  // An emulator shows its own view, in which guest code is data.
  EXPECT_CONTAINS(mapping_of(address_in(counter, "counter_next")), " r-");
  EXPECT_CONTAINS(mapping_of(address_in(counter, "counter_total")), " rw-");
}

TEST(Memory, LaterLoadsDependOnTheNewestBySonameOrGivenName) {
  const Options options = in_new_namespace();
  const Library older = load_bytes(counter_bytes(1), "counter", options);
  Library newer = load_bytes(counter_bytes(2), "counter", options);
  EXPECT_EQ(call(load("libuser.so", options), "user_version"), 2);
  EXPECT_TRUE(Library::load("counter", options).value() == newer);
  newer = {};
  const Library user = load("libuser.so", options);
  EXPECT_EQ(call(user, "user_version"), 1);
  void* opened = call<void*>(user, "user_open", "counter");
  EXPECT_EQ(call<void*>(user, "user_find", opened, "counter_next"), address_in(older, "counter_next"));
}

TEST(Memory, BadBytesAreRefusedByName) {
  const std::string bytes = counter_bytes(1);
  const auto cut = Library::load_memory(bytes.data(), 1000, "half");
  ASSERT_EQ(cut.code(), DLGRAFT_ERROR_BAD_IMAGE);
  EXPECT_CONTAINS(cut.error().message(), "half: it is truncated");
  EXPECT_EQ(Library::load_memory(nullptr, 0, "empty").code(), DLGRAFT_ERROR_BAD_IMAGE);
  EXPECT_EQ(Library::load_memory(nullptr, 1, "null").code(), DLGRAFT_ERROR_INVALID_ARGUMENT);
}

// Hands out each image from one buffer, as a host that unpacks an archive would.
struct Archive {
  static const void* provide(const char* name, size_t* size, void* context) {
    Archive& archive = *static_cast<Archive*>(context);
    archive.asked += std::string(name) + " ";
    if (!archive.members.contains(name)) return nullptr;
    *size = (archive.buffer = archive.members[name]).size();
    return archive.buffer.data();
  }

  std::map<std::string, std::string> members;
  std::string buffer = {};
  std::string asked = {};
};

TEST(Provider, SuppliesAWholeGroupAndNestedLoads) {
  Archive archive{{{"libuser.so", read_file(plugin_path("libuser.so"))},
                   {"libcounter.so.1", counter_bytes(2)},
                   {"late", counter_bytes(1)}}};
  Options options = in_new_namespace();
  options.set_provider(Archive::provide, &archive).add_search_path(plugin_path("v1")).set_open_files(false);
  const Library user = Library::load("libuser.so", options).value();
  EXPECT_EQ(call(user, "user_version"), 2);
  EXPECT_NE(call<void*>(user, "user_open", "late"), nullptr);
  EXPECT_NE(call<void*>(user, "user_open", "late"), nullptr);
  EXPECT_EQ(archive.asked, "libuser.so libcounter.so.1 late ");
}

TEST(Provider, LeavesTheRestToTheSearchUnlessFilesAreOff) {
  Archive archive;
  Options options = in_new_namespace();
  options.set_provider(Archive::provide, &archive).add_search_path(plugin_path("v1"));
  const std::string user = read_file(plugin_path("libuser.so"));
  EXPECT_EQ(call(load_bytes(user, "user", options), "user_version"), 1);
  options.set_open_files(false);
  EXPECT_EQ(Library::load_memory(user.data(), user.size(), "user", options).code(), DLGRAFT_ERROR_MISSING_DEPENDENCY);
  EXPECT_EQ(Library::load(plugin_path("v1/libcounter.so.1"), options).code(), DLGRAFT_ERROR_FILE_NOT_FOUND);
}

// ---- Descriptors ----

class Descriptor : public testing::Test {
 protected:
  ~Descriptor() override { close(fd_); }
  void pack(const std::string& contents) { fd_ = open(folder_.write("pack", contents).c_str(), O_RDONLY); }

  TemporaryFolder folder_;
  int fd_ = -1;
  const size_t page_ = static_cast<size_t>(getpagesize());
};

TEST_F(Descriptor, IsMappedWhereAlignedAndCopiedElsewhere) {
  const std::string one = counter_bytes(1);
  const size_t odd = (page_ + one.size()) | 1;
  pack((std::string(page_, '.') + one + ".").substr(0, odd) + counter_bytes(2));
  lseek(fd_, 5, SEEK_SET);
  const Library aligned = Library::load_fd(fd_, page_, one.size(), "aligned").value();
  const Library unaligned = Library::load_fd(fd_, odd, 0, "unaligned").value();
  EXPECT_EQ(lseek(fd_, 0, SEEK_CUR), 5);
  ASSERT_EQ(close(std::exchange(fd_, -1)), 0);
  EXPECT_EQ(call(aligned, "counter_version"), 1);
  EXPECT_EQ(call(unaligned, "counter_version"), 2);
  EXPECT_CONTAINS(mapping_of(address_in(aligned, "counter_next")), "/pack");
  EXPECT_LACKS(mapping_of(address_in(unaligned, "counter_next")), "/pack");
}

TEST_F(Descriptor, AFileIsOneLibraryHoweverItIsSpelled) {
  pack(counter_bytes(1));
  ASSERT_EQ(symlink("pack", (folder_ / "link").c_str()), 0);
  Library by_descriptor = Library::load_fd(fd_, 0, 0, "label").value();
  Library by_link = Library::load(folder_ / "./link").value();
  EXPECT_TRUE(by_link == by_descriptor);
  EXPECT_EQ(call(by_descriptor, "counter_next"), 1);
  by_descriptor = {};
  EXPECT_EQ(call(by_link, "counter_next"), 2);
  by_link = {};
  EXPECT_EQ(call(Library::load(folder_ / "pack").value(), "counter_next"), 1);
}

TEST_F(Descriptor, AFileThatReplacesAnotherIsANewLibrary) {
  const Library before = Library::load(folder_.write("plugin.so", counter_bytes(1))).value();
  ASSERT_EQ(rename(folder_.write("new", counter_bytes(2)).c_str(), (folder_ / "plugin.so").c_str()), 0);
  EXPECT_EQ(call(Library::load(folder_ / "plugin.so").value(), "counter_version"), 2);
  EXPECT_EQ(call(before, "counter_version"), 1);
}

TEST_F(Descriptor, RangesOutsideTheFileAreRefused) {
  const std::string bytes = counter_bytes(1);
  pack(bytes);
  EXPECT_EQ(Library::load_fd(fd_, 0, 1000, "short").code(), DLGRAFT_ERROR_BAD_IMAGE);
  EXPECT_EQ(Library::load_fd(fd_, 0, bytes.size() + 1, "long").code(), DLGRAFT_ERROR_BAD_IMAGE);
  EXPECT_EQ(Library::load_fd(fd_, UINT64_MAX, 2, "wraps").code(), DLGRAFT_ERROR_BAD_IMAGE);
  EXPECT_EQ(Library::load_fd(-1, 0, 0, "negative").code(), DLGRAFT_ERROR_INVALID_ARGUMENT);
  EXPECT_FALSE(Library::load_fd(100'000, 0, 0, "closed"));
}

// ---- Namespaces ----

TEST(Namespaces, AThousandInstancesHaveTheirOwnStateAndShareTheirCode) {
  std::vector<Library> instances(1000);
  for (Library& instance : instances) instance = load("v1/libcounter.so.1", in_new_namespace());
  const std::string maps = read_file("/proc/self/maps");
  std::set<std::string> code_mappings;
  for (size_t index = 0; index < instances.size(); ++index) {
    *instances[index].symbol<int>("counter_total").value() = static_cast<int>(index);
    *call<int*>(instances[index], "counter_per_thread") += static_cast<int>(index);
    if (index % 50 == 0) code_mappings.insert(mapping_of(address_in(instances[index], "counter_next"), maps));
  }
  for (size_t index = 0; index < instances.size(); ++index) ASSERT_EQ(call(instances[index], "run"), 2 * index + 8);
  // The same pages of one file, which were never writable.
  ASSERT_EQ(code_mappings.size(), 1);
  EXPECT_CONTAINS(*code_mappings.begin(), " r-");
  EXPECT_CONTAINS(*code_mappings.begin(), "v1/libcounter.so.1");
}

TEST(Namespaces, TwoVersionsOfOneSonameLiveSideBySide) {
  const Library old_user = load("libuser.so", in_new_namespace().add_search_path(plugin_path("v1")));
  const Library new_user = load("libuser.so", in_new_namespace().add_search_path(plugin_path("v2")));
  EXPECT_EQ(call(old_user, "run"), 101);
  EXPECT_EQ(call(new_user, "run"), 201);
  EXPECT_EQ(call(old_user, "run"), 102);
}

TEST(Namespaces, APluginCanHaveANewerLibstdcxxThanTheHost) {
  // The real library and the plugin, with one symbol version renamed to one of the future.
  const auto from_the_future = [](std::string bytes) {
    return bytes.replace(bytes.find("GLIBCXX_3.4.21"), 14, "GLIBCXX_3.4.99");
  };
  const TemporaryFolder folder;
  folder.write("libstdc++.so.6", from_the_future(read_file(Library::load("libstdc++.so.6").value().path())));
  const std::string path = folder.write("plugin.so", from_the_future(read_file(plugin_path("libcxx_plugin.so"))));
  EXPECT_EQ(Library::load(path, Options().add_search_path(folder.path())).code(), DLGRAFT_ERROR_VERSION_NOT_FOUND);
  {
    const Library plugin = Library::load(path, in_new_namespace().add_search_path(folder.path())).value();
    EXPECT_EQ(call(plugin, "run"), 42);
    EXPECT_NE(call<std::ostream*>(plugin, "cxx_cout"), &std::cout);
  }
  EXPECT_FALSE(is_mapped(folder.path()));
}

TEST(Namespaces, ShareOneCoutStdoutAndMalloc) {
  const Options options = in_new_namespace();
  const Library counter = load("v1/libcounter.so.1", options);
  EXPECT_EQ(call<FILE**>(counter, "counter_stdout"), &stdout);
  EXPECT_EQ(call<void*>(counter, "counter_malloc"), reinterpret_cast<void*>(&malloc));
  const Library plugin = load("libcxx_plugin.so", options);
  EXPECT_EQ(call<std::ostream*>(plugin, "cxx_cout"), &std::cout);
  const std::ostringstream output;
  std::streambuf* const before = std::cout.rdbuf(output.rdbuf());
  call<void>(plugin, "cxx_report");
  std::cout.rdbuf(before);
  EXPECT_EQ(output.str(), "sum 1092, destroyed 9, from the plugin 2.5\n");
}

TEST(Namespaces, SeeNeitherTheHostsSymbolsNorItsLibraries) {
  const auto client = Library::load(plugin_path("libclient.so"), in_new_namespace());
  ASSERT_EQ(client.code(), DLGRAFT_ERROR_UNRESOLVED_IMPORT);
  EXPECT_CONTAINS(client.error().message(), "host_note");

  void* const hosts_own = dlopen(plugin_path("v2/libcounter.so.1").c_str(), RTLD_NOW);
  EXPECT_EQ(load("v2/libcounter.so.1").origin(), DLGRAFT_ORIGIN_HOST);
  EXPECT_EQ(call(load("libuser.so"), "user_version"), 2);
  EXPECT_EQ(load("v2/libcounter.so.1", in_new_namespace()).origin(), DLGRAFT_ORIGIN_FILE);
  const Library user = load("libuser.so", in_new_namespace().add_search_path(plugin_path("v1")));
  EXPECT_EQ(call(user, "user_version"), 1);
  EXPECT_EQ(call<void*>(user, "user_find", RTLD_DEFAULT, "host_note"), nullptr);
  EXPECT_EQ(call<void*>(user, "user_find", call<void*>(user, "user_open", nullptr), "host_note"), nullptr);
  dlclose(hosts_own);
  EXPECT_FALSE(is_mapped("v2/libcounter"));
}

TEST(Namespaces, LastAsLongAsAnyHandleOrOptions) {
  std::optional<Options> options = in_new_namespace();
  options->add_search_path(plugin_path("v1")).define_symbol("host_note", host_note);
  take_notes();
  Library user = load("libuser.so", *options);
  // The plugin never closes this one.
  ASSERT_NE(call<void*>(user, "user_open", plugin_path("libclient.so").c_str()), nullptr);
  user = {};
  EXPECT_EQ(take_notes(), "start ");
  user = load("libuser.so", *options);
  options.reset();
  EXPECT_EQ(take_notes(), "");
  user = {};
  EXPECT_EQ(take_notes(), "stop ");
}

TEST(Namespaces, LeaveNothingBehind) {
  const TemporaryFolder folder;
  folder.write("libstdc++.so.6", read_file(Library::load("libstdc++.so.6").value().path()));
  const std::string counter = counter_bytes(1);
  const auto come_and_go = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      Options options = in_new_namespace();
      options.add_search_path(folder.path()).set_debuggable(true);
      const Library dependency = load_bytes(counter, "counter", options);
      const Library user = load("libuser.so", options);
      call<void*>(user, "user_open", plugin_path("libcxx_plugin.so").c_str());
      ASSERT_EQ(call(load("libcxx_plugin.so", options), "run") + call(dependency, "run"), 50);
    }
  };
  const auto count_mappings = [] { return std::ranges::count(read_file("/proc/self/maps"), '\n'); };
  const auto free_descriptor = [] {
    const int fd = dup(STDERR_FILENO);
    return close(fd), fd;
  };
  // malloc counts the blocks in its per-thread cache as used, so each batch runs in a thread that then ends.
  std::thread(come_and_go, 2).join();
  const auto mappings = count_mappings();
  const int descriptor = free_descriptor();
  const size_t heap = heap_bytes_in_use();
  constexpr int rounds = 12;
  std::thread(come_and_go, rounds).join();
  // An emulator does not reuse addresses, so there the map from addresses to images may need a few more nodes.
  EXPECT_LT(heap_bytes_in_use(), heap + size_t{32} * rounds + (is_emulated() ? 4096 : 0));
  EXPECT_EQ(free_descriptor(), descriptor);
  EXPECT_LT(count_mappings(), mappings + rounds);
  EXPECT_FALSE(is_mapped(folder.path()));
  EXPECT_FALSE(is_mapped("fixtures/hosts"));
}

}  // namespace
}  // namespace dlgraft::test
