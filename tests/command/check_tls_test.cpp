// What `check` says of static TLS, in C, Go and Rust.
#include "command/command.h"

namespace dlgraft::test {
namespace {

TEST(CheckTls, SaysNothingOfAFewBytes) {
  const std::string go = fixture("languages/libgo_small.so");
  EXPECT_NE(query({"explain", go, "--type", "tls"}, ".relocations | length"), "0");
  for (const std::string& library : {go, fixture("tls/lib8.so"), fixture("languages/librust_legacy.so")}) {
    const Finished finished = run_dlgraft({"check", library, "--strict"});
    EXPECT_EQ(finished.status, 0);
    EXPECT_EQ(finished.out, library + ": would load\n");
  }
}

TEST(CheckTls, AsksForNoRebuildOfWhatFits) {
  const std::string report = run_dlgraft({"check", fixture("libhazards.so")}).out;
  EXPECT_CONTAINS(report, "200 bytes of static TLS (initial-exec), which fit unless");
  EXPECT_LACKS(report, "-ftls-model");
}

TEST(CheckTls, NamesTheLibraryToRebuild) {
  EXPECT_CONTAINS(run_dlgraft({"check", fixture("tls/lib2000.so")}).out, "if you rebuild it without initial-exec");
  const std::string report = run_dlgraft({"check", fixture("tls/libuser.so")}).out;
  EXPECT_CONTAINS(report, "libowner.so: it needs 2000 bytes of static TLS");
  EXPECT_CONTAINS(report, "if you rebuild " + fixture("tls/libuser.so") + " without initial-exec");
}

TEST(CheckTls, GivesAGoLibraryAdviceThatItsAuthorCanFollow) {
  const std::string report = run_dlgraft({"check", fixture("languages/libgo_large.so")}).out;
  EXPECT_CONTAINS(report, "DLGRAFT_STATIC_TLS");
  EXPECT_CONTAINS(report, "the library's C code");
  EXPECT_LACKS(report, "-ftls-model");
}

TEST(CheckTls, ALoadAsksForNoRebuildOverAFewBytesEither) {
  const TemporaryFolder folder;
  Words words{"load"};
  for (const auto& [name, copies] : {std::pair("2000", 2), std::pair("8", 20)}) {
    const std::string image = read_file(fixture("tls/lib" + std::string(name) + ".so"));
    for (int copy = 0; copy < copies; ++copy) words.push_back(folder.write(std::to_string(words.size()), image));
  }
  const std::string errors = run_dlgraft(words).err;
  EXPECT_CONTAINS(errors, "it needs 8 bytes of static TLS");
  EXPECT_LACKS(errors, "-ftls-model");
}

TEST(CheckTls, CountsTheRoomThatTheHostAdds) {
  const Words words{"check", fixture("tls/lib2000.so"), "--static-tls"};
  EXPECT_EQ(query(with_options(words, {"1024"}), "[.problems[].code]"), R"(["static_tls"])");
  EXPECT_EQ(query(with_options(words, {"2048"}), "[.problems[].code]"), "[]");
}

}  // namespace
}  // namespace dlgraft::test
