// ELF plugins in a Windows host.
#include <dlgraft/dlgraft.hpp>
#include <random>
#include <thread>

#include "support/dlls.h"
#include "support/expect.h"
#include "support/process.h"
#include "windows/support/system.h"

namespace dlgraft::test {
namespace {

std::string elf_path(const std::string& name) { return fixture_path("windows_host/lib" + name + ".so"); }

std::string elf_notes;
int host_base = 5;
void DLGRAFT_SYSV host_note(const char* text) { (elf_notes += text) += " "; }
double DLGRAFT_SYSV host_mix(int a, double b, int c, double d, int e, int f, int g, int h) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}
size_t DLGRAFT_SYSV host_strlen(const char* text) { return std::strlen(text); }

class Elf : public testing::Test {
 protected:
  Elf() {
    elf_notes.clear();
    options_.set_namespace(space_).define_symbol("host_note", host_note).define_symbol("host_base", &host_base);
    options_.define_symbol("host_mix", host_mix);
  }

  Namespace space_;
  Options options_;
};

TEST_F(Elf, IsRelocatedBoundAndCalledBothWays) {
  const Library plugin = Library::load(with_backslashes(elf_path("portable")), options_).value();
  EXPECT_EQ(plugin.format(), DLGRAFT_FORMAT_ELF);
  EXPECT_STREQ(plugin.symbol<const char*(int)>("word").value()(2), "two");
  EXPECT_EQ(plugin.symbol<int()>("next").value()(), 8);
  EXPECT_EQ(*plugin.symbol<int>("counter").value(), 8);
  EXPECT_EQ(plugin.symbol<int()>("scaled_base").value()(), 15);
  EXPECT_EQ(plugin.symbol<double(int, double, int, double, int, int, int, int)>("mix").value()(1, 2, 3, 4, 5, 6, 7, 8),
            205);
  EXPECT_EQ(plugin.symbol<double(int, ...)>("sum").value()(3, 0.5, 1.0, 2.0F), 3.5);
  EXPECT_EQ(plugin.symbol<int DLGRAFT_SYSV(int)>("scale").value().get()(4), 12);
  EXPECT_EQ(plugin.symbol<int()>("chosen").value()() + plugin.symbol<int()>("call_chosen").value()(), 23);
  EXPECT_FALSE(plugin.symbol<int()>("has_dlsym").value()());
  std::thread([&] { EXPECT_EQ(plugin.symbol<int(int)>("deep").value()(9), 9); }).join();
  EXPECT_EQ(reinterpret_cast<uintptr_t>(dlgraft_library_base(plugin.get())) % 0x200000, 0);
  EXPECT_EQ(protection_at(plugin.symbol<void>("word").value().get()), "r-xp");
  EXPECT_EQ(protection_at(plugin.symbol<void>("word_table").value().get()), "r--p");
  EXPECT_STREQ(plugin.dependencies().value().at(0).name(), "libscale.so");
  EXPECT_CONTAINS(plugin.symbol<int()>("absent").error().message(), "absent");
}

TEST_F(Elf, RunsItsInitialisersAndFinalisersUnlessToldNotTo) {
  Library::load(elf_path("portable"), options_).value();
  EXPECT_EQ(elf_notes, "start stop ");
  EXPECT_TRUE(space_.libraries().value().empty());
  Library::load(elf_path("portable"), options_.set_run_code(false)).value();
  EXPECT_EQ(elf_notes, "start stop ");
}

TEST_F(Elf, MayBeCxx) {
  {
    const auto first_of = Library::load(elf_path("objects"), options_).value().symbol<int(int)>("first_of").value();
    EXPECT_EQ(first_of(3), 3);
    EXPECT_EQ(first_of(4), 3);
  }
  EXPECT_EQ(elf_notes, "made gone ");
}

TEST_F(Elf, ComesFromMemoryAnArchiveOrASearch) {
  const std::string bytes = read_file(elf_path("portable"));
  EXPECT_EQ(Library::load_memory(bytes.data(), bytes.size(), "copy", options_).code(),
            DLGRAFT_ERROR_MISSING_DEPENDENCY);
  const Library zipped =
      Library::load(fixture_path("windows_host/deflated.zip!/windows_host/libportable.so"), options_).value();
  const Library copy = Library::load_memory(bytes.data(), bytes.size(), "copy", options_).value();
  EXPECT_EQ(zipped.symbol<int()>("next").value()() + copy.symbol<int()>("next").value()(), 16);
  EXPECT_EQ(Library::load("copy", options_).value(), copy);
  EXPECT_TRUE(Library::load("libscale.so", Options().add_search_path(fixture_path("windows_host"))));
}

TEST_F(Elf, BindsToWhatHasBeenPromoted) {
  const auto refused = Library::load(elf_path("unlinked"), options_);
  EXPECT_EQ(refused.code(), DLGRAFT_ERROR_UNRESOLVED_IMPORT);
  EXPECT_CONTAINS(refused.error().message(), "undefined symbol: scale");
  Library scale = Library::load(elf_path("scale"), options_).value();
  EXPECT_EQ(scale.promote(), DLGRAFT_OK);
  Library plugin = Library::load(elf_path("unlinked"), options_).value();
  scale = {};
  EXPECT_EQ(plugin.symbol<int()>("scaled_base").value()(), 15);
  plugin = {};
  EXPECT_FALSE(Library::load(elf_path("unlinked"), options_));
}

TEST_F(Elf, OneThatNeedsLinuxIsRefusedWithTheFlags) {
  for (const auto& [name, reason] :
       {std::pair("with_libc", "undefined symbol: strlen"), std::pair("with_libc", "C library"),
        std::pair("with_tls", "thread-local"), std::pair("with_protector", "stack protector")}) {
    const auto refused = Library::load(elf_path(name), options_);
    ASSERT_EQ(refused.code(), DLGRAFT_ERROR_UNSUPPORTED) << name;
    for (const char* part : {name, reason, "-nostdlib", "-fno-stack-protector", "-mno-red-zone"})
      EXPECT_CONTAINS(refused.error().message(), part);
  }
}

TEST_F(Elf, TheHostMayDefineAllThatOneTakesFromLibc) {
  const Library plugin = Library::load(elf_path("with_libc"), options_.define_symbol("strlen", host_strlen)).value();
  EXPECT_EQ(plugin.symbol<int(const char*)>("measure").value()("four"), 4);
}

TEST_F(Elf, DamageNeverHarmsTheHost) {
  options_.set_run_code(false).add_search_path(fixture_path("windows_host"));
  const std::string original = read_file(elf_path("unlinked"));
  const Library scale = Library::load(elf_path("scale"), options_).value();
  scale.promote();
  std::mt19937 random(20);
  int loaded = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = original;
    for (int change = 0; change < 6; ++change)
      bytes[random() % (change < 3 ? 0x800 : 0x3200)] = static_cast<char>(random() >> (random() % 32));
    const auto plugin = Library::load_memory(bytes.data(), bytes.size(), "damaged.so", options_);
    if (plugin) loaded += plugin->find<void>("word") && plugin->exports();
  }
  EXPECT_GT(loaded, 100);
  EXPECT_LT(loaded, 1900);
}

}  // namespace
}  // namespace dlgraft::test
