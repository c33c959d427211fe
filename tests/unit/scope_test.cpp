// Lookups in batches, beside the same lookups one at a time.
#include "link/scope.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include <deque>
#include <random>

#include "link/detached_image.h"
#include "support/expect.h"
#include "support/files.h"

namespace dlgraft::test {
namespace {

struct ReadModule final : link::Module {
  ReadModule(const std::string& file, link::DetachedImage&& read)
      : Module(link::Format::elf, file, ""),
        memory(std::move(read.memory)),
        object(*this, std::move(read.image), {}, platform::glibc_profile) {}

  os::Mapping memory;
  link::Object object;
};

class Batches : public testing::Test {
 protected:
  void SetUp() override {
    Dl_info libc;
    ASSERT_NE(dladdr(gnu_get_libc_version(), &libc), 0);
    ASSERT_NO_FATAL_FAILURE(add(libc.dli_fname));
    for (const std::string name :
         {"link_options/libsysv_hash.so", "link_options/libbfd.so", "symbol_versions/release0/libprovider.so",
          "symbol_versions/release1/libprovider.so", "symbol_versions/release2/libprovider.so",
          "symbol_versions/libuser1.so", "symbol_versions/libuser2.so", "canonical_entries/program"}) {
      ASSERT_NO_FATAL_FAILURE(add(fixture_path("elf/" + name)));
    }
  }

  void add(const std::string& path) {
    const auto source = link::Source::open(path);
    ASSERT_TRUE(source) << path;
    auto read = link::DetachedImage::read(*source, nullptr, link::Programs::allowed);
    ASSERT_TRUE(read) << path;
    objects.push_back(&modules.emplace_back(path, std::move(*read)).object);
  }

  // For every symbol, defined or not, with its version and without.
  std::vector<elf::SymbolQuery> all_queries() const {
    using enum elf::LookupPurpose;
    std::vector<elf::SymbolQuery> queries;
    for (const link::Object* object : objects) {
      const elf::SymbolTable& symbols = object->image.symbols();
      for (const elf::Symbol& symbol : symbols.all()) {
        for (const elf::LookupPurpose purpose : {address, call, by_name}) {
          queries.push_back(symbols.query_for(symbol, purpose));
          queries.emplace_back(symbols.name_of(symbol), purpose);
        }
      }
    }
    return queries;
  }

  std::deque<ReadModule> modules;
  link::ObjectList objects;
};

// With nothing that a hash or an earlier check of the version could have told.
link::Definition find_plainly(link::Objects objects, const elf::SymbolQuery& query) {
  if (query.version == nullptr) return link::find_in(objects, elf::SymbolQuery(query.name, query.purpose));
  const elf::Version version{.name = query.version->name, .is_exact = query.version->is_exact};
  return link::find_in(objects, elf::SymbolQuery(query.name, query.purpose, &version));
}

TEST_F(Batches, FindWhatSingleLookupsFindInAnyOrderOfTheScope) {
  std::mt19937 random(5);
  std::vector<elf::SymbolQuery> queries = all_queries();
  size_t missing = 0;
  size_t canonical = 0;
  for (int round = 0; round < 12; ++round) {
    std::ranges::shuffle(objects, random);
    std::ranges::shuffle(queries, random);
    for (const link::Object* importer : objects) {
      for (const elf::Version& needed : importer->image.symbols().needed_versions()) {
        std::ranges::any_of(objects, [&](auto* object) { return object->image.symbols().provide_version(needed); });
      }
    }
    // Every other scope is worth an index.
    const link::Scope scope(objects, round % 2 == 0 ? 0 : 1'000'000);
    for (std::span rest(queries); !rest.empty();) {
      std::vector<link::Lookup> batch;
      for (const auto& query : rest.first(std::min<size_t>(rest.size(), random() % (link::Scope::most_at_once + 1)))) {
        batch.push_back({query, {}});
      }
      rest = rest.subspan(batch.size());
      scope.find_all(batch);
      for (const auto& [query, found] : batch) {
        for (const link::Definition wanted : {scope.find(query), find_plainly(objects, query)}) {
          ASSERT_TRUE(found.object == wanted.object && found.symbol == wanted.symbol) << round << " " << query.name;
        }
        missing += !found;
        if (!found || elf::is_defined(*found.symbol)) continue;
        ++canonical;
        ASSERT_NE(query.purpose, elf::LookupPurpose::call) << query.name;
      }
    }
  }
  EXPECT_GT(missing, 0U);
  EXPECT_GT(canonical, 0U);
}

}  // namespace
}  // namespace dlgraft::test
