// `dlgraft explain` and a live load write the same bytes. This program is the host in both.
#include <dlfcn.h>
#include <dlgraft/dlgraft.h>
#include <link.h>

#include <cstring>
#include <filesystem>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <span>

#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

using nlohmann::json;

uint64_t number(const json& hex) { return std::stoull(hex.get<std::string>(), nullptr, 16); }
std::string real_path(const std::string& path) { return std::filesystem::weakly_canonical(path); }
std::string fixture(const std::string& name) { return fixture_path("explain/" EXPLAINED_ARCH "/" + name); }

// A library that is loaded without running its initialisers, which would change its data, and the report on it.
class Comparison {
 public:
  explicit Comparison(const std::string& name) {
    const std::unique_ptr<dlgraft_options, void (*)(dlgraft_options*)> options(dlgraft_options_new(),
                                                                               dlgraft_options_free);
    dlgraft_options_set_run_code(options.get(), false);
    dlgraft_error* error = nullptr;
    library_.reset(dlgraft_load_library(name.c_str(), options.get(), &error));
    if (!library_) throw std::runtime_error(dlgraft_error_message(error));
    EXPECT_EQ(dlgraft_library_origin(library_.get()), DLGRAFT_ORIGIN_FILE) << name;
    base_ = static_cast<const char*>(dlgraft_library_base(library_.get()));

    const Finished finished = run({EXPLAINING_COMMAND, "explain", name, "--json", "--sysroot", EXPLAINED_SYSROOT,
                                   "--host", host_, "--base", std::to_string(reinterpret_cast<uintptr_t>(base_))});
    if (finished.status != 0) throw std::runtime_error(finished.err);
    report_ = json::parse(finished.out);
    find_moves();
  }

  const json& rows() const { return report_["relocations"]; }
  const char* live(const json& link_address) const {
    return base_ + (number(link_address) - number(report_["address"]));
  }

  // Replays the report on the file's bytes, and demands the very segments that are in memory. Returns the rows
  // replayed.
  size_t expect_same_bytes() const {
    const std::string file = read_file(report_["path"]);
    std::string image(report_["size"].get<size_t>(), '\0');
    const auto in_image = [&](const json& link_address) {
      return &image[static_cast<size_t>(live(link_address) - base_)];
    };
    for (const json& segment : report_["segments"]) {
      file.copy(in_image(segment["address"]), segment["file_size"], number(segment["file_offset"]));
    }
    // A DLL is also given its address, its TLS index and its stack cookie, so only the rows' places compare.
    if (report_["format"] == "pe") image.assign(base_, image.size());
    size_t replayed = 0;
    for (const json& row : rows()) {
      const size_t width = row["before"].get<std::string>().size() / 2;
      EXPECT_NE(row["status"], "unresolved") << row;
      if (row["value"].is_null()) {
        std::memcpy(in_image(row["offset"]), live(row["offset"]), width);
        continue;
      }
      const uint64_t value = number(row["value"]) + move_of(row);
      std::memcpy(in_image(row["offset"]), &value, width);
      ++replayed;
    }
    if (report_["format"] != "pe") add_bias_in_dynamic_section(file, image);
    for (const json& segment : report_["segments"]) {
      const char* const expected = in_image(segment["address"]);
      const char* const end = expected + segment["size"].get<size_t>();
      const char* const differing = std::mismatch(expected, end, live(segment["address"])).first;
      EXPECT_TRUE(differing == end) << report_["path"] << " differs at 0x" << std::hex << differing - image.data();
    }
    return replayed;
  }

 private:
  using Bases = std::map<std::string, uint64_t>;

  // No relocation does that, so no report has it.
  void add_bias_in_dynamic_section(const std::string& file, std::string& image) const {
    const uint64_t start = number(report_["address"]);
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(file.data());
    for (const auto& segment : std::span(reinterpret_cast<const Elf64_Phdr*>(&file[header.e_phoff]), header.e_phnum)) {
      if (segment.p_type != PT_DYNAMIC) continue;
      for (auto* entry = reinterpret_cast<Elf64_Dyn*>(&image[segment.p_vaddr - start]); entry->d_tag != 0; ++entry) {
        for (const int tag :
             {DT_PLTGOT, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_RELA, DT_JMPREL, DT_RELR, DT_GNU_HASH, DT_VERSYM}) {
          if (entry->d_tag == tag && (tag != DT_RELA || entry->d_un.d_ptr != 0))
            entry->d_un.d_ptr += reinterpret_cast<uint64_t>(base_) - start;
        }
      }
    }
  }

