// Every byte of every section must be the one that ld writes for the same layout. Where a field counts from or to the
// linker's own GOT or stubs, it must lead to the same thing.
#include <gtest/gtest.h>

#include <filesystem>
#include <iostream>
#include <set>

#include "arch/native.h"
#include "objects/link.h"
#include "objects/report.h"
#include "objects/steps.h"
#include "objects_ld/reference.h"
#include "platform/platform.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

using arch::Operand;
using arch::Origin;
using objects::Relocation;
using Timing = Relocation::Timing;

struct Tally {
  size_t same_bits = 0;
  size_t same_target = 0;
  size_t passed_over = 0;  // those for LdOutput::neither
  std::set<std::string> types;

  size_t compared() const { return same_bits + same_target; }
  void print(const std::string& title) const {
    std::cout << title << ": " << same_bits << " relocations have ld's bits, " << same_target
              << " lead to the same slot, stub or address, and " << passed_over << " were passed over\n";
  }
};

template <typename T>
T must(Result<T> outcome) {
  if (!outcome) throw std::runtime_error(outcome.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*outcome);
}

uint64_t field_in(const LinkedFile& file, const Relocation& relocation) {
  uint64_t value = 0;
  file.contents_at(relocation.place().value, relocation.type->width())
      .copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

// Whether the field holds what its formula gives for this operand, with the file's own GOT.
bool holds(const LinkedFile& file, const Relocation& relocation, uint64_t operand) {
  const auto page_of = [](uint64_t address) { return address & ~uint64_t{0xfff}; };
  const uint64_t place = relocation.place().value;
  const Origin origin = relocation.type->origin;
  const uint64_t X = origin == Origin::place      ? operand - place
                     : origin == Origin::page     ? page_of(operand) - page_of(place)
                     : origin == Origin::got      ? operand - file.got()
                     : origin == Origin::got_page ? operand - page_of(file.got())
                                                  : operand;
  const uint64_t field = field_in(file, relocation);
  const uint64_t original = relocation.section->contents.read<uint32_t>(relocation.offset).value_or(0);
  return relocation.type->with_value(relocation.type->field == arch::Field::data ? 0 : original, X) == field;
}

bool is_to_got(const Relocation& relocation) {
  return relocation.type->operand == Operand::got || relocation.symbol->name == "_GLOBAL_OFFSET_TABLE_";
}
bool is_to_stub(const Relocation& relocation) { return relocation.uses_stub || relocation.symbol->is_ifunc(); }

class Comparison {
 public:
  Comparison(const std::string& path, Tally& tally)
      : link_(must(objects::read(must(link::Source::open(path)), nullptr))), tally_(tally) {
    must(objects::make_image(*link_, {.system = &platform::native_profile()}));
    for (const Relocation& relocation : link_->relocations) {
      if (objects::reads_slot(relocation) && !relocation.symbol->is_tls())
        fixed_imports_.emplace(relocation.symbol->name, first_fixed_address + 16 * fixed_imports_.size());
    }
    library_.emplace(link_with_ld(*link_, LdOutput::shared_library, fixed_imports_), *link_->architecture,
                     fixed_imports_);
    if (std::ranges::count(link_->relocations, LdOutput::program, output_for) != 0)
      program_.emplace(link_with_ld(*link_, LdOutput::program, fixed_imports_), *link_->architecture, fixed_imports_);
    complete_at_address_zero();
    ours_.emplace(std::string(link_->image_bytes().as_text()), *link_->architecture, fixed_imports_);
  }

  void run() {
    auto relocation = link_->relocations.begin();
    for (const objects::Member& member : link_->members) {
      for (const objects::Section& section : member.sections) {
        if (member.is_support || !objects::is_loaded(section.part) || section.contents.empty()) continue;
        std::string ours(ours_->contents_at(section.address.value, section.size));
        std::string theirs(library_->contents_at(section.address.value, section.size));
        for (; relocation != link_->relocations.end() && relocation->section == &section; ++relocation) {
          const size_t width = judge(*relocation);
          const size_t start = relocation->place() - section.address;
          for (std::string* bytes : {&ours, &theirs}) bytes->replace(start, width, width, '\0');
        }
        EXPECT_TRUE(ours == theirs) << member.name << " differs outside its fields, at " << section.name << "+"
                                    << std::ranges::mismatch(ours, theirs).in1 - ours.begin();
        if (testing::Test::HasFailure()) return;  // one fault would be told thousands of times
      }
    }
    EXPECT_TRUE(relocation == link_->relocations.end() || relocation->section->member->is_support);
  }

 private:
  static constexpr uint64_t first_fixed_address = 0x4000000;

  // Does a loader's part for the slots that the deferred relocations read.
  void complete_at_address_zero() {
    for (const Relocation& relocation : link_->relocations) {
      if (!objects::reads_slot(relocation)) continue;
      const objects::Symbol& symbol = *relocation.symbol;
      const uint64_t value =
          symbol.is_tls() ? link_->tls_offset_of(symbol) + static_cast<uint64_t>(program_->offset_from_thread_pointer())
                          : fixed_imports_.find(symbol.name)->second;
      objects::put(link_->image.data() + link_->address_of(link_->slots[relocation.slot]).value, value);
    }
    must(objects::complete(*link_, {link_->image.data(), {}, [](LinkAddress) { return true; }}));
  }

  // Gives how many bytes are thereby dealt with.
  size_t judge(const Relocation& relocation) {
    const arch::ObjectRelocationType& type = *relocation.type;
    if (output_for(relocation) == LdOutput::neither) {
      ++tally_.passed_over;
      const bool has_length = relocation.section->part == objects::Part::eh_frame;  // which dlgraft clears
      return size_t{has_length ? 2U : 1U} * type.width();
    }
    tally_.types.insert(type.name);
    const LinkedFile& theirs = output_for(relocation) == LdOutput::program ? *program_ : *library_;
    const bool depends_on_tables =
        is_to_stub(relocation) || arch::is_slot(type.operand) || is_to_got(relocation) || type.origin >= Origin::got;
    if (relocation.timing == Timing::loader) {
      EXPECT_EQ(ours_->meaning_of_word(relocation.place().value), theirs.meaning_of_word(relocation.place().value))
          << where(relocation);
      ++tally_.same_target;
    } else if (depends_on_tables && type.operand != Operand::none) {
      EXPECT_TRUE(leads_to_target(*ours_, relocation)) << "dlgraft: " << where(relocation);
      EXPECT_TRUE(leads_to_target(theirs, relocation)) << "ld: " << where(relocation);
      ++tally_.same_target;
    } else {
      EXPECT_EQ(field_in(*ours_, relocation), field_in(theirs, relocation)) << where(relocation);
      ++tally_.same_bits;
    }
    return type.width();
  }

  // The target is what dlgraft's image says of the slot or the stub that dlgraft has chosen.
  bool leads_to_target(const LinkedFile& file, const Relocation& relocation) const {
    const objects::Working working = objects::work_out(*link_, relocation, {}, link_->image.data());
    std::vector<uint64_t> bases{is_to_got(relocation) ? file.got() : working.base};
    if (arch::is_slot(relocation.type->operand)) {
      bases = file.slots_for(ours_->meaning_of_word(working.base));
    } else if (is_to_stub(relocation)) {
      bases = file.stubs_for(ours_->meaning_of_stub(working.base));
      if (const auto fixed = fixed_imports_.find(relocation.symbol->name); fixed != fixed_imports_.end())
        bases.push_back(fixed->second);
    }
    return std::ranges::any_of(
        bases, [&](uint64_t base) { return holds(file, relocation, base + static_cast<uint64_t>(working.addend)); });
  }

  std::string where(const Relocation& relocation) const {
    return concat(objects::describe(*link_, relocation), " in ", relocation.section->member->name);
  }

  const std::unique_ptr<objects::Link> link_;
  Tally& tally_;
  FixedImports fixed_imports_;
  std::optional<LinkedFile> ours_;
  std::optional<LinkedFile> library_;
  std::optional<LinkedFile> program_;
};

Tally compare_with_ld(const std::string& title, const std::vector<std::string>& paths) {
  Tally tally;
  for (const std::string& path : paths) {
    SCOPED_TRACE(path);
    Comparison(path, tally).run();
  }
  tally.print(title);
  return tally;
}

class BesideLd : public testing::TestWithParam<const arch::Architecture*> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(fixture("rows.o"))) GTEST_SKIP() << "only an x86-64 machine builds for another CPU";
  }
  static std::string cpu() { return std::string(GetParam()->multiarch.substr(0, GetParam()->multiarch.find('-'))); }
  static std::string fixture(const std::string& name) { return fixture_path("objects/" + cpu() + "/" + name); }
  // As that CPU's compiler finds it.
  static std::string installed(const std::string& name) {
    const std::string line = run({concat(GetParam()->multiarch, "-gcc"), "-print-file-name=" + name}).out;
    return line.substr(0, line.find('\n'));
  }
};
INSTANTIATE_TEST_SUITE_P(, BesideLd, testing::Values(&arch::x86_64, &arch::aarch64),
                         [](const auto& cpu) { return cpu.param == &arch::x86_64 ? "x86_64" : "aarch64"; });

