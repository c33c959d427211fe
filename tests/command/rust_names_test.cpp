// Rust's mangled names, rustc's own and hostile ones.
#include <utility>

#include "command/command.h"

namespace dlgraft::test {
namespace {

std::string rust_library(const std::string& scheme) { return fixture("languages/librust_" + scheme + ".so"); }

// As `symbols --demangle` gives it. The command has a few seconds and a small stack.
std::string demangled_by_command(const std::string& name) {
  const TemporaryFolder folder;
  const std::string library = folder.write("libx.so", library_that_imports(name));
  const Finished finished =
      run_shell(R"(ulimit -t 10 -s 1024; "$0" symbols "$1" --dynamic --demangle --json)", {library});
  EXPECT_EQ(finished.status, 0) << finished.err << name;
  return run({"jq", "-j", R"jq(.symbols[] | select(.name | test("^_[RZ]")).demangled)jq"}, {.input = finished.out}).out;
}

// A back reference of the v0 scheme, to an offset after "_R".
std::string back_reference(size_t offset) {
  constexpr std::string_view digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return std::string{'B', digits[(offset - 1) / 62], digits[(offset - 1) % 62], '_'};
}

// a::f::<FIRST, (FIRST, FIRST), ...>, in which each argument is a pair of the one before.
std::string doubling_tuples(unsigned levels, const std::string& first = "h") {
  std::string name = "INvC1a1f";
  size_t last = name.size();
  name += first;
  for (unsigned level = 0; level < levels; ++level) {
    const std::string earlier = back_reference(std::exchange(last, name.size()));
    name.append("T").append(earlier).append(earlier).append("E");
  }
  return "_R" + name + "E";
}

TEST(RustNames, AreThoseOfNm) {
  for (const char* scheme : {"legacy", "v0"}) {
    const Finished compared = run_shell(R"sh(
        diff <(nm -C "$1" | cut -c20- | grep :: | LC_ALL=C sort -u) \
             <("$0" symbols "$1" --demangle --json | jq -r '.symbols[] | select(.type != "FILE").demangled' |
               grep :: | LC_ALL=C sort -u))sh",
                                        {rust_library(scheme)});
    EXPECT_EQ(compared.status, 0) << compared;
  }
}

TEST(RustNames, ReadAsInTheSource) {
  const std::string legacy = run_dlgraft({"symbols", rust_library("legacy"), "--demangle"}).out;
  const std::string v0 = run_dlgraft({"symbols", rust_library("v0"), "--demangle"}).out;
  for (const char* name : {" <shapes::Square<u32> as shapes::Area>::area\n", " shapes::BUDGETLIMITS_ALL\n"}) {
    EXPECT_CONTAINS(legacy, name);
    EXPECT_CONTAINS(v0, name);
  }
  EXPECT_CONTAINS(legacy, " shapes::total::{{closure}}\n");
  EXPECT_CONTAINS(v0, " shapes::apply::<shapes::total::{closure#0}>\n");
  EXPECT_CONTAINS(v0, " shapes::apply::<for<'a> fn(&'a u32) -> u32>\n");
  EXPECT_CONTAINS(v0, " shapes::größe\n");
  EXPECT_CONTAINS(run_dlgraft({"symbols", rust_library("v0")}).out, "6shapes16BUDGETLIMITS_ALL\n");
}

TEST(RustNames, AreKnownToEveryCommandThatDemangles) {
  const TemporaryFolder folder;
  for (const std::string name : {"_RNvCs1234_5audio4play", "_ZN5audio4play17h0123456789abcdefE"}) {
    const std::string library = folder.write("libx.so", library_that_imports(name));
    EXPECT_CONTAINS(run_dlgraft({"check", library}).out, name + " [audio::play]");
    EXPECT_CONTAINS(run_dlgraft({"load", library}).err, name + " [audio::play]");
    EXPECT_CONTAINS(run_dlgraft({"explain", library, "--symbol", "audio::play", "--demangle"}).out, " audio::play ");
    EXPECT_EQ(query({"explain", library, "--follow", "audio::play"}, ".imports[0].symbol"), name);
    EXPECT_EQ(run_dlgraft({"explain", library, "--html", folder / "page.html"}).status, 0);
    EXPECT_CONTAINS(read_file(folder / "page.html"), "\"audio::play\"");
  }
}

TEST(RustNames, StayMangledIfTheyWouldExplode) {
  EXPECT_EQ(demangled_by_command(doubling_tuples(2)), "a::f::<u8, (u8, u8), ((u8, u8), (u8, u8))>");
  for (const std::string& name : {
           doubling_tuples(90),
           doubling_tuples(90, "C0"),                         // of a crate with no name
           doubling_tuples(80, "Cu9gre_6ka8i"),               // of Punycode
           std::string("_RNvB_1a"),                           // refers to itself
           std::string("_RINvC1a1fDB8_EL_E"),                 // so does a trait
           std::string("_RINvC1a1fKB8_E"),                    // and a constant
           std::string("_RINvC1a1fFGzzzzzzzzzz_EuE"),         // a binder with 2^58 lifetimes
           std::string("_RNvC1a1fINvC1a1fFGzzzzzzzzzz_EuE"),  // the same where nothing is printed
           std::string("_RNvMINvC1a1fDGzzzzzzzzzz_EL_Eh1f"),
           std::string("_RNvC1a18446744073709551615f"),
           std::string("_R"),
       }) {
    EXPECT_EQ(demangled_by_command(name), name);
  }
  EXPECT_EQ(demangled_by_command("_RINvC1a1f" + std::string(980, 'R') + "hE"),
            "a::f::<" + std::string(980, '&') + "u8>");
}

TEST(RustNames, KeepTheLettersOfABinderInIdentifiersAndHashes) {
  EXPECT_EQ(demangled_by_command("_RNvCs3FGk9aBcdef_1a13CFGREGISTER_X"), "a::CFGREGISTER_X");
}

TEST(RustNames, StayText) {
  const TemporaryFolder folder;
  // Punycode for U+202E, which reverses the text after it, and the escape for DEL.
  for (const auto& [name, shown] :
       {std::pair("_RNvC1au6ab_g4t", "a::a\\xe2\\x80\\xaeb"), std::pair("_ZN6a$u7f$17h0123456789abcdefE", "a\\x7f")}) {
    const std::string library = folder.write("libx.so", library_that_imports(name));
    EXPECT_CONTAINS(run_dlgraft({"symbols", library, "--demangle"}).out, shown);
    EXPECT_CONTAINS(run_dlgraft({"explain", library, "--demangle"}).out, shown);
    EXPECT_CONTAINS(run_dlgraft({"check", library}).out, shown);
  }
}

}  // namespace
}  // namespace dlgraft::test
