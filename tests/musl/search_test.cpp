// Which file a name means on musl.
#include <sys/auxv.h>
#include <sys/stat.h>

#include "glibc/scenario.h"
#include "glibc/synthetic.h"

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(MuslSearch);

std::string cpu_name() { return own_machine() == EM_X86_64 ? "x86_64" : "aarch64"; }
std::string musl_loader() { return output_path("root/lib/ld-musl-" + cpu_name() + ".so.1"); }

// Folders that each have a libwanted.so, which tells where it is.
class Places {
 public:
  Places(const Loader& loader, std::initializer_list<std::string> places) : loader_(loader) {
    for (const std::string& place : places)
      SyntheticLibrary(place + "/libwanted.so").defines("place", place).write(folder);
  }

  // The one that a new process finds by way of `user`. `launcher` comes before the program.
  std::string found_by(const SyntheticLibrary& user, const std::string& library_path = "/nowhere",
                       std::vector<std::string> launcher = {}) const {
    launcher.insert(launcher.end(),
                    {elf_fixture("hosts/c_host_shared"), loader_.name, "load", user.write(folder), "print", "place"});
    const Finished finished = run_built(launcher, {.environment = {"LD_LIBRARY_PATH=" + library_path}});
    if (finished.status == 0) return finished.out.substr(0, finished.out.size() - 1);
    return finished.err.find("libwanted.so") != std::string::npos ? "nothing" : finished.err;
  }

  const TemporaryFolder folder;

 private:
  const Loader& loader_;
};

SyntheticLibrary wanting() { return SyntheticLibrary("libuser.so").needs("libwanted.so"); }

SCENARIO(MuslSearch, EnvironmentThenRunPath) {
  const Places places(loader, {"rpath", "environment", "runpath"});
  const std::string environment = places.folder / "environment";
  const auto with_rpath = [] { return wanting().with_name(DT_RPATH, "$ORIGIN/rpath"); };
  EXPECT_EQ(places.found_by(with_rpath(), "/nowhere:" + environment), "environment");
  EXPECT_EQ(places.found_by(with_rpath(), "/nowhere\n" + environment), "environment");
  EXPECT_EQ(places.found_by(with_rpath(), "/nowhere;" + environment), "rpath");
  EXPECT_EQ(places.found_by(with_rpath().with_name(DT_RUNPATH, "/nowhere\n${ORIGIN}/runpath")), "runpath");
  EXPECT_EQ(places.found_by(with_rpath().with_name(DT_RUNPATH, "/nowhere")), "nothing");
}

SCENARIO(MuslSearch, EitherRunPathIsInherited) {
  const Places places(loader, {"place"});
  const std::string below =
      SyntheticLibrary("sub/below.so").needs("libwanted.so").with_name(DT_RUNPATH, "/nowhere").write(places.folder);
  for (const int tag : {DT_RPATH, DT_RUNPATH}) {
    EXPECT_EQ(places.found_by(SyntheticLibrary("top.so").needs(below).with_name(tag, "$ORIGIN/place")), "place");
  }
}

SCENARIO(MuslSearch, RunPathWithAnotherTokenCountsForNothing) {
  const Places places(loader, {"place"});
  EXPECT_EQ(places.found_by(wanting().with_name(DT_RUNPATH, "$ORIGIN/place:/$LIB")), "nothing");
}

SCENARIO(MuslSearch, ListOfFoldersBesideTheLoader) {
  const Places places(loader, {"first", "second"});
  const std::string own = places.folder.write("lib/ld-musl.so", read_file(musl_loader()));
  const std::string list = "etc/ld-musl-" + cpu_name() + ".path";
  ASSERT_EQ(chmod(own.c_str(), 0755), 0);
  const auto found = [&](const SyntheticLibrary& user) {
    return places.found_by(user, System::default_folder(), {own});
  };
  EXPECT_EQ(found(wanting()), "nothing");
  places.folder.write(list, "/nowhere\n" + places.folder / "first" + "\n" + places.folder / "second" + "\n");
  EXPECT_EQ(found(wanting()), "first");
  places.folder.write(list, "/nowhere:" + places.folder / "second");
  EXPECT_EQ(found(wanting().with_tag(DT_FLAGS_1, DF_1_NODEFLIB)), "second");
}

SCENARIO(MuslSearch, LibraryPathAsAnOptionOfTheLoader) {
  const Places places(loader, {"option", "environment"});
  const std::string option = places.folder / "option";
  const std::string environment = places.folder / "environment";
  EXPECT_EQ(places.found_by(wanting(), environment, {musl_loader()}), "environment");
  EXPECT_EQ(places.found_by(wanting(), environment, {musl_loader(), "--library-path", option}), "option");
  EXPECT_EQ(places.found_by(wanting(), environment, {musl_loader(), "--argv0", "x", "--library-path=" + option}),
            "option");
}

SCENARIO(MuslSearch, EveryNameAndEveryCopyOfTheCLibraryIsTheHosts) {
  const TemporaryFolder folder;
  const std::string names[] = {"libc.so",     "libc.musl-" + cpu_name() + ".so.1",
                               "libm.so.6",   "libpthread.so.0",
                               "librt.so.1",  "libdl.so",
                               "libutil.so",  "libxnet.so",
                               musl_loader(), folder.write("copy.so", read_file(musl_loader()))};
  for (int number = 0; const std::string& name : names) {
    EXPECT_EQ(loader.find(loader.must_open(name), "getauxval"), reinterpret_cast<void*>(getauxval)) << name;
    const Library user(loader, SyntheticLibrary(std::to_string(++number)).needs(name).write(folder));
    EXPECT_EQ(user.find("getauxval"), reinterpret_cast<void*>(getauxval)) << name;
  }
}

TEST(MuslMessages, TellWhereGlibcWouldLookForADependencyOfItsLibrary) {
  const TemporaryFolder folder;
  const auto refusal = [&](const std::string& libc) {
    return Dlgraft::loader.refusal(SyntheticLibrary("libplugin.so").needs(libc).needs("libabsent.so.1").write(folder));
  };
  EXPECT_CONTAINS(refusal("libc.so.6"), "/etc/ld.so.cache");
  EXPECT_CONTAINS(refusal("libc.so"), "libabsent.so.1");
  EXPECT_LACKS(refusal("libc.so"), "/etc/ld.so.cache");
}

}  // namespace
}  // namespace dlgraft::test