TEST_P(BesideLd, EveryRowOfTheTable) {
  // binutils 2.40 does not know these.
  const std::string unknown_to_ld =
      cpu() == "x86_64" ? " CODE_4_GOTPCRELX CODE_4_GOTTPOFF CODE_4_GOTPC32_TLSDESC CODE_6_GOTTPOFF "
                        : " MOVW_GOTOFF_G0 MOVW_GOTOFF_G1_NC MOVW_GOTOFF_G2 MOVW_GOTOFF_G2_NC MOVW_GOTOFF_G3 GOTREL64"
                          " GOTREL32 PLT32 GOTPCREL32 TLSLD_MOVW_G1 TLSLD_MOVW_G0_NC TLSLD_LD_PREL19"
                          " TLSLE_LDST128_TPREL_LO12 TLSLE_LDST128_TPREL_LO12_NC TLSLD_LDST128_DTPREL_LO12"
                          " TLSLD_LDST128_DTPREL_LO12_NC ";
  const Tally tally = compare_with_ld(cpu() + " assembly", {fixture("rows.o")});
  EXPECT_EQ(tally.passed_over, 0);
  const std::span rows = arch::object_code_of(*GetParam()).types;
  for (const arch::ObjectRelocationType& type : rows)
    EXPECT_NE(tally.types.contains(type.name), unknown_to_ld.find(concat(" ", type.name, " ")) != std::string::npos)
        << type.name;
  std::cout << cpu() << " assembly: " << tally.types.size() << " of the " << rows.size() << " types\n";
}