  // The report makes up the addresses of the other libraries.
  void find_moves() {
    Bases bases;
    dl_iterate_phdr(
        [](dl_phdr_info* info, size_t, void* context) {
          const bool is_program = static_cast<Bases*>(context)->empty();
          static_cast<Bases*>(context)->emplace(key_of(is_program ? host_ : info->dlpi_name), info->dlpi_addr);
          return 0;
        },
        &bases);
    const auto add = [](dlgraft_library* library, void* context) {
      static_cast<Bases*>(context)->emplace(key_of(dlgraft_library_path(library)),
                                            reinterpret_cast<uintptr_t>(dlgraft_library_base(library)));
      return true;
    };
    dlgraft_list_dependencies(library_.get(), add, &bases);
    add(library_.get(), &bases);
    for (const json& library : report_["libraries"]) {
      const auto found = library["path"].is_null() ? bases.end() : bases.find(key_of(library["path"]));
      if (found != bases.end()) moves_[library["name"]] = found->second - number(library["base"]);
    }
    EXPECT_EQ(moves_.at(report_["libraries"][0]["name"]), 0U);
  }

  // The emulator shows the program another path for each library of the system.
  static std::string key_of(const std::string& path) { return std::filesystem::path(path).filename(); }

  uint64_t move_of(const json& row) const {
    const bool is_tls_offset = row["type"].get<std::string>().find("DTP") != std::string::npos;
    return row["provider"].is_null() || is_tls_offset ? 0 : moves_.at(row["provider"]);
  }

  static inline const std::string host_ = real_path("/proc/self/exe");
  std::unique_ptr<dlgraft_library, void (*)(dlgraft_library*)> library_{nullptr, dlgraft_free_library};
  const char* base_ = nullptr;
  json report_;
  std::map<std::string, uint64_t> moves_;
};

TEST(SameBytes, InThePlugin) {
  for (const char* name : {"plugin.so", "guarded.so", "no-plt.so", "linked-high.so"}) {
    EXPECT_GE(Comparison(fixture(name)).expect_same_bytes(), 6U) << name;
  }
}

TEST(SameBytes, InRealLibraries) {
  std::vector<std::string> names = {"libgomp.so.1", "libitm.so.1", "libresolv.so.2", "libatomic.so.1"};
  if (!is_emulated())
    names.insert(names.end(),
                 {"libz.so.1", "libelf.so.1", "libedit.so.2", "libxml2.so.2", system_library("libicuuc.so.??")});
  for (const std::string& name : names) EXPECT_GE(Comparison(name).expect_same_bytes(), 5U) << name;
}

TEST(SameBytes, InDlls) {
  EXPECT_EQ(Comparison(fixture("plugin.dll")).expect_same_bytes(), 4U);
  EXPECT_EQ(Comparison(fixture("relayed.dll")).expect_same_bytes(), 5U);
  if (std::string_view(EXPLAINED_ARCH) != "x86_64") return;  // Debian has DLLs for no other
  for (const std::string name : {"zlib1.dll", "libwinpthread-1.dll"}) {
    EXPECT_GE(Comparison("/usr/x86_64-w64-mingw32/lib/" + name).expect_same_bytes(), 20U) << name;
  }
}

TEST(SameBytes, WhereTheLoaderTakesOver) {
  const Comparison comparison(fixture("taken-over.so"));
  EXPECT_GE(comparison.expect_same_bytes(), 4U);
  size_t taken = 0;
  for (const json& row : comparison.rows()) {
    void* bound = nullptr;
    std::memcpy(&bound, comparison.live(row["offset"]), sizeof bound);
    // Without a version, an import gets the oldest of a symbol and dlsym the newest, so only the libraries compare.
    Dl_info ours{};
    Dl_info systems{};
    dladdr(bound, &ours);
    dladdr(dlsym(RTLD_DEFAULT, row["symbol"].get<std::string>().c_str()), &systems);
    EXPECT_EQ(row["provider"] == "dlgraft", ours.dli_fbase != systems.dli_fbase) << row;
    taken += row["provider"] == "dlgraft";
  }
  EXPECT_GT(taken, 10U);
}

}  // namespace
}  // namespace dlgraft::test
