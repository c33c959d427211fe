// The parts of src/elf and src/link that a load cannot reach, or reaches only with what this machine happens to have.
#include <random>
#include <sstream>

#include "elf/hash.h"
#include "link/ld_cache.h"
#include "link/search.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

TEST(ElfHash, KnownValues) {
  EXPECT_EQ(elf::gnu_hash(""), 0x1505U);
  EXPECT_EQ(elf::gnu_hash("printf"), 0x156b2bb8U);
  EXPECT_EQ(elf::sysv_hash("printf"), 0x077905a6U);
  // As every x86-64 program stores it.
  EXPECT_EQ(elf::sysv_hash("GLIBC_2.2.5"), 0x09691a75U);
}

TEST(ElfHash, EightLettersAtATimeAgreeWithOne) {
  std::mt19937 random(1);
  for (size_t size = 0; size < 70; ++size) {
    std::string name(size, '\xff');
    for (int round = 0; round < 50; ++round) {
      ASSERT_EQ(elf::gnu_hash(name), elf::gnu_hash_bytewise(name)) << size;
      for (char& letter : name) letter = static_cast<char>(random());
    }
  }
}

TEST(ElfHash, FindingTheEndAndTheHashAtOnceAgreesWithFindingEach) {
  std::mt19937 random(2);
  // The bytes that a search for zeros by subtraction could mistake.
  const auto letter = [&] {
    return random() % 2 != 0 ? "\x01\x7f\x80\x81\xff"[random() % 5] : char(1 + random() % 255);
  };
  for (size_t size = 0; size < 70; ++size) {
    for (size_t after = 0; after < 20; ++after) {
      // Of its exact size, so that a sanitizer sees a read past the end.
      std::vector<char> table(size + 1 + after);
      std::ranges::generate(table, letter);
      EXPECT_FALSE(elf::hash_terminated({table.data(), table.size()}));
      table[size] = '\0';
      if (after > 10) table[size + 1 + random() % 7] = '\0';
      const auto found = elf::hash_terminated({table.data(), table.size()});
      ASSERT_EQ(found.has_value(), size / 8 < table.size() / 8) << size << " " << after;
      if (!found) continue;
      ASSERT_EQ(found->text, table.data());
      ASSERT_EQ(found->hash, elf::gnu_hash_bytewise(table.data())) << size;
    }
  }
}

struct CacheEntry {
  std::string name;
  std::string path;
  const arch::Architecture* architecture;
};

// The plain 64-bit entries of this machine's cache, as ldconfig reads them. The first of each name comes first.
std::vector<CacheEntry> system_cache_entries() {
  std::istringstream lines(run({"/sbin/ldconfig", "-p"}).out);
  std::vector<CacheEntry> entries;
  for (std::string line; std::getline(lines, line);) {
    std::string name, kind, arrow, path;
    std::istringstream(line) >> name >> kind >> arrow >> path;
    if (kind == "(libc6,x86-64)") entries.push_back({name, path, &arch::x86_64});
    if (kind == "(libc6,AArch64)") entries.push_back({name, path, &arch::aarch64});
  }
  return entries;
}

link::LdCache cache_of(const std::string& file) { return link::LdCache(Bytes(file.data(), file.size())); }

TEST(LdCache, FindsWhatLdconfigLists) {
  const std::string file = read_file("/etc/ld.so.cache");
  const auto entries = system_cache_entries();
  ASSERT_GT(entries.size(), 10U);
  for (const CacheEntry& entry : entries) {
    const auto first = std::ranges::find_if(entries, [&](const CacheEntry& other) {
      return other.name == entry.name && other.architecture == entry.architecture;
    });
    EXPECT_EQ(cache_of(file).find(entry.name, *entry.architecture, {}), first->path);
    EXPECT_EQ(cache_of(file).find(entry.name + "x", *entry.architecture, {}), "");
  }
}

TEST(LdCache, BothFormatsAndHwcapsFolders) {
  const auto entries = system_cache_entries();
  const auto library = std::ranges::find(entries, "libgcc_s.so.1", &CacheEntry::name);
  ASSERT_NE(library, entries.end());
  const TemporaryFolder root;
  root.write("etc/ld.so.conf", "/opt\n");
  for (const std::string folder : {"", "glibc-hwcaps/good/", "glibc-hwcaps/best/"}) {
    root.write("opt/" + folder + library->name, read_file(library->path));
  }
  const arch::Architecture& other = library->architecture == &arch::x86_64 ? arch::aarch64 : arch::x86_64;
  const std::string_view levels[] = {"unheard-of", "best", "good"};
  for (const std::string format : {"new", "compat"}) {
    SCOPED_TRACE(format);
    ASSERT_EQ(run({"/sbin/ldconfig", "-X", "-r", root.path(), "-c", format}).status, 0);
    const std::string file = read_file(root / "etc/ld.so.cache");
    const auto find = [&](std::span<const std::string_view> hwcaps) {
      return cache_of(file).find(library->name, *library->architecture, hwcaps);
    };
    EXPECT_EQ(find({}), "/opt/libgcc_s.so.1");
    EXPECT_EQ(find(levels), "/opt/glibc-hwcaps/best/libgcc_s.so.1");
    EXPECT_EQ(find(std::span(levels).last(1)), "/opt/glibc-hwcaps/good/libgcc_s.so.1");
    EXPECT_EQ(cache_of(file).find(library->name, other, levels), "");
    for (size_t size = 0; size < file.size(); ++size) {
      const std::string cut = file.substr(0, size);
      const std::string_view path = cache_of(cut).find(library->name, *library->architecture, levels);
      EXPECT_TRUE(path.empty() || path.ends_with(library->name)) << size;
    }
  }
}

