// The commands that only read judge --global and --namespace as a load does.
#include "run/programs.h"

namespace dlgraft::test {
namespace {

TEST(ModelledOptions, GiveTheVerdictOfALoad) {
  const std::string host = fixture("host");
  const std::string leaf = fixture("libleaf.so");
  const std::pair<Words, int> cases[] = {
      {{client, "--host", service_host}, 0},
      {{client, "--host", service_host, "--namespace"}, 1},
      {{client, "--host", service_host, "--namespace", "--global", service_library}, 0},
      {{client, "--global", service_library}, 0},
      {{client, "--global", "./absent.so"}, 1},
      {{leaf, "--global", client}, 1},
      {{leaf, "--global", service_library, "--global", client}, 0},
      {{leaf, "--global", client, "--global", service_library}, 1},
      {{leaf, "--global", dll("functions")}, 1},
      {{fixture("libunderlinked.so"), "--global", fixture("libtop.so")}, 0},
      {{fixture("libunderlinked.so"), "--global", leaf, "--allow", ""}, 0},
      {{fixture("libtop.so"), "--global", fixture("middle.o"), "--need", leaf}, 0},
      {{fixture("unversioned/libmiddle.so"), "--host", host}, 0},
      {{fixture("unversioned/libmiddle.so"), "--host", host, "--namespace", "--provide", "libleaf.so"}, 0},
      {{"libstdc++.so.6", "--host", python, "--namespace"}, 0},
  };
  for (const auto& [words, status] : cases) {
    for (const char* command : {"load", "check"}) {
      const Finished finished = run_dlgraft(with_options({command}, words));
      EXPECT_EQ(finished.status, status) << command << testing::PrintToString(words) << finished;
    }
  }
}

TEST(ModelledOptions, ANamespaceHasItsOwnCopyOfAHostsLibrary) {
  const Words deps{"deps", "libelf.so.1", "--host", python};
  const std::string rules = R"([.libraries[0].needs[] | select(.name == "libz.so.1" or .name == "libc.so.6").rule])";
  EXPECT_EQ(query(deps, rules), R"(["host","host"])");
  EXPECT_EQ(query(with_options(deps, {"--namespace"}), rules), R"(["ld_so_cache","host"])");
  const TemporaryFolder folder;
  EXPECT_EQ(query({"bundle", fixture("libtop.so"), "-o", folder / "a.zip", "--host", fixture("host"), "--namespace"},
                  ".entries | length"),
            "3");
}

TEST(ModelledOptions, AGlobalLibraryProvides) {
  EXPECT_EQ(query({"explain", client, "--global", service_library, "--follow", "host_service"},
                  R"(.imports[0].search[] | select(.verdict == "wins") | [.scope, .library])"),
            R"(["the global libraries","libservice.so"])");
  EXPECT_EQ(query({"symbols", client, "--global", service_library},
                  R"(first(.symbols[] | select(.name == "host_service")).library)"),
            "libservice.so");
}

}  // namespace
}  // namespace dlgraft::test
