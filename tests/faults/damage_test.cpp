// Images that are cut short, damaged at random, beyond a limit, or made to loop.
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "faults/fields.h"
#include "faults/harness.h"
#include "faults/mutation.h"
#include "faults/verdicts.h"
#include "glibc/synthetic.h"

namespace dlgraft::test {
namespace {

// Loads images from memory and from a file, without running them, and uses those that load. It also holds each to
// compare_verdicts().
class Trial {
 public:
  Trial() {
    cap_memory_and_time(256, 20);
    dlgraft_options_set_run_code(options_, false);
    add_search_path(fixture_path("faults"));
    add_search_path(fixture_path("windows"));
  }
  Trial(const Trial&) = delete;
  ~Trial() { close(file_); }

  dlgraft_options* options() const { return options_; }
  void add_search_path(const std::string& folder) {
    dlgraft_options_add_search_path(options_, folders_.emplace_back(folder).c_str());
  }

  // The worse of the two outcomes.
  dlgraft_status operator()(std::string_view image) {
    // A block of the exact size, so that a sanitizer sees any read beyond it.
    const std::vector<char> copy(image.begin(), image.end());
    dlgraft_error* error = nullptr;
    const dlgraft_status from_memory = use(dlgraft_load_memory(copy.data(), copy.size(), "x", options_, &error), error);
    EXPECT_EQ(ftruncate(file_, 0), 0);
    EXPECT_EQ(pwrite(file_, image.data(), image.size(), 0), static_cast<ssize_t>(image.size()));
    const dlgraft_status from_file = use(dlgraft_load_fd(file_, 0, 0, "x", options_, &error), error);
    EXPECT_EQ(compare_verdicts("/proc/self/fd/" + std::to_string(file_), folders_).disagreement, "");
    return from_memory != DLGRAFT_OK ? from_memory : from_file;
  }

 private:
  static dlgraft_status use(dlgraft_library* library, dlgraft_error*& error) {
    EXPECT_NE(library == nullptr, error == nullptr);
    if (error != nullptr) return DllFailure(error).code;
    const auto look_up = [](const dlgraft_export* symbol, void* context) {
      auto* owner = static_cast<dlgraft_library*>(context);
      if (symbol->name != nullptr) dlgraft_get_versioned_symbol(owner, symbol->name, symbol->version, nullptr);
      return true;
    };
    dlgraft_list_exports(library, look_up, library);
    dlgraft_list_segments(
        library, [](const dlgraft_segment*, void*) { return true; }, nullptr);
    dlgraft_list_dependencies(
        library, [](dlgraft_library*, void*) { return true; }, nullptr);
    dlgraft_get_symbol(library, "no_such_symbol", &error);
    EXPECT_NE(error, nullptr);
    dlgraft_error_free(error);
    dlgraft_free_library(library);
    return DLGRAFT_OK;
  }

