#include "loader/pe/listing.h"

#include "link/lookalikes.h"
#include "pe/names.h"

namespace dlgraft::loader {
namespace {

std::string hint_about(const std::string& name, const pe::Exports& exports, std::string_view path) {
  const std::string_view missing[] = {name};
  link::Lookalikes lookalikes(missing);
  const auto all = exports.list();
  if (!all) return "";
  for (const pe::NamedExport& entry : *all) {
    if (!name.empty() && pe::same_name(entry.name, name)) return concat("It has ", Untrusted{entry.name}, ".");
    lookalikes.offer(entry.name, path);
  }
  return lookalikes.hint_for(name);
}

}  // namespace

void list_sections(const pe::Image& image, FunctionRef<bool(const dlgraft_segment&)> visit) {
  for (const pe::Section& section : image.headers().sections) {
    void* const start = pointer_to(address_of(image.from({}).data()) + section.address.value);
    if (!visit({start, section.size, true, section.is_writable(), section.is_executable()})) return;
  }
}

void list_exports(const pe::Image& image, const pe::Exports& exports, FunctionRef<bool(const dlgraft_export&)> visit) {
  const auto all = exports.list();
  if (!all) return;
  for (const pe::NamedExport& entry : *all) {
    const std::string name(entry.name);
    const bool is_function = !entry.forwarder.empty() || image.headers().is_code(entry.address);
    if (!visit({name.empty() ? nullptr : name.c_str(), nullptr, entry.ordinal, is_function})) return;
  }
}

Error no_such_export(std::string_view path, const pe::Exports& exports, const char* symbol, const char* version) {
  Error error =
      fail(DLGRAFT_ERROR_SYMBOL_NOT_FOUND, Untrusted{path}, ": it exports no ", link::readable_symbol(symbol));
  if (version != nullptr) {
    append(error.message, " of version ", Untrusted{version}, "; a DLL's exports have no versions");
  } else if (const std::string hint = hint_about(symbol, exports, path); !hint.empty()) {
    append(error.message, "\n  ", hint);
  }
  return error;
}

}  // namespace dlgraft::loader
