// What a glibc host does with the option, and without it.
#include <dlgraft/dlgraft.hpp>
#include <filesystem>
#include <iostream>

#include "bridge/hosts.h"

namespace dlgraft::test {
namespace {

const std::string musl_plugin = built("libfor_musl.so");

TEST(MuslOnGlibc, AnswersAsUnderMusl) {
  for (const std::string& section : sections_of(musl_plugin)) {
    const std::string expected = transcript_of(run_host("musl_host", {musl_plugin, section}));
    EXPECT_TRUE(expected.ends_with("status 0\n")) << expected;
    EXPECT_EQ(transcript_of(run_host("dynamic_host", {"--bridge", musl_plugin, section})), expected);
    EXPECT_EQ(transcript_of(run_host("static_host", {"--bridge", "--namespace", musl_plugin, section})), expected);
  }
}

TEST(MuslOnGlibc, ThePluginUsesEveryRow) {
  const Names imports = dynamic_symbols(musl_plugin, true);
  for (const BridgeRow& row : rows_in("musl_on_glibc")) {
    // Those are for a later musl than Debian 12's, which the plugin is linked against.
    EXPECT_TRUE(imports.contains(row.name) || row.name == row.detail) << row.name;
  }
}

// Or the option would be advised where it cannot help.
TEST(MuslOnGlibc, HasARowForAllThatMuslOffers) {
  if (is_emulated()) GTEST_SKIP() << "the names are the same on both CPUs";
  const std::string table = "\n" + read_file(output_path("obj/bridge.tsv"));
  const std::string loaders =
      " __dls2b __dls3 __tls_get_addr _dlstart _fini _init dl_iterate_phdr dladdr dlclose dlerror dlinfo dlopen dlsym ";
  for (const auto& file : std::filesystem::directory_iterator("/lib")) {
    if (!file.path().filename().string().starts_with("ld-musl-")) continue;
    for (const std::string& name : dynamic_symbols(file.path(), false)) {
      EXPECT_TRUE(contains(table, "\n" + name + "\t") || contains(loaders, " " + name + " ")) << name;
    }
    return;
  }
  FAIL() << "musl is not installed";
}

TEST(MuslOnGlibc, UnloadsWhatHasLeftNoHandler) {
  for (int round = 0; round < 2; ++round) {
    const auto plugin = Library::load(built("libcounter_for_musl.so"), Options().set_bridge(true));
    ASSERT_TRUE(plugin) << plugin.error().message();
    EXPECT_EQ((*plugin->symbol<int()>("count_up"))(), 1);
  }
}

TEST(MuslOnGlibc, KeepsItsCxxRuntimeApartFromTheHosts) {
  const auto plugin = Library::load(built("libcounter_for_musl.so"), Options().set_bridge(true));
  ASSERT_TRUE(plugin) << plugin.error().message();
  EXPECT_NE((*plugin->symbol<void*()>("find_cout"))(), &std::cout);
}

TEST(WithoutTheOption, ALoadIsRefusedAndToldOfIt) {
  const Finished finished = run_host("dynamic_host", {musl_plugin});
  EXPECT_EQ(finished.status, DLGRAFT_ERROR_UNSUPPORTED) << finished;
  EXPECT_CONTAINS(finished.err, "With dlgraft_options_set_bridge or --bridge, it goes through the bridge from musl");

  for (const std::string host : {"dynamic_host", "static_host"}) {
    const Finished helpless = run_host(host, {built("future/getpgrp.so")});
    EXPECT_EQ(helpless.status, DLGRAFT_ERROR_VERSION_NOT_FOUND) << helpless;
    EXPECT_LACKS(helpless.err, "--bridge");
  }
}

TEST(WithoutTheOption, ANewerGlibcIsRefusedEvenWithAPreparedImage) {
  const std::string plugin = built("libfor_newer_glibc.so");
  if (run_host("glibc_host", {plugin}).status == 0) GTEST_SKIP() << "this glibc is new enough for the plugin";
  const TemporaryFolder cache;
  for (const std::string host : {"dynamic_host", "static_host"}) {
    EXPECT_EQ(run_host(host, {"--bridge", "--cache=" + cache.path(), plugin}).status, 0);
    const Finished finished = run_host(host, {"--cache=" + cache.path(), plugin});
    EXPECT_EQ(finished.status, DLGRAFT_ERROR_VERSION_NOT_FOUND) << finished;
    EXPECT_CONTAINS(finished.err, "--bridge, it goes through the bridge to an older glibc");
  }
}

TEST(WithTheOption, ALibraryForTheHostsOwnGlibcBindsAsEver) {
  const Finished finished = run_host("dynamic_host", {"--bridge", built("liblacking.so")}, {"DLGRAFT_DEBUG=bindings"});
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_CONTAINS(finished.err, "on_exit@GLIBC_2.");
  EXPECT_LACKS(finished.err, "the bridge");
}

}  // namespace
}  // namespace dlgraft::test