  DllOptions options_;
  std::vector<std::string> folders_;
  int file_ = memfd_create("image", MFD_CLOEXEC);
};

// ---- Random damage ----

void try_every_truncation(const std::string& path) {
  in_child([&] {
    const std::string image = read_file(path);
    Trial trial;
    bool has_loaded = false;
    for (size_t size = 0; size < image.size(); size += is_emulated() ? 211 : 1) {
      const dlgraft_status status = trial(std::string_view(image).substr(0, size));
      // What follows the last segment is not needed.
      has_loaded |= status == DLGRAFT_OK;
      ASSERT_EQ(status, has_loaded ? DLGRAFT_OK : DLGRAFT_ERROR_BAD_IMAGE) << size;
    }
    EXPECT_EQ(trial(image), DLGRAFT_OK);
  });
}

void try_mutations(const std::string& path) {
  in_child([&] {
    const std::string image = read_file(path);
    Trial trial;
    ASSERT_EQ(trial(image), DLGRAFT_OK);
    const size_t descriptors = Footprint::now().descriptors;
    const size_t count = scaled(3000);
    size_t loaded = 0;
    for (size_t seed = 0; seed < count; ++seed) {
      SCOPED_TRACE(seed);
      std::string damaged = image;
      mutate(damaged, 1 + seed % 8, seed);
      loaded += trial(damaged) == DLGRAFT_OK;
    }
    // Or the damage would be too light to matter, or too heavy to get past the headers.
    EXPECT_GT(loaded, count / 20);
    EXPECT_LT(loaded, count - count / 20);
    EXPECT_EQ(trial(image), DLGRAFT_OK);
    EXPECT_EQ(Footprint::now().descriptors, descriptors);
  });
}

TEST(Truncations, OfAnElfLibrary) { try_every_truncation(plugin_path()); }
TEST(Truncations, OfADll) { try_every_truncation(plugin_dll_path()); }
TEST(Mutations, OfAnElfLibraryWithImports) { try_mutations(plugin_path()); }
TEST(Mutations, OfAnElfLibraryWithVersions) { try_mutations(fixture_path("faults/libbase.so")); }
TEST(Mutations, OfAnElfLibraryWhoseCodeMustNotRun) { try_mutations(fixture_path("faults/libtrapping.so")); }
TEST(Mutations, OfADllWithImports) { try_mutations(plugin_dll_path()); }
TEST(Mutations, OfADllWithForwarders) { try_mutations(dll_path("forwarder")); }

// ---- Limits ----

void expect_outcome(dlgraft_status expected, const std::string& image) {
  in_child([&] { EXPECT_EQ(Trial()(image), expected); });
}

void expect_beyond_limit(const std::string& image) { expect_outcome(DLGRAFT_ERROR_LIMIT_EXCEEDED, image); }

std::string repeated(const std::string& text, size_t count) {
  std::string all;
  while (count-- != 0) all += text;
  return all;
}

TEST(Limits, OfElfSizes) {
  const auto changed = [](std::string image, uint32_t type, uint64_t Elf64_Phdr::*field, uint64_t value) {
    segment(image, type).*field = value;
    return image;
  };
  const std::string small = SyntheticLibrary("x").bytes();
  expect_beyond_limit(changed(small, PT_LOAD, &Elf64_Phdr::p_memsz, (uint64_t{64} << 30) + 1));
  expect_beyond_limit(changed(small, PT_LOAD, &Elf64_Phdr::p_align, uint64_t{2} << 30));
  expect_beyond_limit(changed(read_file(plugin_path()), PT_TLS, &Elf64_Phdr::p_memsz, (uint64_t{1} << 30) + 1));
  std::string image = small;
  at<Elf64_Ehdr>(image, 0).e_phnum = 1025;
  expect_beyond_limit(image);
}

TEST(Limits, OfElfSegmentsThatRepeatTheFile) {
  constexpr uint64_t size = 1 << 20;
  std::string image = SyntheticLibrary("x").bytes();
  image.resize(size);
  at<Elf64_Ehdr>(image, 0).e_phnum = 1024;
  for (uint64_t index = 0; index < 1024; ++index) {
    at<Elf64_Phdr>(image, sizeof(Elf64_Ehdr) + index * sizeof(Elf64_Phdr)) = {PT_LOAD, PF_R, 0,    index * size,
                                                                              0,       size, size, 1};
  }
  expect_beyond_limit(image);
}

TEST(Limits, OfElfDependenciesAndSearches) {
  const auto naming = [](int64_t kind, size_t count) {
    SyntheticLibrary library("x");
    while (count-- != 0) library.with_name(kind, "libabsent.so");
    return library.bytes();
  };
  expect_beyond_limit(naming(DT_NEEDED, 16385));
  expect_beyond_limit(naming(DT_AUXILIARY, 65));
  expect_outcome(DLGRAFT_OK, naming(DT_AUXILIARY, 64));
  expect_beyond_limit(SyntheticLibrary("x").needs(std::string(4097, 'a')).bytes());
  expect_beyond_limit(SyntheticLibrary("x").with_name(DT_RUNPATH, repeated("a:", 4096) + "a").bytes());
  expect_beyond_limit(SyntheticLibrary("x").with_name(DT_RPATH, std::string((1 << 20) + 1, 'a')).bytes());
}

TEST(Limits, OfDependencyDepth) {
  in_child([] {
    Trial trial;
    std::string link;
    const auto provide = [](const char* name, size_t* size, void* context) -> const void* {
      std::string& image = *static_cast<std::string*>(context);
      image = SyntheticLibrary(name).needs(std::to_string(std::stoi(name) + 1)).bytes();
      *size = image.size();
      return image.data();
    };
    dlgraft_options_set_provider(trial.options(), provide, &link);
    EXPECT_EQ(load_failure("0", trial.options()).code, DLGRAFT_ERROR_LIMIT_EXCEEDED);
  });
}

// A DLL whose one section is added at the end of basic.dll's headers, in place of its own.
class OneSectionDll {
 public:
  static constexpr uint32_t start = 0x10000;