TEST_P(BesideLd, WhatTheCompilersEmit) {
  std::vector<std::string> paths;
  for (const std::string variant : {OBJECT_VARIANTS}) {
    for (const char* archive : {"/c.a", "/tls.a", "/cxx.a"}) paths.push_back(fixture(variant + archive));
  }
  const Tally tally = compare_with_ld(cpu() + " fixtures", paths);
  EXPECT_GT(tally.compared(), 3000);
  EXPECT_LT(tally.passed_over, tally.compared() / 20);
}

TEST_P(BesideLd, TheCompilersOwnArchives) {
  const Tally tally =
      compare_with_ld(cpu() + " libgomp.a and libstdc++.a", {installed("libgomp.a"), installed("libstdc++.a")});
  EXPECT_GT(tally.compared(), 30'000);
  EXPECT_LT(tally.passed_over, tally.compared() / 100);
}

TEST(DebianBesideLd, ZlibSqliteAndOpenssl) {
  std::vector<std::string> paths;
  for (const char* name : {"libz.a", "libsqlite3.a", "libcrypto.a"})
    paths.push_back(concat("/usr/lib/", arch::native().multiarch, "/", name));
  const Tally tally = compare_with_ld("libz.a, libsqlite3.a and libcrypto.a", paths);
  EXPECT_GT(tally.compared(), 100'000);
  EXPECT_EQ(tally.passed_over, 0);
}

}  // namespace
}  // namespace dlgraft::test
