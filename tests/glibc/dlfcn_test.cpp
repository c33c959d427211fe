// <dlgraft/dlfcn.h>, from the host and, by the plain names, from loaded code.
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstring>

#include "glibc/scenario.h"
#include "glibc/synthetic.h"
#include "glibc/worker.h"

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(Dlfcn);
SCENARIO_SUITE(PlainNames);

std::string sampler() { return elf_fixture("link_options/libbfd.so"); }
std::string lazy(const std::string& name) { return elf_fixture("lazy_binding/lib" + name + ".so"); }
std::string caller() { return elf_fixture("plain_dlfcn/libcaller.so"); }

template <typename Result = int>
Result call(void* function) {
  if (function == nullptr) throw std::runtime_error("no such function");
  return reinterpret_cast<Result (*)()>(function)();
}

int collect_module(dl_phdr_info* info, size_t size, void* modules) {
  EXPECT_GE(size, sizeof *info);
  static_cast<std::vector<dl_phdr_info>*>(modules)->push_back(*info);
  return 0;
}

std::vector<dl_phdr_info> modules_of(const Loader& loader) {
  std::vector<dl_phdr_info> modules;
  loader.iterate(collect_module, &modules);
  return modules;
}

SCENARIO(Dlfcn, ErrorsArePerThreadAndReadOnce) {
  EXPECT_STREQ(loader.last_error(), nullptr);
  EXPECT_EQ(loader.open("libabsent.so", RTLD_NOW), nullptr);
  Worker().run([&] { EXPECT_STREQ(loader.last_error(), nullptr); });
  EXPECT_CONTAINS(loader.last_error(), "libabsent.so");
  EXPECT_STREQ(loader.last_error(), nullptr);

  void* const library = loader.must_open(sampler());
  EXPECT_EQ(loader.find(library, "absent_symbol"), nullptr);
  EXPECT_CONTAINS(loader.last_error(), "absent_symbol");
  EXPECT_EQ(loader.find(library, "absent_symbol"), nullptr);
  EXPECT_NE(loader.find(library, "check"), nullptr);
  EXPECT_STREQ(loader.last_error(), nullptr) << "a success clears the error";
  EXPECT_NE(loader.refusal(sampler(), 0), "") << "neither LAZY nor NOW";
}

SCENARIO(Dlfcn, TheProgramsHandleSeesTheGlobalScope) {
  void* const program = loader.open(nullptr, RTLD_LAZY);
  ASSERT_NE(program, nullptr);
  EXPECT_EQ(loader.open("", RTLD_LAZY), program);
  void* const library = loader.must_open(sampler());
  for (void* const scope : {program, RTLD_DEFAULT}) {
    EXPECT_EQ(loader.find(scope, "puts"), reinterpret_cast<void*>(puts));
    EXPECT_NE(loader.find(scope, "host_note"), nullptr);
    EXPECT_EQ(loader.find(scope, "exported"), nullptr);
  }
  EXPECT_EQ(loader.must_open(sampler(), RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL), library);
  for (void* const scope : {program, RTLD_DEFAULT}) {
    EXPECT_EQ(loader.find(scope, "exported"), loader.find(library, "exported"));
  }
  EXPECT_EQ(loader.close(program), 0);
}

SCENARIO(Dlfcn, NextFromTheProgram) {
  EXPECT_EQ(loader.find(RTLD_NEXT, "getpid"), reinterpret_cast<void*>(getpid));
  EXPECT_EQ(loader.find(RTLD_NEXT, "host_interposed"), nullptr);
  loader.must_open(elf_fixture("symbol_binding/libplain.so"), RTLD_NOW | RTLD_GLOBAL);
  EXPECT_EQ(call(loader.find(RTLD_NEXT, "host_interposed")), 2);
}

