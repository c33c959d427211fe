// What an image offers. The tables' ranges are proven at once, and each entry when it is asked for.
#pragma once

#include "base/arena.h"
#include "pe/imports.h"

namespace dlgraft::pe {

struct Export {
  uint32_t ordinal = 0;
  LinkAddress address;         // inside the image
  std::string_view forwarder;  // if not empty, the export is another DLL's: "other.name" or "other.#12"
};

struct NamedExport : Export {
  std::string_view name;  // empty if it has only an ordinal
};

struct Forwarder {
  arena::String dll;  // with its ".dll"
  SymbolName symbol;

  static std::optional<Forwarder> parse(std::string_view text);
};

class Exports {
 public:
  Exports() = default;
  // `image` must stay where it is.
  static Result<Exports> read(const Image& image);

  // The name that the DLL was linked under. It may be empty.
  std::string_view dll_name() const { return dll_name_; }

  // Nothing if there is no such export, or its entry is damaged.
  std::optional<Export> find(const SymbolName& symbol) const;
  // By ordinal. An export with several names is listed under each.
  Result<std::vector<NamedExport>> list() const;
  // By ordinal, all that find() could lead to, however damaged the names are.
  std::vector<Forwarder> forwarders() const;

 private:
  size_t ordinal_count() const { return addresses_.size() / sizeof(uint32_t); }
  size_t name_count() const { return names_.size() / sizeof(uint32_t); }
  std::optional<std::string_view> name(size_t position) const;
  std::optional<Export> named(size_t position) const;
  std::optional<Export> at(uint32_t index) const;

  const Image* image_ = nullptr;
  std::string_view dll_name_;
  uint32_t first_ordinal_ = 0;
  Bytes addresses_;
  Bytes names_;    // sorted
  Bytes indexes_;  // for each name, its place in addresses_
};

}  // namespace dlgraft::pe