  OneSectionDll() : image_(read_file(dll_path("basic")).substr(0, 1024)), optional_(word(0x3c) + 24) {
    at<uint16_t>(image_, optional_ - 18) = 1;
    word(optional_ + 16) = 0;  // the entry point
    std::memset(&word(optional_ + 112), 0, 16 * 8);
    image_.resize(start);
    word(optional_ + 60) = start;
  }

  // Gives their address.
  template <typename T>
  uint32_t add(const std::vector<T>& items) {
    const auto address = static_cast<uint32_t>(image_.size());
    image_.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T));
    image_.resize((image_.size() + 16) & ~size_t{7});
    return address;
  }
  uint32_t add(const std::string& text) { return add(std::vector(text.begin(), text.end())); }
  void set_directory(uint32_t index, uint32_t address) { word(optional_ + 112 + 8 * index) = address; }

  // Each copy of the section has the same bytes of the file.
  std::string bytes(uint16_t copies = 1, uint32_t spare_memory = 0) {
    image_.resize((image_.size() + 0x10000) & ~size_t{0xffff});
    const auto size = static_cast<uint32_t>(image_.size() - start);
    at<uint16_t>(image_, optional_ - 18) = copies;
    for (uint32_t copy = 0; copy < copies; ++copy) {
      const uint32_t header[10] = {0, 0, size, start + copy * size, size, start, 0, 0, 0, 0xc0000040};
      std::memcpy(&word(optional_ + 240 + copy * sizeof header), header, sizeof header);
    }
    word(optional_ + 56) = start + copies * size + spare_memory;
    return image_;
  }

 private:
  uint32_t& word(size_t offset) { return at<uint32_t>(image_, offset); }

  std::string image_;
  size_t optional_;
};

std::string dll_importing(size_t dlls, size_t imports_each, size_t name_length) {
  OneSectionDll dll;
  const uint32_t name = dll.add("kernel32.dll");
  const uint32_t table = dll.add(std::vector<uint64_t>(imports_each, dll.add(std::string(2 + name_length, 'a'))));
  dll.set_directory(1, dll.add(std::vector(dlls, std::array<uint32_t, 5>{table, 0, 0, name, table})));
  return dll.bytes();
}

TEST(Limits, OfDllImports) {
  expect_outcome(DLGRAFT_OK, dll_importing(1024, 2, 4096));
  expect_beyond_limit(dll_importing(1025, 1, 1));
  expect_beyond_limit(dll_importing(1024, 129, 1));
  expect_beyond_limit(dll_importing(1024, 128, 4096));
}

TEST(Limits, OfDllSizes) {
  expect_outcome(DLGRAFT_OK, OneSectionDll().bytes());
  expect_beyond_limit(OneSectionDll().bytes(1, 1U << 31));

  OneSectionDll repeating;
  repeating.add(std::string(1 << 20, 'a'));
  expect_beyond_limit(repeating.bytes(1024));

  OneSectionDll exporting;
  exporting.set_directory(0, exporting.add(std::vector<uint32_t>{0, 0, 0, 0, 0, 65537}));
  expect_beyond_limit(exporting.bytes());

  OneSectionDll with_tls;
  with_tls.set_directory(9, with_tls.add(std::vector<uint64_t>{0, 0, 0, 0, (1 << 28) + 1}));
  expect_beyond_limit(with_tls.bytes());
}

// ---- Empty ranges ----

