// dlgraft puts a small library right below the one before it, where the host may have mapped something since.
#include <dlgraft/dlgraft.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <set>
#include <span>

#include "glibc/scenario.h"
#include "glibc/synthetic.h"

namespace dlgraft::test {
namespace {

using OwnedLibrary = std::unique_ptr<dlgraft_library, void (*)(dlgraft_library*)>;

class Packing : public testing::Test {
 protected:
  // A file of its own, and so a library of its own.
  std::string new_copy() { return folder.write("copy" + std::to_string(copy_count++), original); }

  static OwnedLibrary load(const std::string& path) {
    return {dlgraft_load_library(path.c_str(), nullptr, nullptr), dlgraft_free_library};
  }

  static char* base_of(const OwnedLibrary& library) { return static_cast<char*>(dlgraft_library_base(library.get())); }

  static bool take(char* start, size_t size) {
    void* const mapped = mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped != start) munmap(mapped, size);
    return mapped == start;
  }

  // The free range in which the next copy is going to be tried first, or an empty one.
  std::span<char> next_place() {
    for (int attempt = 0; attempt < 50; ++attempt) {
      load(new_copy()).reset();  // after an unload, the system places the next
      const OwnedLibrary& last = kept.emplace_back(load(new_copy()));
      const size_t size = dlgraft_library_size(last.get());
      if (take(base_of(last) - size, size) && munmap(base_of(last) - size, size) == 0)
        return {base_of(last) - size, size};
    }
    return {};
  }

  const TemporaryFolder folder;
  const std::string original = read_file(elf_fixture("link_options/libsmall_pages.so"));
  int copy_count = 0;
  std::vector<OwnedLibrary> kept;
};

TEST_F(Packing, LeavesAPageOfTheHostsAloneWhereverItLies) {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t size = dlgraft_library_size(load(new_copy()).get());
  ASSERT_GT(size, 0U);
  for (size_t offset = 0; offset < size; offset += page) {
    const std::string path = new_copy() + ".so";
    write_file(path, original);
    const std::span<char> place = next_place();
    if (place.empty()) GTEST_SKIP() << "this system leaves no room below a new mapping";
    char* const hosts = &place[offset];
    ASSERT_TRUE(take(hosts, page));
    std::fill_n(hosts, page, 'h');

    errno = EDOM;
    OwnedLibrary library = load(path);
    EXPECT_EQ(errno, EDOM);
    ASSERT_TRUE(library);
    EXPECT_STREQ(reinterpret_cast<const char* (*)()>(dlgraft_get_symbol(library.get(), "check", nullptr))(), "ok");
    library.reset();
    ASSERT_TRUE(is_writable(hosts)) << offset;
    EXPECT_EQ(std::string(hosts, page), std::string(page, 'h')) << offset;
    EXPECT_LACKS(read_file("/proc/self/maps"), path);
    munmap(hosts, page);
  }
}

TEST_F(Packing, CyclesOfLoadsAndFreesUseTheSameAddresses) {
  if (is_emulated()) GTEST_SKIP() << "qemu gives each new mapping a higher address";
  const std::string paths[] = {new_copy(), new_copy(), new_copy()};
  const std::string refused =
      SyntheticLibrary("librefused.so").needs(new_copy()).refers("slot", "absent").write(folder);
  std::set<char*> after_frees;
  std::set<char*> after_failures;
  // One is always loaded, so that there is a last library to go below.
  OwnedLibrary last = load(paths[0]);
  for (int cycle = 1; cycle < 200; ++cycle) {
    last = load(paths[cycle % 2]);
    ASSERT_TRUE(last);
    after_frees.insert(base_of(last));
  }
  for (int cycle = 0; cycle < 200; ++cycle) {
    for (int failure = 0; failure < cycle % 30; ++failure) ASSERT_FALSE(load(refused));
    after_failures.insert(base_of(load(paths[2])));
  }
  EXPECT_LT(after_frees.size(), 20U);
  EXPECT_LT(after_failures.size(), 20U);
}

}  // namespace
}  // namespace dlgraft::test