SCENARIO(Dlfcn, GlobalLibraryLeavesTheScopeWhenItGoes) {
  const TemporaryFolder folder;
  const auto below = SyntheticLibrary("libbelow.so").defines("name", "below").write(folder);
  const auto user = SyntheticLibrary("libuser.so").refers("slot", "name").write(folder);
  void* const top = loader.must_open(SyntheticLibrary("libtop.so").needs(below).write(folder), RTLD_NOW | RTLD_GLOBAL);
  EXPECT_EQ(loader.refusal(user), "");
  EXPECT_EQ(loader.close(top), 0);
  EXPECT_CONTAINS(loader.refusal(user), "name");
}

SCENARIO(Dlfcn, NoloadCountsAndLoadsNothing) {
  EXPECT_EQ(loader.open(sampler().c_str(), RTLD_NOW | RTLD_NOLOAD), nullptr);
  EXPECT_STREQ(loader.last_error(), nullptr);
  void* const library = loader.must_open(sampler());
  EXPECT_EQ(loader.must_open("libbfd.so", RTLD_NOW | RTLD_NOLOAD), library);
  loader.close(library);
  EXPECT_TRUE(loader.is_loaded(sampler()));
  loader.close(library);
  EXPECT_FALSE(loader.is_loaded(sampler()));
}

SCENARIO(Dlfcn, CloseOfALibraryThatIsNotOpen) {
  void* const library = loader.must_open(elf_fixture("initializers/libbase.so"));
  loader.must_open(elf_fixture("initializers/libtop.so"));
  EXPECT_EQ(loader.close(library), 0);
  EXPECT_NE(loader.close(library), 0);
  EXPECT_STRNE(loader.last_error(), nullptr);
}

SCENARIO(Dlfcn, DeepbindPutsTheOwnGroupFirst) {
  const TemporaryFolder folder;
  const auto below = SyntheticLibrary("libbelow.so").defines("host_interposed", "below").write(folder);
  SyntheticLibrary top("libtop.so");
  top.needs(below).refers("own", "host_interposed").refers("hosts", "host_note");
  void* const library = loader.must_open(top.write(folder), RTLD_NOW | RTLD_DEEPBIND);
  EXPECT_STREQ(*static_cast<char**>(loader.find(library, "own")), "below");
  EXPECT_EQ(*static_cast<void**>(loader.find(library, "hosts")), dlsym(RTLD_DEFAULT, "host_note"));
}

SCENARIO(Dlfcn, LazyFunctionMayArriveLater) {
  EXPECT_CONTAINS(loader.refusal(lazy("caller"), RTLD_NOW), "late");
  void* const library = loader.must_open(lazy("caller"), RTLD_LAZY);
  EXPECT_EQ(call(loader.find(library, "works_without")), 1);
  void* const late = loader.must_open(lazy("late"), RTLD_NOW | RTLD_GLOBAL);
  EXPECT_EQ(call<double>(loader.find(library, "call_late")), 123456789 + 12345678.5);
  loader.close(late);
  EXPECT_EQ(call<double>(loader.find(library, "call_late")), 123456789 + 12345678.5);
  loader.close(library);
  EXPECT_FALSE(loader.is_loaded(lazy("late")));
}

SCENARIO(Dlfcn, LazyFunctionMayComeFromALaterUser) {
  const TemporaryFolder folder;
  void* const library = loader.must_open(lazy("caller"), RTLD_LAZY);
  loader.must_open(SyntheticLibrary("libtop.so").needs(lazy("caller")).needs(lazy("late")).write(folder), RTLD_LAZY);
  EXPECT_EQ(call<double>(loader.find(library, "call_late")), 123456789 + 12345678.5);
}

SCENARIO(Dlfcn, LazyFunctionThatIsStillMissingEndsTheProcess) {
  const TemporaryFolder folder;
  void* const library = loader.must_open(lazy("caller"), RTLD_LAZY);
  const int status = status_of_child([&] {
    if (std::freopen((folder / "errors").c_str(), "w", stderr) != nullptr)
      call<double>(loader.find(library, "call_late"));
    return 0;
  });
  EXPECT_EQ(status, loader.has(Difference::missing_function_aborts) ? 128 + SIGABRT : 127);
  EXPECT_CONTAINS(read_file(folder / "errors"), "late");
  EXPECT_CONTAINS(read_file(folder / "errors"), "libcaller.so");
}