// Their addresses pass every check, and UBSan objects if one is made a pointer.
TEST(EmptyRanges, OfInitialThreadLocalDataMayLieAnywhere) {
  for (const uint64_t address : {uint64_t{1} << 40, uint64_t{1} << 63, uint64_t{0} - 8}) {
    std::string image = read_file(fixture_path("faults/libbase.so"));
    segment(image, PT_TLS).p_vaddr = address;
    segment(image, PT_TLS).p_filesz = 0;
    const DllOptions options;
    dlgraft_options_set_run_code(options, false);
    dlgraft_library* library = dlgraft_load_memory(image.data(), image.size(), "x", options, nullptr);
    ASSERT_NE(library, nullptr);
    const auto* counter = static_cast<const int*>(dlgraft_get_symbol(library, "base_counter", nullptr));
    EXPECT_TRUE(counter != nullptr && *counter == 0);
    dlgraft_free_library(library);
  }
}

// ---- Loops ----

TEST(Loops, InAHashChainEnd) {
  std::string image = SyntheticLibrary("x").with_sysv_hash().defines("a", "").defines("b", "").bytes();
  at<uint32_t>(image, tag(image, DT_HASH) + 4 * 4) = 2;  // the chain's last link leads back to its first
  expect_outcome(DLGRAFT_OK, image);

  image = SyntheticLibrary("x").defines("a", "").bytes();
  std::memset(&image[tag(image, DT_GNU_HASH) + 16], 0xff, 8);  // the filter passes everything
  at<uint32_t>(image, tag(image, DT_GNU_HASH) + 28) &= ~1U;    // and the chain has no last entry
  expect_outcome(DLGRAFT_OK, image);
}

// Each of `need_count` entries leads to one list of `version_count` versions of the library's own name.
std::string needing_versions(uint32_t need_count, uint32_t version_count, uint32_t last_link, size_t times_needed) {
  SyntheticLibrary library("x");
  library.with_name(DT_SONAME, "self").with_tag(DT_VERNEED, 0);
  while (times_needed-- != 0) library.needs("self");
  std::string image = library.bytes();
  const auto name = static_cast<uint32_t>(tag(image, DT_SONAME));
  tag(image, DT_VERNEED) = image.size();
  const auto add = [&](const auto& entry) { image.append(reinterpret_cast<const char*>(&entry), sizeof entry); };
  for (uint32_t left = need_count; left != 0; --left) add(Elf64_Verneed{1, 0, name, 16 * left, left > 1 ? 16U : 0});
  for (uint32_t left = version_count; left != 0; --left) {
    add(Elf64_Vernaux{0, 0, static_cast<uint16_t>(left + 1), name, left > 1 ? 16 : last_link});
  }
  segment(image, PT_LOAD).p_filesz = segment(image, PT_LOAD).p_memsz = image.size();
  return image;
}

TEST(Loops, InVersionListsEnd) {
  expect_outcome(DLGRAFT_OK, needing_versions(1, 2, 0, 1));
  expect_outcome(DLGRAFT_ERROR_BAD_IMAGE, needing_versions(1, 2, -16U, 1));
  expect_outcome(DLGRAFT_ERROR_BAD_IMAGE, needing_versions(30000, 30000, 0, 1));
}

TEST(Loops, OfOneDependencyNamedOverAndOverEnd) { expect_outcome(DLGRAFT_OK, needing_versions(1, 1000, 0, 16384)); }

TEST(Loops, OfDependenciesEnd) {
  const TemporaryFolder folder;
  SyntheticLibrary("hen").needs("egg").with_name(DT_FILTER, "hen").write(folder);
  SyntheticLibrary("egg").needs("egg").with_name(DT_FILTER, "hen").write(folder);
  in_child([&] {
    Trial trial;
    trial.add_search_path(folder.path());
    EXPECT_EQ(trial(SyntheticLibrary("x").needs("hen").bytes()), DLGRAFT_OK);
  });
}

TEST(Loops, OfForwardersEnd) {
  in_child([] {
    const Trial trial;
    const LoadedDll dll(dll_path("forwarder"), trial.options());
    EXPECT_CONTAINS(failure_of([&] { dll.symbol("forwarded_in_a_circle"); }).what(), "circle");
  });
}

}  // namespace
}  // namespace dlgraft::test
