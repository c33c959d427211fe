#include "link/problems.h"

#include <algorithm>

#include "base/demangle.h"
#include "link/bridging.h"
#include "link/detached_image.h"
#include "link/files.h"
#include "link/lookalikes.h"

namespace dlgraft::link {
namespace {

// An image chooses how many faults it has. These keep the time and the room for telling them bounded.
constexpr size_t longest_message = size_t{1} << 20;
constexpr size_t most_explained_imports = 256;
constexpr size_t most_later_copies = 64;
constexpr uint32_t longest_chain = 32;
constexpr size_t longest_version_name = 256;

Untrusted name_of(const elf::Version& version) { return {version.name.substr(0, longest_version_name)}; }

elf::SymbolQuery query_for(const Import& import) {
  const elf::SymbolTable& symbols = import.importer->image.symbols();
  return elf::SymbolQuery(symbols.name_of(*import.symbol), elf::LookupPurpose::call,
                          symbols.version_of(*import.symbol));
}

std::string describe_missing(const Import& import) { return "undefined symbol: " + describe(import); }

// Adds a paragraph for each import. Every line but the first of the message is indented.
void append_list(std::string& message, size_t count, FunctionRef<std::string(size_t)> paragraph_for) {
  size_t listed = 0;
  for (; listed < count && message.size() < longest_message; ++listed) {
    const std::string paragraph = paragraph_for(listed);
    for (std::string_view rest = paragraph; !rest.empty();)
      append(message, message.empty() ? "" : "\n  ", take_field(rest, "\n"));
  }
  if (listed < count) append(message, "\n  and ", count - listed, " more");
}

Lookalikes lookalikes_in(Objects scope, std::span<const std::string_view> missing) {
  Lookalikes lookalikes(missing);
  const bool has_cxx_names = std::ranges::any_of(missing, [](auto name) { return name.starts_with("_Z"); });
  for (const Object* object : scope) {
    // Whoever wants a C function has not forgotten to export it from the system's own libraries.
    if (!has_cxx_names && object->role != SystemRole::none) continue;
    const elf::SymbolTable& symbols = object->image.symbols();
    for (const elf::Symbol& symbol : symbols.all()) {
      if (elf::is_defined(symbol) && elf::is_offered(symbol)) lookalikes.offer(symbols.name_of(symbol), object->path());
    }
  }
  return lookalikes;
}

// Calls `visit` for the files of the same name that a search passed up for `winner`.
void for_each_later_copy(const Object& winner, LaterCopies later_copies, size_t& budget,
                         FunctionRef<void(const std::string& path, const elf::SymbolTable& symbols)> visit) {
  for (const std::string& path : later_copies(winner)) {
    if (budget == 0) return;
    --budget;
    const auto source = Files().open(path);
    if (!source) continue;
    if (const auto copy = DetachedImage::read(*source, &winner.image.architecture())) {
      visit(path, copy->image.symbols());
    }
  }
}

std::string shadowing(const Object& winner, std::string_view later) {
  return concat(Untrusted{winner.path()}, " was found first and lacks it, but ", Untrusted{later},
                ", later on the search path, has it");
}

// For a name that `scope` has, though not in the version that is wanted.
std::string other_version_in(Objects scope, std::string_view name) {
  const Definition other = find_in(scope, elf::SymbolQuery(name, elf::LookupPurpose::call));
  if (!other) return {};
  const elf::Version* version = other.object->image.symbols().version_of(*other.symbol);
  return concat(Untrusted{other.object->path()}, " has it, but ",
                version != nullptr ? "in version " : "with no version",
                version != nullptr ? name_of(*version) : Untrusted{});
}

void add_hint(std::string& text, const std::string& hint) {
  if (!hint.empty()) append(text, "\n  ", hint);
}

bool is_own(const elf::Version& version) { return !version.name.empty() && version.file.empty(); }

// "GLIBCXX_" for GLIBCXX_3.4.30. A name without a number is a family of its own.
std::string_view family_of(std::string_view version) {
  return version.substr(0, version.find_last_not_of("0123456789.") + 1);
}

// 2.9 comes before 2.10.
bool is_older(std::string_view a, std::string_view b) {
  while (!a.empty() || !b.empty()) {
    const std::string_view left = take_field(a, ".");
    const std::string_view right = take_field(b, ".");
    if (left != right) return left.size() != right.size() ? left.size() < right.size() : left < right;
  }
  return false;
}

// The newest version of the family that is needed; failing that, the last one that has a number.
const elf::Version* newest_version(const elf::SymbolTable& symbols, const elf::Version& needed) {
  const elf::Version* in_family = nullptr;
  const elf::Version* last = nullptr;
  for (const elf::Version& version : symbols.versions()) {
    if (!is_own(version)) continue;
    const std::string_view family = family_of(version.name);
    if (last == nullptr || family != version.name) last = &version;
    if (family == family_of(needed.name) && (in_family == nullptr || is_older(in_family->name, version.name))) {
      in_family = &version;
    }
  }
  return in_family != nullptr ? in_family : last;
}

[[gnu::cold]] Error version_error(const Object& importer, const elf::Version& needed, const Object& provider,
                                  LaterCopies later_copies) {
  Error error = fail(DLGRAFT_ERROR_VERSION_NOT_FOUND, Untrusted{importer.path()}, " needs version ", name_of(needed),
                     " of ", Untrusted{needed.file}, ", but the newest in ", Untrusted{provider.path()}, " is ",
                     name_of(*newest_version(provider.image.symbols(), needed)));
  std::string remedy;
  size_t budget = most_later_copies;
  for_each_later_copy(provider, later_copies, budget, [&](const std::string& path, const elf::SymbolTable& symbols) {
    if (remedy.empty() && symbols.defines_version(needed)) remedy = shadowing(provider, path);
  });
  if (remedy.empty() && is_c_library(provider.role)) remedy = advice_to_bridge(importer);
  add_hint(error.message, remedy.empty() ? "Use a newer copy of that library, or rebuild against this one" : remedy);
  return std::move(error).phrased(
      concat("version `", name_of(needed), "' not found (required by ", Untrusted{importer.path()}, ")"),
      provider.path());
}

// Its imports are judged one by one instead.
[[gnu::cold]] Result<void> check_bridged_version(const Object& importer, const elf::Version& needed) {
  if (bridge::accepts_version(needed.name)) return {};
  return fail(DLGRAFT_ERROR_VERSION_NOT_FOUND, Untrusted{importer.path()}, " needs version ", name_of(needed),
              ", which stands for a feature of glibc's loader that dlgraft does not know");
}

}  // namespace

std::string describe(const Import& import) {
  const elf::SymbolTable& symbols = import.importer->image.symbols();
  const elf::Version* version = symbols.version_of(*import.symbol);
  return concat(readable_symbol(symbols.name_of(*import.symbol)), " (",
                version != nullptr ? concat("version ", name_of(*version), ", ") : "", "needed by ",
                Untrusted{import.importer->path()}, ")");
}

std::vector<std::string> explain_missing(std::span<const Import> imports, const LookupContext& context) {
  std::vector<elf::SymbolQuery> queries;
  std::vector<std::string_view> names;
  for (const Import& import : imports.first(std::min(imports.size(), most_explained_imports))) {
    names.push_back(queries.emplace_back(query_for(import)).name);
  }
  std::vector<std::string> shadowed(queries.size());
  size_t budget = most_later_copies;
  for (const Object* object : context.scope) {
    for_each_later_copy(*object, context.later_copies, budget,
                        [&](const std::string& path, const elf::SymbolTable& symbols) {
                          for (size_t index = 0; index < queries.size(); ++index) {
                            if (shadowed[index].empty() && symbols.find(queries[index]))
                              shadowed[index] = shadowing(*object, path);
                          }
                        });
  }
  const Lookalikes lookalikes = lookalikes_in(context.scope, names);
  std::vector<std::string> texts;
  for (size_t index = 0; index < imports.size(); ++index) {
    std::string& text = texts.emplace_back(describe_missing(imports[index]));
    if (index >= queries.size()) continue;
    if (index == 0 || imports[index].importer != imports[index - 1].importer) {
      const Object& importer = *imports[index].importer;
      if (const auto fits = about(importer.path(), check_system(importer)); !fits) add_hint(text, fits.error().message);
    }
    if (const std::string reason = why_not_bridged(*imports[index].importer, queries[index]); !reason.empty()) {
      add_hint(text, reason);
      // Where the C library has the name, the bridge alone is the cause.
      const Definition namesake = find_in(context.scope, elf::SymbolQuery(names[index]));
      if (namesake && is_c_library(namesake.object->role)) continue;
    }
    const auto is_same_importer = [&](const Import& other) { return other.importer == imports[index].importer; };
    if (imports[index].importer->is_from_object_files && std::ranges::none_of(imports.first(index), is_same_importer)) {
      add_hint(text,
               "object files name no libraries; give each that they need to dlgraft_options_need_library (--need)");
    }
    add_hint(text, shadowed[index]);
    add_hint(text, other_version_in(context.scope, names[index]));
    if (const Definition elsewhere = find_in(context.loaded, queries[index])) {
      add_hint(text, concat(Untrusted{elsewhere.object->path()},
                            " is loaded and has it, but is not in scope; link against it, or promote it"));
    }
    add_hint(text, lookalikes.hint_for(names[index]));
  }
  return texts;
}

Error second_c_runtime(std::string_view soname) {
  return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{soname},
              ": the host has no such library, and a second C runtime cannot be loaded");
}

