#include "runtime/import_hooks.h"

#include <atomic>

#include "runtime/host_memory.h"
#include "runtime/state.h"

namespace dlgraft::runtime {
namespace {

struct Imports {
  const elf::Symbol* find_object = nullptr;
  const elf::Symbol* iterate_phdr = nullptr;
  std::array<const elf::Symbol*, 2> symbolizers = {};
  bool has_outside_unwinder = false;
};

const elf::Symbol* canonical_entry(const elf::SymbolTable& symbols, std::string_view name) {
  const elf::Symbol* symbol = symbols.find(elf::SymbolQuery(name));
  return symbol != nullptr && !elf::is_defined(*symbol) ? symbol : nullptr;
}

Imports imports_of(const elf::SymbolTable& symbols) {
  Imports imports{canonical_entry(symbols, "_dl_find_object"), canonical_entry(symbols, "dl_iterate_phdr")};
  for (const elf::Symbol& symbol : symbols.imports()) {
    if (elf::is_defined(symbol)) continue;
    if (symbols.is_named(symbol, "_dl_find_object")) imports.find_object = &symbol;
    if (symbols.is_named(symbol, "dl_iterate_phdr")) imports.iterate_phdr = &symbol;
    if (symbols.is_named(symbol, "backtrace_symbols")) imports.symbolizers[0] = &symbol;
    if (symbols.is_named(symbol, "backtrace_symbols_fd")) imports.symbolizers[1] = &symbol;
    if (symbols.is_named(symbol, "_Unwind_Resume")) imports.has_outside_unwinder = true;
  }
  return imports;
}

// Whether a module contains an unwinder. Only those get the dl_iterate_phdr hook; other callers are left to see the
// system loader's list as it is.
bool holds_unwinder(const elf::Image& image, const Imports& imports) {
  for (const std::string_view name : {"_Unwind_RaiseException", "_Unwind_Backtrace", "_U_dyn_register"}) {
    const elf::Symbol* symbol = image.symbols().find(elf::SymbolQuery(name));
    if (symbol != nullptr && elf::is_defined(*symbol)) return true;
  }
  // Code that has landing pads, and imports no unwinder, has one linked in.
  const elf::Segment* const frames = image.layout().find(elf::pt_gnu_eh_frame);
  if (!frames || imports.has_outside_unwinder || imports.find_object != nullptr) return false;
  const Bytes tables = image.bytes_from(image.layout().segment_holding(frames->address, 1)->address);
  constexpr std::string_view frame_with_personality = "\1zPLR";
  return memmem(tables.data(), tables.size(), frame_with_personality.data(), frame_with_personality.size()) != nullptr;
}

// `replacing` is told what each slot held.
Result<void> redirect(const link::Object& module, const elf::Symbol& symbol, Address hook,
                      FunctionRef<void(Address)> replacing) {
  const elf::Dynamic& dynamic = module.image.dynamic();
  const auto index = static_cast<uint64_t>(module.image.symbols().index_of(symbol));
  for (const auto table : {dynamic.plt_relocations, dynamic.relocations.subspan(dynamic.relative_count)}) {
    for (const elf::Rela& entry : table) {
      if (elf::r_sym(entry.r_info) != index) continue;
      // A pointer in data is left alone: where dlgraft is part of this module, it may be the very fallback.
      const bool is_plt_slot = table.data() == dynamic.plt_relocations.data();
      if (!is_plt_slot && elf::r_type(entry.r_info) != module.image.architecture().got_relocation) continue;
      const Address place = module.bias + LinkAddress(entry.r_offset);
      const std::atomic_ref slot(*pointer_to<uint64_t>(place));
      if (slot == hook.value) continue;
      replacing(Address(slot.load()));
      DLGRAFT_TRY(with_write_access(module, place, sizeof hook, [&] { slot = hook.value; }));
    }
  }
  return {};
}

}  // namespace

Result<void> hook_imports(const link::Object& module, const ImportHooks& hooks) {
  const Imports imports = imports_of(module.image.symbols());
  const auto chain = [&]<typename Function>(const elf::Symbol& symbol, Function* hook, std::atomic<Function*>& next) {
    return redirect(module, symbol, address_of(hook), [&](Address before) {
      if (hooks.is_earlier_hook(before)) next = pointer_to<Function>(before);
    });
  };
  if (imports.find_object != nullptr) {
    DLGRAFT_TRY(chain(*imports.find_object, &find_object, state.images.next_find_object));
  }
  if (imports.iterate_phdr != nullptr && holds_unwinder(module.image, imports)) {
    DLGRAFT_TRY(chain(*imports.iterate_phdr, &iterate_phdr, state.images.next_iterate_phdr));
  }
  for (const elf::Symbol* symbol : imports.symbolizers) {
    const Address hook = symbol != nullptr ? hooks.symbolizer(module.image.symbols().name_of(*symbol)) : Address();
    if (hook != Address()) DLGRAFT_TRY(redirect(module, *symbol, hook, [](Address) {}));
  }
  return {};
}

Result<void> redirect_import(const link::Object& module, std::string_view name, Address hook) {
  const elf::SymbolTable& symbols = module.image.symbols();
  for (const elf::Symbol& symbol : symbols.all()) {
    if (!elf::is_defined(symbol) && symbols.is_named(symbol, name)) {
      DLGRAFT_TRY(redirect(module, symbol, hook, [](Address) {}));
    }
  }
  return {};
}

}  // namespace dlgraft::runtime
