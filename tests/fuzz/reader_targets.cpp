// The targets that call a reader directly.
#include <zlib.h>

#include <vector>

#include "fuzz/targets.h"
#include "inspect/module.h"
#include "link/ld_cache.h"
#include "link/relocate.h"
#include "pe/directories.h"
#include "pe/exports.h"
#include "pe/imports.h"
#include "pe/relocations.h"
#include "win32/arch/aarch64/windows_unwind.h"
#include "win32/arch/x86_64/windows_unwind.h"

namespace dlgraft::fuzz {
namespace {

// Null if it is refused.
std::unique_ptr<inspect::Module> module_of(Bytes input) {
  auto module = inspect::Module::read(link::Source::from_memory(input, "input"), nullptr, link::Programs::refused);
  return module ? std::move(*module) : nullptr;
}

class NoDefinitions final : public link::Resolver {
  link::Binding resolve(const link::Object& importer, const elf::Symbol& symbol, elf::LookupPurpose) override {
    return elf::is_defined(symbol) ? link::Binding::to({&importer, &symbol})
                                   : link::Binding{link::Binding::Kind::absent, 0, {}};
  }
};

class ImageBytes final : public arch::Memory {
 public:
  explicit ImageBytes(const pe::Image& image) : image_(image) {}
  bool copy(uint64_t position, void* out, size_t size) const override {
    return arch::BytesAt(image_.from(LinkAddress(position))).copy(0, out, size);
  }

 private:
  const pe::Image& image_;
};

// Large enough for most frames, and each word points into it again.
class Stack final : public arch::Memory {
 public:
  static constexpr uint64_t size = 1 << 24;
  static constexpr uint64_t middle = size / 2;

  bool copy(uint64_t position, void* out, size_t count) const override {
    static constexpr uint64_t words[] = {middle, middle, middle, middle};
    return fits(position, count, size) && arch::BytesAt(Bytes(words, sizeof words)).copy(0, out, count);
  }
};

std::span<uint64_t> registers_of(arch::win_x64::Context& context) { return context.r; }
std::span<uint64_t> registers_of(arch::win_arm64::Context& context) { return context.x; }

template <typename Context, typename SavedAt, typename Function>
bool unwind_each_function(const pe::Image& image, Bytes table) {
  constexpr size_t most_functions = 32;
  const ImageBytes bytes(image);
  const arch::UnwindTables<Function> tables{bytes, table.as_array<Function>()};
  bool has_unwound = false;
  for (const Function& entry : tables.functions.first(std::min(tables.functions.size(), most_functions))) {
    // Before an entry lies the epilogue of the last one.
    for (const uint32_t offset : {0U, 1U, 4U, 8U, 16U, 40U, 100U, -1U, -4U, -8U, -12U, -20U}) {
      const Function* function = find_function(tables, entry.begin + offset);
      if (function == nullptr) continue;
      Context context{};
      SavedAt saved_at{};
      std::ranges::fill(registers_of(context), context.sp() = Stack::middle);
      has_unwound |= unwind_function(tables, *function, entry.begin + offset, Stack(), context, &saved_at).has_value();
    }
  }
  return has_unwound;
}

}  // namespace

bool read_elf(Bytes input) {
  const auto module = module_of(input);
  if (module == nullptr || !module->object) return false;
  link::Object& object = *module->object;
  object.bias = {0x7f0000000000};
  link::Relocator relocator(object);
  NoDefinitions resolver;
  link::Fixups fixups;
  const bool is_relocated = relocator.apply_relative() && relocator.apply_symbolic(resolver, fixups);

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
  return is_relocated;
}

bool read_pe(Bytes input) {
  const auto module = module_of(input);
  if (module == nullptr || !module->dll) return false;
  const pe::Image* const image = &module->dll->image;
  const auto imports = pe::read_imports(*image);
  if (imports) {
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
  const auto tls = pe::read_tls(*image);
  const auto config = pe::read_load_config(*image);
  const auto relocations = pe::for_each_relocation(*image, [&](const pe::Relocation& relocation) {
    if (!fits(relocation.place.value, relocation.width(), image->headers().image_size)) std::abort();
  });
  return imports && exports && tls && config && relocations;
}

bool unwind(Bytes input) {
  namespace x64 = arch::win_x64;
  namespace arm64 = arch::win_arm64;
  const auto module = module_of(input);
  if (module == nullptr || !module->dll) return false;
  const pe::Image* const image = &module->dll->image;
  const auto table = pe::read_exception_table(*image);
  if (!table) return false;
  return arch::for_pe_machine(static_cast<uint16_t>(image->headers().machine)) == &arch::x86_64
             ? unwind_each_function<x64::Context, x64::SavedAt, x64::RuntimeFunction>(*image, *table)
             : unwind_each_function<arm64::Context, arm64::SavedAt, arm64::RuntimeFunction>(*image, *table);
}

// Walks the tree, and reads each file. One that verifies must read the same in pieces as whole.
bool read_zip(Bytes input) {
  const link::OfferedArchive offered[] = {{"/input", input}};
  link::Files files({.offered = offered,
                     .zlib = {reinterpret_cast<void*>(inflateInit2_), reinterpret_cast<void*>(inflate),
                              reinterpret_cast<void*>(inflateEnd)}});
  std::vector<std::string> paths{"/input!"};
  bool is_sound = true;
  for (size_t index = 0; index < std::min(paths.size(), most_items); ++index) {
    const std::string path = paths[index];
    files.examine(path);
    if (const auto names = files.list(path)) {
      for (const std::string& name : *names) paths.push_back(join_path(path, name));
      continue;
    }
    const auto source = files.open(path);
    const bool is_whole = source && source->verify();
    is_sound &= is_whole;
    if (!is_whole) continue;
    std::string contents(source->size(), '\0');
    if (!source->read({}, std::as_writable_bytes(std::span(contents))) ||
        !contents.starts_with(source->head().as_text())) {
      std::abort();
    }
  }
  return is_sound && paths.size() > 1;
}

bool read_ld_cache(Bytes input) {
  constexpr std::string_view hwcaps[] = {"x86-64-v3", "x86-64-v2"};
  const link::LdCache cache(input);
  bool has_found = false;
  for (const std::string_view name : {"libbase.so", "libplugin.so", "libz.so.1", ""}) {
    for (const arch::Architecture* architecture : {&arch::x86_64, &arch::aarch64}) {
      const std::string_view path = cache.find(name, *architecture, hwcaps);
      touch(path);
      has_found |= !path.empty();
    }
  }
  return has_found;
}

}  // namespace dlgraft::fuzz