Result<void> check_system(const Object& object) {
  const platform::SystemProfile* const own = platform::system_of(object.image);
  if (own == nullptr || own == object.system || is_foreign(object.crossing)) return {};
  return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is built for ", own->name, ", but the host's C library is ",
              object.system->name);
}

Error blame_system(Error cause, const Object& importer, std::string_view dependency) {
  if (importer.system->libc.empty()) return cause;
  Result<void> fits = cause.is_restart ? Result<void>() : about(importer.path(), check_system(importer));
  if (fits) return cause;
  const platform::SystemProfile* const foreign = platform::system_named_by(dependency);
  if (foreign == nullptr) {
    add_hint(cause.message, fits.error().message);
    return cause;
  }
  Error error = fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{dependency}, ": it is ", foreign->name,
                     ", but the host's C library is ", importer.system->name, "; get a build for ",
                     importer.system->name, ", or load it from a ", foreign->name, " host");
  add_hint(error.message, advice_to_bridge(importer));
  return error;
}

Error no_export_table(std::string_view soname) {
  return fail(
      DLGRAFT_ERROR_UNSUPPORTED, Untrusted{soname},
      ": the host is a static program without an export table; link it with `pkg-config --libs dlgraft-static`");
}

Error no_backend(link::Format format) {
  const bool is_dll = format == link::Format::pe;
  return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is ", is_dll ? "a Windows DLL" : "an ELF library",
              ", and this host was linked without the ", is_dll ? "PE" : "ELF",
              " backend; link it with dlgraft or dlgraft-static, which have both");
}

