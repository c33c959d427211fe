// Odd libraries under a cache of prepared images, and images whose checksum is right though their tables are not.
#include <dlgraft/cache.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "base/digest.h"
#include "faults/fields.h"
#include "faults/harness.h"
#include "glibc/synthetic.h"
#include "loader/prepared/format.h"

namespace dlgraft::test {
namespace {

namespace prepared = loader::prepared;

SyntheticLibrary relocating(uint64_t place) {
  return SyntheticLibrary("x").defines("data", "a word").relocates(place, absolute_relocation());
}

class Cache {
 public:
  Cache() { dlgraft_options_set_cache_dir(options_, (folder_ / "cache").c_str()); }

  struct Outcome {
    bool is_loaded = false;
    bool is_prepared = false;
    uint64_t first_word = 0;  // less the load address
  };

  // Writes the library, and loads it once.
  void add(const std::string& image) {
    library_ = folder_.write("x" + std::to_string(count_++), image);
    EXPECT_TRUE(load().is_loaded);
  }

  // The library that was added last.
  Outcome load() const {
    dlgraft_library* const library = dlgraft_load_library(library_.c_str(), options_, nullptr);
    if (library == nullptr) return {};
    const auto* base = static_cast<const char*>(dlgraft_library_base(library));
    uint64_t word = 0;
    std::memcpy(&word, base + SyntheticLibrary::data_start, sizeof word);
    const bool is_prepared = dlgraft_library_origin(library) == DLGRAFT_ORIGIN_PREPARED;
    dlgraft_free_library(library);
    return {true, is_prepared, word - reinterpret_cast<uintptr_t>(base)};
  }

  // Changes the first binding of the only image, which no load replaces from then on.
  void forge(const std::function<void(prepared::Binding&)>& change) {
    dlgraft_options_set_cache_limit(options_, 1);
    const std::string path = std::filesystem::directory_iterator(folder_ / "cache")->path();
    std::string image = read_file(path);
    auto& header = at<prepared::Header>(image, 0);
    change(at<prepared::Binding>(image, at<prepared::Member>(image, sizeof header).bindings.offset));
    const Bytes metadata(image.data(), header.metadata_size);
    header.metadata_checksum = Digest().add(metadata.from(offsetof(prepared::Header, pages_checksum))).value();
    const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    const timespec times[] = {{0, UTIME_OMIT}, {header.modified_seconds, 0}};
    EXPECT_EQ(write(file, image.data(), metadata.size()), static_cast<ssize_t>(metadata.size()));
    EXPECT_EQ(futimens(file, times), 0);
    close(file);
  }

 private:
  TemporaryFolder folder_;
  DllOptions options_;
  std::string library_;
  int count_ = 0;
};

// A prepared image holds relocated pages, and the next load would read the tables from those.
TEST(Caching, ALibraryThatRelocatesItsOwnTablesGetsNoPreparedImage) {
  in_child([] {
    Cache cache;
    cache.add(relocating(SyntheticLibrary::data_start).bytes());
    ASSERT_TRUE(cache.load().is_prepared);
    // The tables fill the file from there, but for the value of DT_NULL.
    for (uint64_t place = SyntheticLibrary::data_start + 8; place < relocating(0).bytes().size() - 8; place += 8) {
      cache.add(relocating(place).bytes());
      const Cache::Outcome second = cache.load();
      EXPECT_TRUE(second.is_loaded && !second.is_prepared) << place;
    }
  });
}

TEST(Caching, TheNullSymbolIsTheLoadAddressWhateverItsTableSays) {
  std::string without_table = relocating(SyntheticLibrary::data_start).bytes();
  dynamic_entry(without_table, DT_SYMTAB).d_tag = DT_DEBUG;
  std::string with_name = relocating(SyntheticLibrary::data_start).with_name(DT_SONAME, "dlopen").bytes();
  at<Elf64_Sym>(with_name, tag(with_name, DT_SYMTAB)).st_name = static_cast<uint32_t>(tag(with_name, DT_SONAME));
  for (const std::string& image : {without_table, with_name}) {
    in_child([&] {
      Cache cache;
      cache.add(image);
      const Cache::Outcome second = cache.load();
      EXPECT_TRUE(second.is_prepared);
      EXPECT_EQ(second.first_word, 0U);
    });
  }
}

std::string importing_from_libc() { return SyntheticLibrary("x").refers("slot", "getpid").bytes(); }

TEST(Caching, AnImageWithATypeThatIsNeverStoredGivesAPlainLoad) {
  in_child([] {
    Cache cache;
    cache.add(importing_from_libc());
    cache.forge([](prepared::Binding&) {});
    ASSERT_TRUE(cache.load().is_prepared);
    const auto types = own_machine() == EM_X86_64
                           ? std::vector<uint16_t>{R_X86_64_NONE, R_X86_64_COPY, R_X86_64_RELATIVE}
                           : std::vector<uint16_t>{R_AARCH64_NONE, R_AARCH64_COPY, R_AARCH64_RELATIVE};
    for (const uint16_t type : types) {
      cache.forge([&](prepared::Binding& binding) { binding.relocation_type = type; });
      const Cache::Outcome outcome = cache.load();
      EXPECT_TRUE(outcome.is_loaded && !outcome.is_prepared) << type;
    }
  });
}

// libc's names follow its symbols, and some of them read as an IFUNC.
TEST(Caching, AnImageThatBindsBeyondTheHostsSymbolsCallsNothingThere) {
  in_child([] {
    Cache cache;
    cache.add(importing_from_libc());
    for (uint32_t index = 3000; index < 3000 + scaled(1500); ++index) {
      cache.forge([&](prepared::Binding& binding) { binding.provider_symbol = index; });
      ASSERT_TRUE(cache.load().is_loaded) << index;
    }
  });
}

}  // namespace
}  // namespace dlgraft::test
