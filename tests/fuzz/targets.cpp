// The fuzz targets. DLGRAFT_FUZZ_TARGET names the one that runs.
#include <dlgraft/dlgraft.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "arch/aarch64/windows_unwind.h"
#include "arch/x86_64/windows_unwind.h"
#include "inspect/explain/explain.h"
#include "link/detached_image.h"
#include "link/ld_cache.h"
#include "loader/prepared/format.h"
#include "pe/directories.h"
#include "pe/exports.h"
#include "pe/relocations.h"

namespace dlgraft {
namespace {

// A view that a reader hands out must be readable to its end.
void touch(Bytes bytes) {
  [[maybe_unused]] static volatile std::byte sink;
  if (bytes.empty()) return;
  sink = bytes.data()[0];
  sink = bytes.data()[bytes.size() - 1];
}
void touch(std::string_view text) { touch(Bytes(text)); }
template <typename T>
void touch(std::span<const T> items) {
  touch(Bytes(items.data(), items.size_bytes()));
}

// Real tables are walked whole; one that claims a vast size would only waste the fuzzer's time.
constexpr size_t most_items = 256;

class NoDefinitions final : public link::Resolver {
  link::Binding resolve(const link::Object& importer, const elf::Symbol& symbol, elf::LookupPurpose) override {
    return elf::is_defined(symbol) ? link::Binding::to({&importer, &symbol}) : link::Binding();
  }
};

void read_elf(Bytes input) {
  auto detached = link::DetachedImage::read(link::Source::from_memory(input, "input"), nullptr);
  if (!detached) return;
  const link::Object object(std::move(detached->image), {0x7f0000000000}, "input");
  link::Relocator relocator(object);
  NoDefinitions resolver;
  std::vector<link::Fixup> fixups;
  if (relocator.apply_relative() && !relocator.apply_symbolic(resolver, fixups)) fixups.clear();

  // After relocation, which may have overwritten any of these tables.
  touch(object.image.build_id());
  object.image.wants_branch_guard();
  for (const elf::Dependency& dependency : object.image.dynamic().dependencies) touch(dependency.name);
  const elf::SymbolTable& symbols = object.image.symbols();
  touch(symbols.imports());
  for (const elf::Symbol& symbol : symbols.all().first(std::min(symbols.all().size(), most_items))) {
    const elf::SymbolQuery query(symbols.name_of(symbol), elf::LookupPurpose::address, symbols.version_of(symbol));
    symbols.find(query);
    symbols.find(elf::SymbolQuery(query.name));
    symbols.may_define(query.hash & ~1U);
  }
}

void read_pe(Bytes input) {
  const auto image = pe::Image::of_file(input);
  if (!image) return;
  if (const auto imports = pe::read_imports(*image)) {
    for (const pe::ImportedDll& dll : *imports) {
      for (const pe::Import& import : dll.imports) touch(import.symbol.name);
    }
  }
  const auto exports = pe::Exports::read(*image);
  if (const auto all = exports ? exports->list() : exports.error()) {
    for (const pe::NamedExport& entry : *all) {
      exports->find({entry.name, entry.ordinal});
      pe::Forwarder::parse(entry.forwarder);
    }
  }
  if (const auto table = pe::read_exception_table(*image)) touch(*table);
  (void)pe::read_tls(*image);
  (void)pe::read_load_config(*image);
  (void)pe::for_each_relocation(*image, [&](const pe::Relocation& relocation) {
    if (!fits(relocation.place.value, relocation.width(), image->headers().image_size)) std::abort();
  });
}

os::File file_with(Bytes input) {
  auto file = os::File::in_memory("input", {input.data(), input.size()});
  if (!file) std::abort();
  return std::move(*file);
}

void look_up_and_free(dlgraft_library* library) {
  if (library == nullptr) return;
  struct Walk {
    dlgraft_library* library;
    size_t count;
  } walk{library, 0};
  const auto look_up = [](const dlgraft_export* symbol, void* context) {
    Walk& state = *static_cast<Walk*>(context);
    if (symbol->name != nullptr) dlgraft_get_versioned_symbol(state.library, symbol->name, symbol->version, nullptr);
    return ++state.count < most_items;
  };
  dlgraft_list_exports(library, look_up, &walk);
  dlgraft_free_library(library);
}

void load(Bytes input) {
  dlgraft_options* options = dlgraft_options_new();
  dlgraft_namespace* space = dlgraft_namespace_new();
  dlgraft_options_set_namespace(options, space);
  dlgraft_options_set_run_code(options, false);
  dlgraft_options_add_search_path(options, "dependencies");
  // Most damaged names would otherwise end the load at the first import.
  dlgraft_options_set_resolver(
      options, [](const char* name, const char*, const char*, void* any) { return *name % 2 != 0 ? any : nullptr; },
      options);
  look_up_and_free(dlgraft_load_memory(input.data(), input.size(), "input", options, nullptr));
  look_up_and_free(dlgraft_load_fd(file_with(input).descriptor(), 0, 0, "input", options, nullptr));
  dlgraft_options_free(options);
  dlgraft_namespace_free(space);
}

void explain(Bytes input) {
  const os::File file = file_with(input);
  const auto graph = inspect::Graph::read(file.path_for_other_processes(), {.search_folders = {"dependencies"}});
  if (graph) (void)inspect::explain::explain(**graph);
}

class ImageBytes final : public arch::Memory {
 public:
  explicit ImageBytes(const pe::Image& image) : image_(image) {}
  bool copy(uint64_t position, void* out, size_t size) const override {
    return arch::BytesAt(image_.from(LinkAddress(position))).copy(0, out, size);
  }

