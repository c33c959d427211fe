// Processes in which memory that was once writable may never execute: under PR_SET_MDWE, and under systemd's filter.
#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "support/dlls.h"
#include "support/expect.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

class Hardened : public testing::TestWithParam<const char*> {
 protected:
  using Words = std::vector<std::string>;
  static constexpr int cannot_confine = 101;

  void SetUp() override {
    if (run(hardened({"true"})).status == cannot_confine) GTEST_SKIP() << "this kernel has no such " << GetParam();
  }

  static Words joined(Words first, const Words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  // fixtures/hardened/harden.c has the refusals.
  static Words hardened(const Words& command, const Words& refusals = {}) {
    return joined(joined({fixture_path("hardened_natively/harden"), GetParam()}, refusals), joined({"--"}, command));
  }

  static Finished host(const Words& arguments, const Words& refusals = {}) {
    return run(hardened(joined({fixture_path("hardened/host")}, arguments), refusals));
  }

  static Finished command(const Words& arguments, const RunSettings& settings = {}) {
    return run(hardened(joined({output_path("bin/dlgraft")}, arguments)), settings);
  }

  // In a root that has two plugins, and neither the program nor /proc.
  Finished static_crowd_in_empty_root(const Words& options, const Words& refusals) const {
    folder.write("libopener.so", read_file(opener));
    folder.write("beside/libcounter.so", read_file(counter));
    const Words program = joined({fixture_path("hardened_natively/static_host"), "-r", folder.path()}, options);
    return run(hardened(joined(program, {"crowd", "/libopener.so", "300"}), refusals));
  }

  // A copy of the counter, with a change to its first loadable segment that has these flags.
  std::string changed_counter(uint32_t flags, void (*change)(Elf64_Phdr&)) const {
    std::string bytes = read_file(counter);
    auto* segment = reinterpret_cast<Elf64_Phdr*>(&bytes[reinterpret_cast<Elf64_Ehdr*>(bytes.data())->e_phoff]);
    while (segment->p_type != PT_LOAD || segment->p_flags != flags) ++segment;
    change(*segment);
    return folder.write("libchanged.so", bytes);
  }

  static void expect_answer(const Finished& finished, const std::string& answer) {
    EXPECT_EQ(finished.status, 0) << finished;
    EXPECT_EQ(finished.out, answer + "\n");
  }

  static void expect_refusal(const Finished& finished, const Words& parts) {
    EXPECT_EQ(finished.status, DLGRAFT_ERROR_PERMISSION_DENIED) << finished;
    for (const std::string& part : parts) EXPECT_CONTAINS(finished.out, part);
  }

  // The first load writes the prepared image, and the second uses it.
  void expect_answer_with_and_without_cache(const Words& job, const std::string& answer) const {
    const TemporaryFolder cache;
    expect_answer(host(joined({"-m"}, job)), answer);
    expect_answer(host(joined({"-m", "-c", cache.path()}, job)), answer);
    expect_answer(host(joined({"-m", "-c", cache.path()}, job)), "prepared\n" + answer);
  }

  // Each job that takes a memfd, with its answer.
  std::vector<std::pair<Words, std::string>> copied_loads() const {
    return {{{"-s", "memory", "call", counter, "next"}, "1"},
            {{"-s", "memory", "call", fixture_path("hosts/libcxx_plugin.so"), "run"}, "42"},
            {{"-s", "offset", "call", folder.write("shifted", "." + read_file(counter)), "next"}, "1"},
            {{"call", fixture_path("hardened/libcounter_user.so"), "run", counter}, "42"},
            {{"call", fixture_path("hardened/libtext.so"), "run"}, "42"},
            {{"call", tls_dll, "run"}, "42"},
            {{"-s", "memory", "call", tls_dll, "run"}, "42"}};
  }

  const TemporaryFolder folder;
  const std::string counter = fixture_path("hardened/beside/libcounter.so");
  const std::string opener = fixture_path("hardened/libopener.so");
  const std::string caller = fixture_path("hardened/libcaller.so");
  const std::string system_host = fixture_path("hardened_natively/system_host");
  const std::string tls_dll = dll_path("plugin");
  const Words lazy_calls{"lazy", caller, fixture_path("hardened/libdefiner.so")};
  const std::string sum_of_lazy_calls = std::to_string(511 * 512 / 2);
};

INSTANTIATE_TEST_SUITE_P(By, Hardened, testing::Values("prctl", "filter"),
                         [](const auto& parameter) { return parameter.param; });

// ---- With default options ----

TEST_P(Hardened, EveryPluginKeepsItsRunPathNamespaceAndAllowList) {
  expect_answer(host({"crowd", opener, "1000"}), "1000");
  expect_answer(host({"crowd", opener, "300"}, {"execmem", "memfd_create"}), "300");
}

TEST_P(Hardened, PreparedPluginsDoToo) {
  expect_answer(host({"-c", folder.path(), "crowd", opener, "100"}), "100");
  expect_answer(host({"-c", folder.path(), "call", counter, "next"}), "1");
  expect_answer(host({"-c", folder.path(), "call", counter, "next"}), "prepared\n1");
}

TEST_P(Hardened, HundredsOfFunctionsAreBoundLazily) {
  expect_answer(host(lazy_calls), sum_of_lazy_calls);
  expect_answer(run(hardened({system_host, caller, "run"})), "42");
  expect_answer(command({"run", "--", system_host, caller, "run"}), "42");
}

TEST_P(Hardened, AReadOnlySegmentMayEndInZerosAsWithGlibc) {
  const std::string library = changed_counter(PF_R, [](Elf64_Phdr& segment) { segment.p_memsz += 16; });
  expect_answer(run(hardened({system_host, library, "next"})), "1");
  expect_answer(host({"call", library, "next"}), "1");
}

TEST_P(Hardened, AStaticHostNeedsNoFileOfItsOwn) {
  const Finished finished = static_crowd_in_empty_root({}, {"memfd_create"});
  if (finished.status == cannot_confine) GTEST_SKIP() << "this system allows neither chroot nor user namespaces";
  expect_answer(finished, "300");
}

TEST_P(Hardened, WithoutMremapThunksComeFromDlgraftsFile) {
  expect_answer(host(lazy_calls, {"mremap", "memfd_create"}), sum_of_lazy_calls);
  expect_answer(run(hardened({fixture_path("hardened_natively/static_host"), "crowd", opener, "300"}, {"mremap"})),
                "300");
}

TEST_P(Hardened, AnUpgradeOfDlgraftsFileIsNeverTakenForIt) {
  const std::string original = read_file(output_path("lib/libdlgraft.so"));
  const auto after_upgrade = [&](const Words& refusals) {
    const std::string library = folder.write("libdlgraft.so.1", original);
    const std::string upgrade = folder.write("libdlgraft.so.1.new", std::string(original.size(), 'x'));
    const Words program{"env", "LD_PRELOAD=" + library, fixture_path("hardened/host"), "-u", upgrade};
    return run(hardened(joined(program, {"crowd", opener, "100"}), refusals));
  };
  expect_answer(after_upgrade({}), "100");
  expect_refusal(after_upgrade({"mremap"}), {"not the file that dlgraft was loaded from"});
}

TEST_P(Hardened, ALoadFailsWithTheReasonIfNoThunkCanBeMade) {
  const Finished finished = static_crowd_in_empty_root({}, {"mremap"});
  if (finished.status == cannot_confine) GTEST_SKIP() << "this system allows neither chroot nor user namespaces";
  expect_refusal(finished, {"/libopener.so: cannot make a stub", "mremap: Operation not permitted",
                            "/proc/self/exe: cannot open", "dlgraft_options_set_use_memfd"});
  expect_answer(static_crowd_in_empty_root({"-m"}, {"mremap"}), "300");
  expect_refusal(static_crowd_in_empty_root({"-m"}, {"mremap", "memfd_create"}),
                 {"cannot make a stub", "memfd_create"});
}

// ---- Images that have to be copied ----

TEST_P(Hardened, WithoutTheOptionTheErrorNamesIt) {
  for (const auto& [job, answer] : copied_loads()) {
    expect_refusal(host(job), {"forbids executable mappings", "dlgraft_options_set_use_memfd", "--memfd"});
  }
  const TemporaryFolder cache;
  expect_answer(host({"-m", "-c", cache.path(), "call", tls_dll, "run"}), "42");
  expect_refusal(host({"-c", cache.path(), "call", tls_dll, "run"}), {"dlgraft_options_set_use_memfd"});
}

TEST_P(Hardened, WithTheOptionTheyRun) {
  for (const auto& [job, answer] : copied_loads()) {
    expect_answer(host(joined({"-m"}, job)), answer);
    expect_answer(host(joined({"-m"}, job), {"execmem", "MFD_EXEC"}), answer);
  }
}

TEST_P(Hardened, AStaticArchiveIsACopyToo) {
  const Words job{"call", fixture_path("hosts/libcounter.a"), "run"};
  expect_refusal(host(job), {"dlgraft_options_set_use_memfd"});
  expect_answer(host(joined({"-m"}, job)), "8");
}

TEST_P(Hardened, AFileThatCanBeMappedTakesNoMemfd) {
  expect_answer(host({"-m", "call", counter, "next"}, {"memfd_create"}), "1");
}

TEST_P(Hardened, ARefusedMemfdIsTheReason) {
  for (const auto& [job, answer] : copied_loads()) {
    expect_refusal(host(joined({"-m"}, job), {"memfd_create"}), {"forbids a memfd for code", "not permitted"});
  }
  expect_refusal(host({"-m", "call", tls_dll, "run"}, {"fcntl"}), {"cannot seal"});
}

TEST_P(Hardened, TheSysctlAgainstExecutableMemfdsIsRespected) {
  // The setting belongs to a PID namespace, here one that ends with the command.
  const auto at_level = [&](const std::string& level, const Words& program) {
    const std::string script = R"(echo "$0" > /proc/sys/vm/memfd_noexec && exec "$@")";
    return run(joined({"unshare", "--pid", "--fork", "sh", "-c", script, level}, program));
  };
  if (at_level("2", {"true"}).status != 0) GTEST_SKIP() << "vm.memfd_noexec takes root, and Linux 6.3";
  const Words program = hardened({fixture_path("hardened/host"), "-m", "call", tls_dll, "run"});
  expect_answer(at_level("1", program), "42");
  expect_refusal(at_level("2", program), {"vm.memfd_noexec"});
}

TEST_P(Hardened, ALimitOnFileSizesIsAnErrorAndNoSignal) {
  const Finished finished =
      run(joined({"prlimit", "--fsize=4096"}, hardened({fixture_path("hardened/host"), "-m", "call", tls_dll, "run"})));
  EXPECT_EQ(finished.status, DLGRAFT_ERROR_LIMIT_EXCEEDED) << finished;
  EXPECT_CONTAINS(finished.out, "RLIMIT_FSIZE");
}

TEST_P(Hardened, ANoexecMountIsStillRefused) {
  const TemporaryFolder mount;
  // The mount gets a copy of what `contents` has.
  const auto with_noexec = [&](const std::string& contents, const Words& arguments) {
    const std::string script =
        R"(mount -t tmpfs -o noexec,mode=700 none "$0" && cp -a "$1/." "$0" && shift && exec "$@")";
    return run(joined({"unshare", "-rm", "sh", "-c", script, mount.path(), contents},
                      hardened(joined({fixture_path("hardened/host"), "-m"}, arguments))));
  };
  if (with_noexec(folder.path(), {"call", counter, "next"}).status != 0) GTEST_SKIP() << "this user may mount nothing";
  folder.write("plugin.dll", read_file(tls_dll));
  folder.write("libtext.so", read_file(fixture_path("hardened/libtext.so")));
  folder.write("shifted", "." + read_file(counter));
  for (const Words& job : {Words{"call", mount / "plugin.dll", "run"}, Words{"call", mount / "libtext.so", "run"},
                           Words{"-s", "offset", "call", mount / "shifted", "next"}}) {
    expect_refusal(with_noexec(folder.path(), job), {"mounted noexec"});
  }
  // A prepared image there is passed over.
  const TemporaryFolder cache;
  expect_answer(host({"-m", "-c", cache.path(), "call", tls_dll, "run"}), "42");
  expect_answer(with_noexec(cache.path(), {"-c", mount.path(), "call", tls_dll, "run"}), "42");
}

TEST_P(Hardened, WritableCodeIsRefusedAsSuch) {
  const std::string library = changed_counter(PF_R | PF_W, [](Elf64_Phdr& segment) { segment.p_flags |= PF_X; });
  expect_refusal(host({"-m", "-s", "memory", "call", library, "next"}), {"both writable and executable"});
}

// ---- DLLs ----

TEST_P(Hardened, ADllHasItsThreadLocalData) { expect_answer_with_and_without_cache({"call", tls_dll, "run"}, "42"); }

TEST_P(Hardened, ADllThrowsAsItDoesElsewhere) {
  for (const std::string& dll : {dll_path("seh_msvc_exceptions"), dll_path("seh_mingw/exceptions")}) {
    if (!std::filesystem::exists(dll)) GTEST_SKIP() << "MinGW builds for x86-64 alone";
    const Finished plain = run({fixture_path("hardened/host"), "call", dll, "run"});
    ASSERT_TRUE(plain.out.ends_with("\n0\n")) << plain;
    expect_answer_with_and_without_cache({"call", dll, "run"}, plain.out.substr(0, plain.out.size() - 1));
  }
}

TEST_P(Hardened, PseudoRelocationsReachCodeAndConstants) {
  const std::string dll = dll_path("hardened/data_user");
  if (!std::filesystem::exists(dll)) GTEST_SKIP() << "MinGW builds for x86-64 alone";
  expect_answer_with_and_without_cache({"call", dll, "run"}, "42");
}

TEST_P(Hardened, ADllMayPatchItsConstantsButMakeNoCode) {
  for (const char* function : {"patches_its_constants", "cannot_make_code"}) {
    expect_answer(host({"-m", "call", dll_path("hardened/protections"), function}), "1");
  }
}

TEST_P(Hardened, DuckDbAnswers) {
  const std::string duckdb = output_path("../third-party/duckdb/duckdb.dll");
  if (!std::filesystem::exists(duckdb)) GTEST_SKIP() << "`make test-third-party` fetches duckdb.dll, on x86-64";
  expect_answer_with_and_without_cache({"sql", duckdb}, "499500");
}

// ---- The command ----

TEST_P(Hardened, CallHasZlibWorkOutAChecksum) {
  const std::string zlib = "/usr/x86_64-w64-mingw32/lib/zlib1.dll";
  if (!std::filesystem::exists(dll_path("hardened/data_user"))) GTEST_SKIP() << "zlib1.dll is for x86-64";
  expect_answer(command({"call", "--memfd", zlib, "crc32", "0", "hello", "5", "--returns", "ulong"}), "907060870");
}

TEST_P(Hardened, EachCommandThatLoadsTakesTheOption) {
  const RunSettings piped{.input = read_file(counter)};
  for (const Words& words : {Words{"load", "-"}, Words{"call", "-", "next", "--returns", "int"},
                             Words{"prepare", tls_dll, "--cache", folder / "cache"},
                             Words{"bench", fixture_path("hardened/libtext.so"), "--runs", "1"}}) {
    const Finished without = command(words, piped);
    EXPECT_EQ(without.status, 1) << without;
    EXPECT_CONTAINS(without.err, "--memfd");
    const Finished with = command(joined(words, {"--memfd"}), piped);
    EXPECT_EQ(with.status, 0) << with;
  }
  EXPECT_EQ(command({"prepare", tls_dll, "--cache", folder / "cache", "--memfd", "--host", system_host}).status, 2);
}

// ---- The memfd itself, in any process ----

// The line of /proc/self/maps for an address.
std::string mapping_at(const void* address) {
  std::istringstream lines(read_file("/proc/self/maps"));
  for (std::string line; std::getline(lines, line);) {
    void* start = nullptr;
    void* end = nullptr;
    if (std::sscanf(line.c_str(), "%p-%p", &start, &end) == 2 && start <= address && address < end) return line;
  }
  return "";
}

LoadedDll load_counter_from_memory(const std::string& name, bool uses_memfd) {
  const DllOptions options;
  dlgraft_options_set_use_memfd(options, uses_memfd);
  return load_bytes(read_file(fixture_path("hardened/beside/libcounter.so")), name.c_str(), options);
}

TEST(Memfd, IsNamedAndLastsOnlyAsAMapping) {
  EXPECT_LACKS(mapping_at(load_counter_from_memory("counter", false).symbol("next")), "memfd");
  const auto descriptors = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); };
  const auto before = descriptors();
  LoadedDll library = load_counter_from_memory("counter", true);
  EXPECT_CONTAINS(mapping_at(library.symbol("next")), " r-xp ");
  EXPECT_CONTAINS(mapping_at(library.symbol("next")), "/memfd:counter ");
  EXPECT_EQ(descriptors(), before);
  library.free();
  EXPECT_LACKS(read_file("/proc/self/maps"), "/memfd:counter ");
  EXPECT_CONTAINS(mapping_at(load_counter_from_memory(std::string(1000, 'n'), true).symbol("next")), "/memfd:nnnn");
}

