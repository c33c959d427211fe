// One file, read into memory that is never executable.
#pragma once

#include <memory>

#include "link/identify.h"
#include "link/scope.h"
#include "link/search.h"
#include "pe/exports.h"
#include "win32/export_table.h"

namespace dlgraft::inspect {

struct Module;

// A library that a module names, and what became of it: one of `module`, `provider` and `failure` is set.
struct Need {
  enum class Kind : uint8_t {
    needed,
    filtee,
    optional_filtee,
    delayed,    // a DLL that the importer's own code loads at the first call
    forwarded,  // a DLL that only the module's forwarders name
  };

  std::string name;
  Kind kind = Kind::needed;
  const Module* module = nullptr;
  std::optional<win32::Provider> provider = {};  // a part of Windows, for which dlgraft stands in
  std::optional<Error> failure = {};             // why it could not be found or read

  bool is_required() const { return kind == Kind::needed || kind == Kind::filtee; }
};

struct Dll : Pinned {
  explicit Dll(pe::Image parsed) : image(std::move(parsed)) {}

  pe::Image image;  // laid out as in the file
  pe::Exports exports;
  std::vector<pe::ImportedDll> imports;
  arch::Bias bias;  // an RVA plus this is an address
};

struct Module : Pinned {
  // Errors give the cause; the caller names the file. The bias starts as zero.
  static Result<std::unique_ptr<Module>> read(const link::Source& source, const arch::Architecture* wanted,
                                              link::Programs programs);

  // Its soname, or else its file name.
  std::string_view name() const;
  // Whether it can run only at the addresses that it was linked for.
  bool has_fixed_address() const;
  bool is_program() const;
  // The first of that name, or null.
  const Need* need_for(std::string_view library) const;

  std::string path;
  link::Format format = link::Format::elf;
  const arch::Architecture* architecture = nullptr;
  os::FileId file_id;
  os::Mapping file;  // a private copy of all of it

  // ELF. The segments lie in `memory` at their proper distances, writable, and not yet relocated.
  os::Mapping memory;
  std::optional<link::Object> object;
  // PE.
  std::optional<Dll> dll;

  std::vector<Need> needs;
  link::SearchRule rule = link::SearchRule::path;  // which found it, for the first that needed it
  bool belongs_to_host = false;
  std::shared_ptr<const link::Requester> requester;  // itself, and the chain of those that first needed it
};

// The whole of a file, privately mapped and writable. Empty for an empty file.
Result<os::Mapping> map_whole(const link::Source& source);

}  // namespace dlgraft::inspect