 private:
  const pe::Image& image_;
};

template <typename Context, typename Function>
void unwind_each_function(const pe::Image& image, Bytes table, Bytes stack_bytes) {
  constexpr uint64_t stack_start = 0x10000;
  const ImageBytes bytes(image);
  const arch::BytesAt stack(stack_bytes, stack_start);
  const arch::UnwindTables<Function> tables{bytes, table.as_array<Function>()};
  for (const Function& entry : tables.functions.first(std::min(tables.functions.size(), most_items))) {
    for (const uint32_t offset : {0U, 1U, 4U, 8U, 16U, 40U, 100U}) {
      const Function* function = find_function(tables, entry.begin + offset);
      Context context{};
      context.sp() = stack_start;
      if (function != nullptr) unwind_function(tables, *function, entry.begin + offset, stack, context);
    }
  }
}

// Both interpreters get every table, whichever machine it claims to be for.
void unwind(Bytes input) {
  const auto image = pe::Image::of_file(input);
  if (!image) return;
  const auto table = pe::read_exception_table(*image);
  if (!table) return;
  unwind_each_function<arch::win_x64::Context, arch::win_x64::RuntimeFunction>(*image, *table, input);
  unwind_each_function<arch::win_arm64::Context, arch::win_arm64::RuntimeFunction>(*image, *table, input);
}

void read_ld_cache(Bytes input) {
  constexpr std::string_view hwcaps[] = {"x86-64-v3", "x86-64-v2"};
  const link::LdCache cache(input);
  for (const std::string_view name : {"libbase.so", "libplugin.so", "libz.so.1", ""}) {
    for (const uint16_t machine : {EM_X86_64, EM_AARCH64}) {
      touch(cache.find(name, *arch::for_elf_machine(machine), hwcaps));
    }
  }
}

// The input is the metadata alone. Its size and checksum are put right, or nothing would get past them.
void read_prepared(Bytes input) {
  namespace prepared = loader::prepared;
  (void)prepared::read_header(input, input.size());
  auto header = input.read<prepared::Header>(0);
  if (!header) return;
  std::vector<std::byte> copy(input.data(), input.data() + input.size());
  const Bytes bytes(copy.data(), copy.size());
  header->metadata_size = static_cast<uint32_t>(copy.size());
  header->metadata_checksum = prepared::metadata_checksum(bytes);
  std::memcpy(copy.data(), &*header, sizeof *header);
  const auto metadata = prepared::read_metadata(bytes, header->file_size);
  if (!metadata) return;
  for (const prepared::MemberView& member : metadata->members) {
    touch(member.path);
    touch(member.bindings);
    touch(member.places);
    touch(member.uses);
  }
}

// Writes the prepared image of a library, as a seed.
[[noreturn]] void prepare(const char* library, const char* folder) {
  dlgraft_options* options = dlgraft_options_new();
  dlgraft_options_set_cache_dir(options, folder);
  std::_Exit(dlgraft_load_library(library, options, nullptr) != nullptr ? 0 : 1);
}

void (*target)(Bytes) = nullptr;

}  // namespace
}  // namespace dlgraft

using namespace dlgraft;

// An input can name any path as a dependency, and merely opening a device can have an effect.
extern "C" int __real_open(const char* path, int flags, mode_t mode);
extern "C" int __wrap_open(const char* path, int flags, mode_t mode) {
  if (struct stat status; stat(path, &status) != 0 || S_ISREG(status.st_mode)) return __real_open(path, flags, mode);
  errno = ENOENT;
  return -1;
}

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  if (*count == 4 && std::string_view((*arguments)[1]) == "--prepare") prepare((*arguments)[2], (*arguments)[3]);
  const std::pair<std::string_view, void (*)(Bytes)> targets[] = {
      {"elf", read_elf},          {"pe", read_pe},    {"load", load},
      {"explain", explain},       {"unwind", unwind}, {"ld_cache", read_ld_cache},
      {"prepared", read_prepared}};
  const char* wanted = std::getenv("DLGRAFT_FUZZ_TARGET");
  for (const auto& [name, function] : targets) {
    if (wanted != nullptr && name == wanted) target = function;
  }
  if (target != nullptr) return 0;
  std::fputs("DLGRAFT_FUZZ_TARGET names no fuzz target\n", stderr);
  std::_Exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target(Bytes(data, size));
  return 0;
}