SCENARIO(Dlfcn, LazyCoversNeitherDataNorALibraryThatAsksToBindNow) {
  const TemporaryFolder folder;
  EXPECT_CONTAINS(loader.refusal(SyntheticLibrary("a.so").refers("slot", "datum").write(folder), RTLD_LAZY), "datum");
  EXPECT_CONTAINS(loader.refusal(lazy("caller_now"), RTLD_LAZY), "late");
}

SCENARIO(Dlfcn, Dlvsym) {
  void* const library =
      loader.must_open(elf_fixture("symbol_versions/release2/libprovider.so"), RTLD_NOW | RTLD_GLOBAL);
  for (void* const scope : {library, RTLD_DEFAULT, RTLD_NEXT}) {
    EXPECT_EQ(call(loader.find_version(scope, "edition", "V1")), 21);
    EXPECT_EQ(loader.find_version(scope, "edition", "V3"), nullptr);
    EXPECT_CONTAINS(loader.last_error(), "V3");
  }
}

SCENARIO(Dlfcn, DladdrNamesFileAndSymbol) {
  for (const std::string variant : {"bfd", "sysv_hash", "low_base"}) {
    SCOPED_TRACE(variant);
    const std::string path = elf_fixture("link_options/lib" + variant + ".so");
    const Library library(loader, path);
    int* const array = &library.variable<int>("exported");
    Dl_info info{};
    ASSERT_NE(loader.locate(array + 3, &info), 0);
    EXPECT_EQ(info.dli_fname, path);
    EXPECT_EQ(std::memcmp(info.dli_fbase, ELFMAG, SELFMAG), 0);
    EXPECT_STREQ(info.dli_sname, "exported");
    EXPECT_EQ(info.dli_saddr, array);

    ASSERT_NE(loader.locate(library.variable<void*>("relative"), &info), 0) << "a static variable";
    EXPECT_STREQ(info.dli_sname, nullptr);
    EXPECT_EQ(info.dli_saddr, nullptr);

    void* extra = nullptr;
    ASSERT_NE(loader.locate_more(array, &info, &extra, RTLD_DL_SYMENT), 0);
    EXPECT_EQ(static_cast<Elf64_Sym*>(extra)->st_size, 4 * sizeof(int));
    const uint64_t linked_at = static_cast<Elf64_Sym*>(extra)->st_value;
    ASSERT_NE(loader.locate_more(array, &info, &extra, RTLD_DL_LINKMAP), 0);
    EXPECT_EQ(static_cast<link_map*>(extra)->l_addr + linked_at, reinterpret_cast<uintptr_t>(array));
  }
}

SCENARIO(Dlfcn, DladdrOutsideLoadedLibraries) {
  Dl_info info{};
  EXPECT_EQ(loader.locate(&info, &info), 0);
  ASSERT_NE(loader.locate(dlsym(RTLD_DEFAULT, "qsort_r"), &info), 0);
  EXPECT_CONTAINS(info.dli_fname, System::libc_file);
  EXPECT_STREQ(info.dli_sname, "qsort_r");
  ASSERT_NE(loader.locate(dlsym(RTLD_DEFAULT, "host_note"), &info), 0);
  EXPECT_STREQ(info.dli_fname, program_invocation_name);
  void* const gone = Library(loader, sampler()).address("check");
  EXPECT_EQ(loader.locate(gone, &info), 0);
}