Error wrong_format(Format found) {
  return bad_image(found == Format::pe ? "it is a Windows DLL, which an ELF library cannot link to"
                                       : "it is an ELF file, not a DLL");
}

Error dependency_error(Error cause, const Requester& requester) {
  if (cause.is_restart) return cause;
  if (cause.code == DLGRAFT_ERROR_FILE_NOT_FOUND) cause.code = DLGRAFT_ERROR_MISSING_DEPENDENCY;
  for (const Requester* above = &requester; above != nullptr && !above->is_program; above = above->parent.get()) {
    const uint32_t distance = requester.depth - above->depth;
    const bool is_top = above->parent == nullptr || above->parent->is_program;
    if (distance < longest_chain || is_top) {
      append(cause.message, distance == 0 ? "\n  It is needed by " : ", which is needed by ", Untrusted{above->name});
    } else if (distance == longest_chain) {
      cause.message += ", ...";
    }
  }
  return cause;
}

Error missing_symbols(std::span<const Import> imports, const LookupContext& context) {
  Error error{DLGRAFT_ERROR_UNRESOLVED_IMPORT, {}};
  // Demangling will ask this from deeper down, and a thread's first answer takes 3 KiB of stack.
  if (std::ranges::any_of(imports, [](const Import& import) { return query_for(import).name.starts_with("_Z"); })) {
    stack_left();
  }
  const auto explained = explain_missing(imports.first(std::min(imports.size(), most_explained_imports)), context);
  append_list(error.message, imports.size(), [&](size_t index) {
    return index < explained.size() ? explained[index] : describe_missing(imports[index]);
  });
  if (imports.empty()) return error;
  const elf::SymbolQuery first = query_for(imports[0]);
  return std::move(error).phrased(concat("undefined symbol: ", Untrusted{first.name},
                                         first.version ? concat(", version ", name_of(*first.version)) : ""),
                                  imports[0].importer->path());
}

Error denied_imports(std::span<const Import> imports) {
  Error error = fail(DLGRAFT_ERROR_IMPORT_DENIED, imports.size(), imports.size() > 1 ? " imports are" : " import is",
                     " not on the allow-list:");
  append_list(error.message, imports.size(), [&](size_t index) { return describe(imports[index]); });
  return error;
}

Error symbol_not_found(const elf::SymbolQuery& query, Objects scope) {
  Error error = fail(DLGRAFT_ERROR_SYMBOL_NOT_FOUND, "undefined symbol: ", Untrusted{query.name});
  if (query.version != nullptr) {
    append(error.message, ", version ", name_of(*query.version));
    add_hint(error.message, other_version_in(scope, query.name));
  }
  add_hint(error.message, lookalikes_in(scope, {&query.name, 1}).hint_for(query.name));
  return scope.empty() ? error : std::move(error).about(scope.front()->path());
}

Result<void> check_version(const Object& importer, const elf::Version& needed, const Object& provider,
                           LaterCopies later_copies) {
  const elf::SymbolTable& symbols = provider.image.symbols();
  if (symbols.provide_version(needed) || needed.is_weak) return {};
  if (importer.crossing != bridge::Crossing::none && is_c_library(provider.role))
    return check_bridged_version(importer, needed);
  if (std::ranges::none_of(symbols.versions(), is_own)) return {};
  return version_error(importer, needed, provider, later_copies);
}

}  // namespace dlgraft::link
