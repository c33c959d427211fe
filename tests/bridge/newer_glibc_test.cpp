// Plugins for a glibc that is newer than the host's. A musl host serves them by the same rows.
#include "bridge/hosts.h"

namespace dlgraft::test {
namespace {

const std::string newer_plugin = built("libfor_newer_glibc.so");

std::string transcript_of_newer(const std::string& host, const Words& options) {
  std::string transcript;
  for (const std::string& section : sections_of(newer_plugin)) {
    Words words = options;
    words.insert(words.end(), {newer_plugin, section});
    transcript += "== " + section + "\n" + transcript_of(run_host(host, words));
  }
  return transcript;
}

std::string newer_answers() { return read_file(source_path("tests/bridge/answers_of_glibc_2.43.txt")); }

TEST(NewerGlibc, AnswersAsGlibcDoes) {
  for (const std::string host : {"dynamic_host", "static_host"}) {
    EXPECT_EQ(transcript_of_newer(host, {"--bridge"}), newer_answers()) << host;
  }
}

TEST(NewerGlibc, TheRecordedAnswersAreGlibcs) {
  if (run_host("glibc_host", {newer_plugin}).status != 0) GTEST_SKIP() << "it needs glibc 2.43, as in make test-newest";
  EXPECT_EQ(transcript_of_newer("glibc_host", {}), newer_answers());
}

TEST(NewerGlibc, ThePluginUsesEveryRow) {
  const Names imports = dynamic_symbols(newer_plugin, true);
  for (const BridgeRow& row : rows_in("newer_glibc")) EXPECT_TRUE(imports.contains(row.name)) << row.name;
}

TEST(NewerGlibc, WhatTheBridgeLacksIsNamedWithTheReason) {
  for (const std::string host : {"dynamic_host", "static_host"}) {
    const auto error_for = [&](const std::string& name) {
      const Finished finished = run_host(host, {"--bridge", built("future/" + name + ".so")});
      EXPECT_EQ(finished.status, DLGRAFT_ERROR_UNRESOLVED_IMPORT) << finished;
      EXPECT_CONTAINS(finished.err, "undefined symbol: " + name + " (version GLIBC_2.");
      EXPECT_LACKS(finished.err, "has it");
      return finished.err;
    };
    EXPECT_CONTAINS(error_for("getpgrp"), "leaves it out: that version is later than glibc 2.43");
    EXPECT_CONTAINS(error_for("sinpi"), "leaves it out: no formula");
    EXPECT_CONTAINS(error_for("no_such_call"), "has no such function");
  }
}

TEST(NewerGlibc, ComesFromAPreparedImageToo) {
  const TemporaryFolder cache;
  const Words words{"--bridge", "--origin", "--cache=" + cache.path(), newer_plugin, "section_of_integers"};
  const Finished first = run_host("dynamic_host", words);
  ASSERT_TRUE(first.out.starts_with("file\n")) << first;
  EXPECT_EQ(run_host("dynamic_host", words).out, "prepared" + first.out.substr(4));
}

}  // namespace
}  // namespace dlgraft::test
