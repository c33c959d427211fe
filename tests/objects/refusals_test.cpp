// Each refusal says what is wrong, and what to do about it.
#include "objects/host.h"

namespace dlgraft::test {
namespace {

Result<Library> load_archive_of(const std::vector<std::pair<std::string, std::string>>& members,
                                const std::vector<std::string>& options = {}) {
  const TemporaryFolder folder;
  return Library::load(make_archive(folder, members, options));
}

TEST(Refusals, TwoDefinitionsOfOneSymbol) {
  for (const std::string format : {"gnu", "bsd"}) {
    EXPECT_TRUE(is_refused(load_archive_of({{"short.o", "counter.o"}, {"a_name_beyond_sixteen_bytes.o", "counter.o"}},
                                           {"--format=" + format}),
                           DLGRAFT_ERROR_BAD_IMAGE, {"counter_", "short.o", "a_name_beyond_sixteen_bytes.o"}));
  }
}

TEST(Refusals, ThinArchive) {
  EXPECT_TRUE(
      is_refused(load_archive_of({{"counter.o", "counter.o"}}, {"--thin"}), DLGRAFT_ERROR_UNSUPPORTED, {"thin"}));
}

TEST(Refusals, OnlyLtoBytecode) {
  for (const auto& [object, remedy] : {std::pair("slim_lto.o", "-ffat-lto-objects"), {"clang_lto.o", "-fno-lto"}}) {
    EXPECT_TRUE(is_refused(Library::load(object_path(object)), DLGRAFT_ERROR_UNSUPPORTED, {remedy}));
    EXPECT_TRUE(is_refused(load_archive_of({{"client.o", "client.o"}, {"bytecode.o", object}}),
                           DLGRAFT_ERROR_UNSUPPORTED, {"bytecode.o", remedy}));
  }
}

TEST(Refusals, CodeThatIsNotPositionIndependent) {
  const auto library = Library::load(object_path("not_pic.o"));
  // There, such code still reaches its own data by ADRP.
  if (own_cpu == "aarch64") {
    EXPECT_EQ(call(library.value(), "counter_next"), 1);
  } else {
    EXPECT_TRUE(is_refused(library, DLGRAFT_ERROR_UNSUPPORTED, {"R_X86_64_32", "-fPIC"}));
  }
}

TEST(Refusals, AValueThatOverflowsItsField) {
  const char* const type = own_cpu == "aarch64" ? "R_AARCH64_TSTBR14" : "R_X86_64_PC8";
  EXPECT_TRUE(is_refused(Library::load(object_path("too_far.o")), DLGRAFT_ERROR_UNSUPPORTED, {type, "beyond_reach"}));
}

TEST(Refusals, AnotherCpusObject) {
  constexpr size_t machine_at = 18;
  std::string bytes = read_file(object_path("counter.o"));
  bytes[machine_at] = static_cast<char>(own_cpu == "aarch64" ? 62 : 183);
  EXPECT_TRUE(is_refused(load_bytes(bytes), DLGRAFT_ERROR_WRONG_ARCHITECTURE, {}));
}

TEST(Refusals, AMemberThatIsNoObject) {
  const auto library = load_archive_of({{"counter.o", "counter.o"}, {"shared.so", "linked/tls.so"}});
  ASSERT_FALSE(library);
  EXPECT_CONTAINS(library.error().message(), "shared.so");
}

TEST(Refusals, AnObjectOrAMemberThatIsCutShort) {
  const TemporaryFolder folder;
  const std::string archive = read_file(make_archive(folder, {{"counter.o", "counter.o"}}));
  const std::string object = read_file(object_path("counter.o"));
  for (size_t missing = 2; missing < object.size(); missing += 37) {
    EXPECT_EQ(load_bytes(object.substr(0, object.size() - missing)).code(), DLGRAFT_ERROR_BAD_IMAGE) << missing;
    EXPECT_EQ(load_bytes(archive.substr(0, archive.size() - missing)).code(), DLGRAFT_ERROR_BAD_IMAGE) << missing;
  }
  EXPECT_TRUE(libraries().value().empty());
}

}  // namespace
}  // namespace dlgraft::test
