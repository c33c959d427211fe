// What the host decides about a load, and what it can ask about its plugins.
#include <dlfcn.h>
#include <dlgraft/plugins.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <thread>

#include "hosts/host.h"

namespace {
std::string notes;
}

void host_note(const char* event) { notes += std::string(event) + " "; }

namespace dlgraft::test {

std::string take_notes() { return std::exchange(notes, ""); }

namespace {

int made_up_pid() { return -5; }

class Policy : public testing::Test {
 protected:
  Policy() {
    take_notes();
    options_.set_namespace(space_).add_search_path(plugin_path("v1")).define_symbol("host_note", host_note);
  }

  Namespace space_;
  Options options_;
};

TEST_F(Policy, DefinedSymbolsComeBeforeTheHostsAndReachDependencies) {
  EXPECT_EQ(call(load("libclient_user.so"), "client_user_pid"), getpid());
  EXPECT_EQ(take_notes(), "start stop ");
  const auto louder = +[](const char*) { host_note("defined"); };
  Options options;
  options.define_symbol("getpid", made_up_pid).define_symbol("host_note", louder);
  EXPECT_EQ(call(load("libclient_user.so", options), "client_user_pid"), -5);
  EXPECT_EQ(take_notes(), "defined defined ");
}

TEST_F(Policy, DefinedSymbolsReachNestedLoadsAndDlsym) {
  const Library user = load("libuser.so", options_.define_symbol("getpid", made_up_pid));
  void* client = call<void*>(user, "user_open", plugin_path("libclient.so").c_str());
  EXPECT_EQ(reinterpret_cast<int (*)()>(call<void*>(user, "user_find", client, "client_pid"))(), -5);
  EXPECT_EQ(call<void*>(user, "user_find", RTLD_DEFAULT, "getpid"), reinterpret_cast<void*>(made_up_pid));
}

TEST_F(Policy, ChangingTheOptionsLeavesLoadedLibrariesAlone) {
  const Library user = load("libuser.so", options_);
  options_.define_symbol("getpid", made_up_pid);
  EXPECT_EQ(call<void*>(user, "user_find", RTLD_DEFAULT, "getpid"), reinterpret_cast<void*>(getpid));
}

TEST_F(Policy, AResolverIsAskedAboutWhatIsNotDefined) {
  std::string asked;
  const dlgraft_resolver resolver = [](const char* name, const char* version, const char* importer, void* context) {
    *static_cast<std::string*>(context) += std::string(importer) + " " + name + "@" + (version ? version : "") + "\n";
    return name == std::string("getpid") ? reinterpret_cast<void*>(made_up_pid) : nullptr;
  };
  const Library user = load("libclient_user.so", options_.set_resolver(resolver, &asked).allow_import("getppid"));
  EXPECT_EQ(call(user, "client_user_pid"), -5);
  EXPECT_EQ(call(user, "client_parent"), getppid());
  const bool has_versions = read_file(plugin_path("libclient.so")).find("GLIBC_2.") != std::string::npos;
  EXPECT_CONTAINS(asked, has_versions ? "/libclient.so getpid@GLIBC_2." : "/libclient.so getpid@\n");
  EXPECT_CONTAINS(asked, "/libclient_user.so client_pid@\n");
  EXPECT_LACKS(asked, "host_note");
}

TEST_F(Policy, ARefusalNamesEveryImportBeforeAnyCodeRuns) {
  const auto refused = Library::load(plugin_path("libclient_user.so"), Options().restrict_imports());
  ASSERT_EQ(refused.code(), DLGRAFT_ERROR_IMPORT_DENIED);
  for (const char* part : {"3 imports", "getpid", "getppid", "host_note", "libclient.so"}) {
    EXPECT_CONTAINS(refused.error().message(), part);
  }
  EXPECT_EQ(take_notes(), "");
  EXPECT_FALSE(is_mapped("libclient"));
}

TEST_F(Policy, ARefusalLeavesNoneOutOfHundreds) {
  const std::string bytes = read_file(Library::load("libstdc++.so.6").value().path());
  const auto refused =
      Library::load_memory(bytes.data(), bytes.size(), std::string(200, 'x'), options_.restrict_imports());
  ASSERT_EQ(refused.code(), DLGRAFT_ERROR_IMPORT_DENIED);
  EXPECT_GT(std::ranges::count(refused.error().message(), '\n'), 100);
  EXPECT_LACKS(refused.error().message(), " more");
}

TEST_F(Policy, GlobsAllowAndWeakImportsOffTheListAreNull) {
  EXPECT_EQ(call(load("libclient.so", options_.allow_import("getp*")), "client_has_getuid"), 0);
  EXPECT_EQ(call(load("libclient.so", options_.allow_import("get[t-v]?d")), "client_has_getuid"), 1);
}

TEST_F(Policy, TheAllowListHoldsForDlsymAndNestedLoads) {
  for (const char* glob : {"dl*", "malloc", "free", "stdout", "getpid"}) options_.allow_import(glob);
  const Library user = load("libuser.so", options_);
  for (void* handle :
       {static_cast<void*>(RTLD_DEFAULT), static_cast<void*>(RTLD_NEXT), call<void*>(user, "user_open", nullptr),
        call<void*>(user, "user_open", "libc.so.6"), call<void*>(user, "user_open", "libcounter.so.1")}) {
    EXPECT_EQ(call<void*>(user, "user_find", handle, "getpid"), reinterpret_cast<void*>(getpid));
    EXPECT_EQ(call<void*>(user, "user_find", handle, "getppid"), nullptr);
  }
  EXPECT_EQ(call<void*>(user, "user_open", plugin_path("libclient.so").c_str()), nullptr);
  EXPECT_EQ(take_notes(), "");
}

TEST_F(Policy, AFileCannotBeHadUnderTwoImportPolicies) {
  const Library client = load("libclient.so");
  EXPECT_EQ(Library::load(client.path(), Options().allow_import("*")).code(), DLGRAFT_ERROR_POLICY_CONFLICT);
  // As a dependency it would slip past the list.
  EXPECT_EQ(Library::load(plugin_path("libclient_user.so"), Options().restrict_imports()).code(),
            DLGRAFT_ERROR_POLICY_CONFLICT);
  EXPECT_TRUE(load("libclient.so", Options().add_search_path("/nowhere")) == client);
  EXPECT_TRUE(load("libclient.so", options_) != client);
}

TEST_F(Policy, WithoutRunningCodeNothingRunsAndNoNormalLoadGetsTheImage) {
  Library inert = load("libclient_user.so", options_.set_run_code(false));
  EXPECT_EQ(*inert.symbol<int>("client_resolver_calls").value(), 0);
  EXPECT_FALSE(inert.symbol<int()>("client_indirect"));
  EXPECT_EQ(take_notes(), "");
  const Library normal = load("libclient_user.so", options_.set_run_code(true));
  EXPECT_TRUE(normal != inert);
  EXPECT_EQ(call(normal, "client_call_indirect"), 5);
  inert = {};
  EXPECT_EQ(take_notes(), "start ");

  const Library counter =
      load_bytes(read_file(plugin_path("v2/libcounter.so.1")), "counter", options_.set_run_code(false));
  EXPECT_EQ(call(load("libuser.so", options_.set_run_code(true)), "user_version"), 1);
}

TEST_F(Policy, OptionsOnWhichACallFailedLoadNothing) {
  EXPECT_EQ(dlgraft_options_allow_import(options_.get(), nullptr), DLGRAFT_ERROR_INVALID_ARGUMENT);
  const auto refused = Library::load(plugin_path("libclient.so"), options_.allow_import("*"));
  ASSERT_EQ(refused.code(), DLGRAFT_ERROR_INVALID_ARGUMENT);
  EXPECT_CONTAINS(refused.error().message(), "dlgraft_options_allow_import");
}

// ---- What a plugin host needs ----

using Plugins = Policy;

TEST_F(Plugins, AFolderLoadsInOrderEachFileOnceAndPastBadOnes) {
  const TemporaryFolder folder;
  const std::string counter = read_file(plugin_path("v1/libcounter.so.1"));
  for (const char* name :
       {"e.so.1.2", "a.so", "a.so.debug", "a.so.", ".hidden.so", "so", "notes.txt", "d.so/inner.so"}) {
    folder.write(name, counter);
  }
  folder.write("b.so", "no library");
  folder.write("c.DLL", read_file(fixture_path("windows/plugin.dll")));
  ASSERT_EQ(symlink("e.so.1.2", (folder / "e.so.1").c_str()) + symlink("gone", (folder / "f.so").c_str()), 0);
  struct Walk {
    std::string report;
    std::vector<Library> kept;
  } walk;
  const dlgraft_plugin_visitor visit = [](const char* path, dlgraft_library* library, const dlgraft_error* error,
                                          void* context) {
    auto& [report, kept] = *static_cast<Walk*>(context);
    report += std::string(std::string_view(path).substr(std::string_view(path).rfind('/') + 1)) + "=";
    report += (library != nullptr ? std::to_string(call(kept.emplace_back(library), "run"))
                                  : "error " + std::to_string(dlgraft_error_code(error))) +
              " ";
    return true;
  };
  EXPECT_EQ(dlgraft_load_folder(folder.path().c_str(), options_.get(), visit, &walk, nullptr), DLGRAFT_OK);
  EXPECT_EQ(walk.report, "a.so=8 b.so=error 7 c.DLL=42 d.so=error 7 e.so.1=8 f.so=error 4 ");
  EXPECT_EQ(space_.libraries().value().size(), 3);
  walk.kept.clear();

  int visits = 0;
  const dlgraft_plugin_visitor stop = [](const char*, dlgraft_library*, const dlgraft_error*, void* count) {
    return ++*static_cast<int*>(count) == 0;
  };
  EXPECT_EQ(dlgraft_load_folder(folder.path().c_str(), options_.get(), stop, &visits, nullptr), DLGRAFT_OK);
  EXPECT_EQ(visits, 1);
  EXPECT_EQ(space_.libraries().value().size(), 0);

  dlgraft_error* error = nullptr;
  EXPECT_EQ(dlgraft_load_folder((folder / "none").c_str(), nullptr, stop, &visits, &error),
            DLGRAFT_ERROR_FILE_NOT_FOUND);
  EXPECT_CONTAINS(dlgraft_error_message(error), folder / "none");
  dlgraft_error_free(error);
}

TEST_F(Plugins, EntryPointsAreRequiredOrOptionalAndTheLibrarysOwn) {
  const Library user = load("libuser.so", options_);
  int (*version)() = nullptr;
  int (*extra)() = made_up_pid;
  int (*inherited)() = made_up_pid;
  dlgraft_entry_point points[] = {
      {"user_version", &version, true}, {"user_extra", &extra, false}, {"counter_next", &inherited, false}};
  ASSERT_EQ(dlgraft_get_entry_points(user.get(), points, 3, nullptr), DLGRAFT_OK);
  EXPECT_EQ(version(), 1);
  EXPECT_EQ(extra, nullptr);
  EXPECT_EQ(inherited, nullptr);

  points[1].is_required = points[2].is_required = true;
  dlgraft_error* error = nullptr;
  EXPECT_EQ(dlgraft_get_entry_points(user.get(), points, 3, &error), DLGRAFT_ERROR_SYMBOL_NOT_FOUND);
  EXPECT_CONTAINS(dlgraft_error_message(error),
                  "libuser.so: it lacks required entry points:\n  undefined symbol: user_extra\n  counter_next");
  EXPECT_EQ(version, nullptr);
  dlgraft_error_free(error);
  EXPECT_EQ(dlgraft_get_entry_points(nullptr, points, 3, nullptr), DLGRAFT_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(dlgraft_get_entry_points(user.get(), nullptr, 1, nullptr), DLGRAFT_ERROR_INVALID_ARGUMENT);
}

TEST_F(Plugins, FileNamesFollowThePlatform) {
  const auto name_for = [](dlgraft_format format, const char* version, size_t room = 32) {
    std::string buffer(33, '?');
    const size_t length = dlgraft_make_file_name(buffer.data(), room, format, "gpu", version);
    EXPECT_EQ(buffer[room], '?');
    return buffer.c_str() + (" " + std::to_string(length));
  };
  EXPECT_EQ(name_for(DLGRAFT_FORMAT_NATIVE, "11.0"), "libgpu.so.11.0 14");
  EXPECT_EQ(name_for(DLGRAFT_FORMAT_ELF, nullptr), "libgpu.so 9");
  EXPECT_EQ(name_for(DLGRAFT_FORMAT_PE, "11"), "gpu11.dll 9");
  EXPECT_EQ(name_for(DLGRAFT_FORMAT_PE, ""), "gpu.dll 7");
  EXPECT_EQ(name_for(DLGRAFT_FORMAT_ELF, "1", 5), "libg 11");
  EXPECT_EQ(name_for(dlgraft_format{}, "1"), " 0");
  EXPECT_EQ(dlgraft_make_file_name(nullptr, 0, DLGRAFT_FORMAT_ELF, "z", "1"), 9);
}

TEST_F(Plugins, AKeptLibraryOutlivesItsHandlesAndItsNamespace) {
  int (*next)() = nullptr;
  {
    const Library counter = load_bytes(read_file(plugin_path("v1/libcounter.so.1")), "kept", in_new_namespace());
    next = counter.symbol<int()>("counter_next").value().get();
    EXPECT_EQ(next(), 1);
    EXPECT_EQ(counter.keep(), DLGRAFT_OK);
  }
  EXPECT_EQ(next(), 2);
}

TEST_F(Plugins, LibrariesAndTheirExportsAreListed) {
  const Library user = load("libuser.so", options_);
  const auto names_of = [](const std::vector<Library>& list) {
    std::string names;
    for (const Library& library : list) names += library.name() + std::string(" ");
    return names;
  };
  EXPECT_EQ(names_of(space_.libraries().value()), "libuser.so libcounter.so.1 ");
  EXPECT_LACKS(names_of(libraries().value()), "libuser.so");
  EXPECT_CONTAINS(names_of(user.dependencies().value()), "libcounter.so.1 libc.so");
  std::vector<std::string> exports;
  for (const Export& symbol : user.exports().value()) exports.push_back(symbol.name + (symbol.is_function ? "()" : ""));
  std::erase_if(exports, [](const std::string& name) { return name == "_init()" || name == "_fini()"; });
  std::ranges::sort(exports);
  EXPECT_EQ(exports, (std::vector<std::string>{"run()", "user_find()", "user_open()", "user_version()"}));
}

TEST_F(Plugins, ThousandsOfLookupsFromTwoThreadsKeepGivingWhatDlsymGives) {
  dlgraft_library* library = dlgraft_load_library("libstdc++.so.6", nullptr, nullptr);
  void* reference = dlopen("libstdc++.so.6", RTLD_NOW | RTLD_NOLOAD);
  std::map<std::string, void*> expected;
  const auto add = [](const dlgraft_export* symbol, void* names) {
    if (symbol->is_function) (*static_cast<decltype(expected)*>(names))[symbol->name] = nullptr;
    return true;
  };
  ASSERT_EQ(dlgraft_list_exports(library, add, &expected), DLGRAFT_OK);
  ASSERT_GT(expected.size(), 3000U);
  for (auto& [name, address] : expected) address = dlsym(reference, name.c_str());
  const auto look_up_all = [&] {
    for (int pass = 0; pass < 3; ++pass) {
      for (const auto& [name, address] : expected) {
        ASSERT_EQ(dlgraft_get_symbol(library, name.c_str(), nullptr), address) << name;
        ASSERT_EQ(dlgraft_get_symbol(library, std::string(name).replace(name.size() / 4, 1, "?").c_str(), nullptr),
                  nullptr);
      }
    }
  };
  std::thread other(look_up_all);
  look_up_all();
  other.join();
  dlgraft_free_library(library);
}

// ---- The C++ layer ----

using CxxLayer = Policy;

TEST_F(CxxLayer, ASymbolKeepsItsLibraryLoaded) {
  Symbol<int()> copy;
  {
    const Symbol<int()> symbol = load("libclient.so", options_).symbol<int()>("client_pid").value();
    copy = symbol;
  }
  EXPECT_EQ(copy(), getpid());
  EXPECT_EQ(take_notes(), "start ");
  copy = {};
  EXPECT_EQ(take_notes(), "stop ");
}

TEST_F(CxxLayer, FailuresAreValuesUntilTheValueIsAskedFor) {
  const Result<Library> missing = Library::load("libnowhere.so");
  EXPECT_EQ(missing.code(), DLGRAFT_ERROR_FILE_NOT_FOUND);
  EXPECT_CONTAINS(missing.error().what(), "libnowhere.so");
  EXPECT_THROW((void)missing.value(), Error);
  const Library client = load("libclient.so", options_);
  EXPECT_EQ(client.symbol<int>("absent").code(), DLGRAFT_ERROR_SYMBOL_NOT_FOUND);
  EXPECT_FALSE(client.find<int()>("absent"));
  EXPECT_TRUE(client.find<int()>("client_pid"));
  EXPECT_EQ(Library().symbol<int>("any").code(), DLGRAFT_ERROR_INVALID_ARGUMENT);
  // Options that have been moved from must not pass for ones that allow everything.
  const Options taken = std::move(options_);
  EXPECT_FALSE(Library::load(client.path(), options_));
}

}  // namespace
}  // namespace dlgraft::test