SCENARIO(Dlfcn, DlinfoOfALibrary) {
  const std::string path = elf_fixture("tls_models/libdynamic.so");
  void* const library = loader.must_open(path);
  link_map* map = nullptr;
  ASSERT_EQ(loader.info(library, RTLD_DI_LINKMAP, &map), 0);
  EXPECT_EQ(map->l_name, path);
  EXPECT_EQ(static_cast<void*>(map), library) << "programs cast one to the other";
  Lmid_t space = -1;
  EXPECT_EQ(loader.info(library, RTLD_DI_LMID, &space), 0);
  EXPECT_EQ(space, LM_ID_BASE);

  constexpr int program_headers = 11;  // RTLD_DI_PHDR, which glibc has since 2.36
  const Elf64_Phdr* headers = nullptr;
  if (const int count = loader.info(library, program_headers, &headers); count > 0 || loader.is_dlgraft()) {
    ASSERT_GT(count, 0);
    const Elf64_Phdr* dynamic =
        std::find_if(headers, headers + count, [](auto& one) { return one.p_type == PT_DYNAMIC; });
    EXPECT_EQ(reinterpret_cast<uintptr_t>(map->l_ld), map->l_addr + dynamic->p_vaddr);
  }

  size_t module_id = 0;
  char* block = map->l_name;
  EXPECT_EQ(loader.info(library, RTLD_DI_TLS_MODID, &module_id), 0);
  EXPECT_NE(module_id, 0U);
  EXPECT_EQ(loader.info(library, RTLD_DI_TLS_DATA, &block), 0);
  EXPECT_EQ(static_cast<void*>(block), nullptr) << "not yet used by this thread";
  const char* const counter = static_cast<char*>(loader.find(library, "counter"));
  EXPECT_EQ(loader.info(library, RTLD_DI_TLS_DATA, &block), 0);
  EXPECT_TRUE(counter >= block && counter < block + 100);

  EXPECT_EQ(loader.info(library, 12345, &block), -1);
  EXPECT_STRNE(loader.last_error(), nullptr);
}

SCENARIO(Dlfcn, DlinfoOfTheHostsModules) {
  for (const char* name : {static_cast<const char*>(nullptr), "libc.so.6"}) {
    link_map* map = nullptr;
    ASSERT_EQ(loader.info(loader.open(name, RTLD_LAZY), RTLD_DI_LINKMAP, &map), 0);
    const auto* const real = static_cast<link_map*>(dlopen(name, RTLD_LAZY));
    EXPECT_STREQ(map->l_name, real->l_name);
    EXPECT_EQ(map->l_ld, real->l_ld);
    EXPECT_NE(map->l_next, nullptr) << "programs walk the list from here";
  }
}

SCENARIO(Dlfcn, TheProgramsHandleIsTheHeadOfTheList) {
  std::string names;
  for (auto* map = static_cast<link_map*>(loader.open(nullptr, RTLD_LAZY)); map; map = map->l_next)
    names += map->l_name;
  EXPECT_CONTAINS(names, System::libc_file);
}

SCENARIO(Dlfcn, DlinfoListsTheSearchPath) {
  void* const library = loader.must_open(caller());
  Dl_serinfo size{};
  ASSERT_EQ(loader.info(library, RTLD_DI_SERINFOSIZE, &size), 0);
  std::vector<uint64_t> buffer(size.dls_size / sizeof(uint64_t) + 1);
  auto* const list = static_cast<Dl_serinfo*>(std::memcpy(buffer.data(), &size, sizeof size));
  ASSERT_EQ(loader.info(library, RTLD_DI_SERINFO, list), 0);
  std::string folders;
  const Dl_serpath* const entries = list->dls_serpath;
  for (unsigned i = 0; i < list->dls_cnt; ++i) folders += std::string(entries[i].dls_name) + ":";
  EXPECT_CONTAINS(folders, elf_fixture("plain_dlfcn/private:"));
  EXPECT_CONTAINS(folders, ":" + System::default_folder() + ":");
}