TEST(Memfd, ADamagedPseudoRelocationIsLeftToTheDll) {
  const std::string dll = dll_path("hardened/data_user");
  if (!std::filesystem::exists(dll)) GTEST_SKIP() << "MinGW builds for x86-64 alone";
  const std::string sound = read_file(dll);
  using Entry = std::array<uint32_t, 3>;  // a slot, a place and its bits
  const auto entry_at = [](const void* bytes) {
    Entry entry;
    std::memcpy(&entry, bytes, sizeof entry);
    return entry;
  };
  size_t first = sizeof(Entry);
  while (entry_at(&sound.at(first - sizeof(Entry))) != Entry{0, 0, 1} || entry_at(&sound[first])[2] != 32) first += 4;
  const Entry original = entry_at(&sound[first]);

  // Whether a load keeps this in the place of the list's first entry, which is for code.
  const auto keeps = [&](const Entry& entry) {
    std::string bytes = sound;
    std::memcpy(&bytes[first], &entry, sizeof entry);
    const DllOptions options;
    dlgraft_options_set_use_memfd(options, true);
    dlgraft_options_set_run_code(options, false);
    dlgraft_options_add_search_path(options, fixture_path("windows/hardened").c_str());
    const LoadedDll loaded = load_bytes(bytes, "damaged.dll", options);
    return memmem(dlgraft_library_base(loaded), dlgraft_library_size(loaded), &entry, sizeof entry) != nullptr;
  };
  const auto [slot, place, bits] = original;
  EXPECT_FALSE(keeps(original));
  for (const Entry& damaged : {Entry{UINT32_MAX, place, bits}, Entry{slot, UINT32_MAX, bits}, Entry{slot, place, 0},
                               Entry{slot, place, 128}, Entry{slot, place, 8}}) {
    EXPECT_TRUE(keeps(damaged)) << testing::PrintToString(damaged);
  }
}

TEST(Memfd, IsSealed) {
  const LoadedDll library = load_counter_from_memory("counter", true);
  const std::string mapping = mapping_at(library.symbol("next"));
  const int file = open(("/proc/self/map_files/" + mapping.substr(0, mapping.find(' '))).c_str(), O_RDONLY);
  if (file < 0) GTEST_SKIP() << "only root may open a mapping's file";
  constexpr int seals = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL;
  EXPECT_EQ(fcntl(file, F_GET_SEALS) & seals, seals);
  close(file);
}

}  // namespace
}  // namespace dlgraft::test