// ldconfig's order, as a key. A number comes after any letter, and letters compare as this machine's `char` does.
std::vector<std::pair<bool, long>> sort_key(const std::string& name) {
  std::vector<std::pair<bool, long>> key;
  for (size_t at = 0, length = 1; at < name.size(); at += std::exchange(length, 1)) {
    const bool is_number = name[at] >= '0' && name[at] <= '9';
    key.emplace_back(is_number, is_number ? std::stol(name.substr(at), &length) : long{name[at]});
  }
  return key;
}

// Each name is its own path.
std::string cache_with(const std::vector<std::string>& names) {
  std::vector<uint32_t> words{static_cast<uint32_t>(names.size()), 0, 0, 0, 0, 0, 0};
  std::string strings;
  for (const std::string& name : names) {
    const auto offset = static_cast<uint32_t>(48 + 24 * names.size() + strings.size());
    words.insert(words.end(), {static_cast<uint32_t>(arch::x86_64.ld_cache_flags), offset, offset, 0, 0, 0});
    strings += name + '\0';
  }
  return "glibc-ld.so.cache1.1" + std::string(Bytes(words.data(), 4 * words.size()).as_text()) + strings;
}

TEST(LdCache, FindsNamesThatDifferInDigitsLengthAndHighBytes) {
  std::mt19937 random(3);
  const auto random_name = [&] {
    std::string name(1 + random() % 5, ' ');
    for (char& letter : name) letter = ".a129z\x80\xff"[random() % 8];
    return name;
  };
  for (int round = 0; round < 20; ++round) {
    std::vector<std::string> names(200);
    std::ranges::generate(names, random_name);
    std::ranges::sort(names, std::greater(), sort_key);
    const std::string file = cache_with(names);
    for (const std::string& listed : names) {
      for (const std::string& name : {listed, random_name()}) {
        ASSERT_EQ(cache_of(file).find(name, arch::x86_64, {}), std::ranges::count(names, name) != 0 ? name : "");
      }
    }
  }
}

std::string folders_of(link::SearchSettings settings, const link::Requester& requester) {
  link::Files files;
  settings.files = &files;
  std::string folders;
  link::Search(settings).for_each_folder(&requester, [&](std::string_view folder, link::SearchRule rule) {
    if (rule != link::SearchRule::cache) append(folders, folder, " ");
    return rule == link::SearchRule::cache;
  });
  return folders;
}

TEST(Search, SetUidProgramFollowsNeitherItsOriginNorRelativeFolders) {
  link::Requester program;
  program.origin = "/home/user";
  program.rpath = "$ORIGIN/lib:relative:/opt/$PLATFORM";
  program.is_program = true;
  link::SearchSettings settings{.architecture = &arch::aarch64, .platform = "aarch64"};
  EXPECT_EQ(folders_of(settings, program), "/home/user/lib relative /opt/aarch64 ");
  settings.is_privileged = true;
  EXPECT_EQ(folders_of(settings, program), "/opt/aarch64 ");
}

TEST(Search, GoesByTheProfileThatItIsGiven) {
  constexpr link::SearchRule order[] = {link::SearchRule::default_folder, link::SearchRule::library_path,
                                        link::SearchRule::rpath, link::SearchRule::cache};
  platform::SystemProfile system = platform::glibc_profile;
  system.search_order = order;
  system.default_folders = "/system/$LIB";
  system.lib_prefix = "libs-";
  link::Requester library;
  library.rpath = "/own";
  link::SearchSettings settings{.architecture = &arch::aarch64, .library_path = "/user", .sysroot = "/root"};
  EXPECT_EQ(folders_of(settings, library), "/root/own /root/user ");
  settings.system = &system;
  EXPECT_EQ(folders_of(settings, library), "/root/system/libs-aarch64-linux-gnu /root/user /root/own ");
}

TEST(SystemProfile, KnowsTheCRuntimeBySoname) {
  EXPECT_EQ(platform::glibc_profile.role_of("libc.so.6"), platform::SystemRole::core);
  EXPECT_EQ(platform::glibc_profile.role_of("ld-linux-aarch64.so.1"), platform::SystemRole::core);
  EXPECT_EQ(platform::glibc_profile.role_of("libm.so.6"), platform::SystemRole::companion);
  for (const char* other : {"", "lib", "libc.so", "libc.so.60", "libcurl.so.4"}) {
    EXPECT_EQ(platform::glibc_profile.role_of(other), platform::SystemRole::none) << other;
  }
}

TEST(LoadAddress, BiasWrapsForAnImageLinkedAboveWhereItLands) {
  const arch::Bias bias = arch::bias_between(LinkAddress(0xffff000000), Address(0x10000));
  EXPECT_EQ((bias + LinkAddress(0xffff000010)).value, 0x10010U);
  EXPECT_EQ((Address(0x10010) - bias).value, 0xffff000010U);
}

}  // namespace
}  // namespace dlgraft::test