SCENARIO(Dlfcn, IteratePhdr) {
  const auto before = modules_of(loader);
  EXPECT_STREQ(before.front().dlpi_name, modules_of(System::loader).front().dlpi_name) << "the program comes first";
  Library library(loader, sampler());
  const auto* const variable = static_cast<char*>(library.address("per_thread"));
  const auto during = modules_of(loader);
  ASSERT_EQ(during.size(), before.size() + 1);
  const dl_phdr_info& added = during.back();
  EXPECT_EQ(added.dlpi_name, sampler());
  const auto code = reinterpret_cast<uintptr_t>(library.address("check")) - added.dlpi_addr;
  EXPECT_TRUE(std::any_of(added.dlpi_phdr, added.dlpi_phdr + added.dlpi_phnum, [&](const Elf64_Phdr& header) {
    return header.p_type == PT_LOAD && (header.p_flags & PF_X) != 0 && code - header.p_vaddr < header.p_memsz;
  }));
  EXPECT_NE(added.dlpi_tls_modid, 0U);
  EXPECT_LT(static_cast<size_t>(variable - static_cast<char*>(added.dlpi_tls_data)), 8U);
  // Unwinders read the counts from the first module, to tell whether their caches still hold.
  EXPECT_GT(during.front().dlpi_adds, before.front().dlpi_adds);
  library.free();
  EXPECT_EQ(modules_of(loader).size(), before.size());
  EXPECT_GT(modules_of(loader).front().dlpi_subs, during.front().dlpi_subs);
  EXPECT_EQ(loader.iterate([](dl_phdr_info*, size_t, void*) { return 7; }, nullptr), 7);
}

SCENARIO(Dlfcn, DlmopenMakesSeparateCopies) {
  const std::string path = elf_fixture("symbol_binding/libplain.so");
  void* const plain = loader.must_open(path);
  EXPECT_EQ(loader.open_in(LM_ID_BASE, path.c_str(), RTLD_NOW), plain);
  void* const apart = loader.open_in(LM_ID_NEWLM, path.c_str(), RTLD_NOW);
  ASSERT_NE(apart, nullptr) << loader.last_error();
  EXPECT_NE(loader.find(apart, "call_interposed"), loader.find(plain, "call_interposed"));
  EXPECT_EQ(call(loader.find(apart, "call_interposed")), 2) << "it does not see the host";
  Lmid_t space = LM_ID_BASE;
  EXPECT_EQ(loader.info(apart, RTLD_DI_LMID, &space), 0);
  EXPECT_NE(space, LM_ID_BASE);
  EXPECT_EQ(loader.open_in(space, path.c_str(), RTLD_NOW), apart);
  EXPECT_EQ(loader.open_in(space + 1000, path.c_str(), RTLD_NOW), nullptr);
  EXPECT_EQ(loader.open_in(LM_ID_NEWLM, nullptr, RTLD_NOW), nullptr);
}

SCENARIO(PlainNames, SiblingByTheCallersRunpath) {
  EXPECT_NE(loader.refusal("libsibling.so"), "");
  const Library library(loader, caller());
  const auto last_error = reinterpret_cast<char* (*)()>(library.address("call_dlerror"));
  void* const sibling = library.call<void*>("call_dlopen", "libsibling.so", RTLD_NOW);
  ASSERT_NE(sibling, nullptr) << last_error();
  EXPECT_EQ(System::loader.is_loaded("libsibling.so"), !loader.has(Difference::absent_from_the_system_loaders_list));
  EXPECT_EQ(call(library.call<void*>("call_dlsym", sibling, "layer")), 3);
  EXPECT_EQ(call(loader.find(sibling, "layer")), 3) << "the host can use the plugin's handle";
  EXPECT_EQ(library.call<void*>("call_dlopen", "$ORIGIN/private/libsibling.so", RTLD_NOW), sibling);
  for (int count = 0; count < 2; ++count) EXPECT_EQ(library.call("call_dlclose", sibling), 0);
  EXPECT_FALSE(loader.is_loaded("libsibling.so"));
  EXPECT_EQ(library.call<void*>("call_dlopen", "libabsent.so", RTLD_NOW), nullptr);
  EXPECT_CONTAINS(last_error(), "libabsent.so");
}

SCENARIO(PlainNames, DefaultAndNextAreSeenFromTheCaller) {
  const Library library(loader, caller());
  EXPECT_EQ(call(library.call<void*>("call_dlsym", RTLD_DEFAULT, "layer")), 1);
  EXPECT_EQ(call(library.call<void*>("call_dlsym", RTLD_NEXT, "layer")), 2);
  EXPECT_EQ(library.call<void*>("call_dlsym", RTLD_NEXT, "getpid"), reinterpret_cast<void*>(getpid));
  EXPECT_EQ(library.call<void*>("call_dlsym", RTLD_NEXT, "host_note"), nullptr);
  EXPECT_NE(library.call<void*>("call_dlvsym", RTLD_DEFAULT, "dlopen", "GLIBC_2.34"), nullptr);
}

SCENARIO(PlainNames, DlopenThatALookupFoundServesTheSameLoader) {
  const Library library(loader, caller());
  const auto open =
      reinterpret_cast<void* (*)(const char*, int)>(library.call<void*>("call_dlsym", RTLD_NEXT, "dlopen"));
  void* const handle = open(sampler().c_str(), RTLD_NOW);
  EXPECT_EQ(handle, loader.must_open(sampler()));
}

SCENARIO(PlainNames, DefaultLookupKeepsWhatItFound) {
  const Library library(loader, caller());
  void* const global = loader.must_open(sampler(), RTLD_NOW | RTLD_GLOBAL);
  int* const found = library.call<int*>("call_dlsym", RTLD_DEFAULT, "exported");
  loader.close(global);
  ASSERT_TRUE(is_readable(found));
  EXPECT_EQ(*found, 5);
}

SCENARIO(PlainNames, HandleFromTheSystemLoaderStillWorks) {
  const Library library(loader, caller());
  void* const hosts = System::loader.must_open(sampler());
  EXPECT_EQ(library.call<void*>("call_dlsym", hosts, "check"), dlsym(hosts, "check"));
  EXPECT_EQ(library.call("call_dlclose", hosts), 0);
  EXPECT_FALSE(System::loader.is_loaded(sampler()));
}

SCENARIO(PlainNames, LoadedCodeFindsItself) {
  const Library library(loader, caller());
  Dl_info info{};
  ASSERT_NE(library.call("call_dladdr", library.address("layer"), &info), 0);
  EXPECT_EQ(info.dli_fname, caller());
  char origin[PATH_MAX] = "";
  EXPECT_EQ(
      library.call("call_dlinfo", library.call<void*>("call_dlopen", info.dli_fname, RTLD_NOW), RTLD_DI_ORIGIN, origin),
      0);
  EXPECT_EQ(origin, elf_fixture("plain_dlfcn"));
  std::vector<dl_phdr_info> modules;
  library.call("call_dl_iterate_phdr", collect_module, &modules);
  EXPECT_TRUE(std::ranges::any_of(modules, [](auto& module) { return module.dlpi_name == caller(); }));
}

SCENARIO(PlainNames, LoadsStayInTheCallersNamespace) {
  void* const library = loader.open_in(LM_ID_NEWLM, caller().c_str(), RTLD_NOW);
  ASSERT_NE(library, nullptr) << loader.last_error();
  const auto open = reinterpret_cast<void* (*)(const char*, int)>(loader.find(library, "call_dlopen"));
  Lmid_t spaces[2] = {-1, -2};
  loader.info(library, RTLD_DI_LMID, &spaces[0]);
  loader.info(open("libsibling.so", RTLD_NOW), RTLD_DI_LMID, &spaces[1]);
  EXPECT_EQ(spaces[0], spaces[1]);
  EXPECT_FALSE(loader.is_loaded("libsibling.so"));
}

}  // namespace
}  // namespace dlgraft::test
