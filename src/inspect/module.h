// One file, read into memory that is never executable.
#pragma once

#include <memory>

#include "link/detached_image.h"
#include "link/pe/image.h"
#include "link/scope.h"
#include "link/search.h"
#include "objects/model.h"

namespace dlgraft::inspect {

class Module;

// A library that a module names, and what became of it: one of `module`, `is_provided`, `is_windows` and `failure` is
// set.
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
  Module* module = nullptr;
  bool is_provided = false;  // the options say that the host has it
  bool is_windows = false;
  bool is_built_in = false;           // a part of Windows for which dlgraft stands in
  std::optional<Error> failure = {};  // why it could not be found or read
  bool stops_load = false;            // that failure does, whatever is imported from it
};

struct Dll : link::DllImage {
  using DllImage::DllImage;

  arch::Bias bias;  // an RVA plus this is an address
};

class Module final : public link::Module {
 public:
  // Errors give the cause; the caller names the file. The bias starts as zero.
  static Result<std::unique_ptr<Module>> read(const link::Source& source, const arch::Architecture* wanted,
                                              link::Programs programs,
                                              const platform::SystemProfile& system = platform::native_profile());
  // For a source that link::is_object_code(), and its link as objects::read() gave it.
  static Result<std::unique_ptr<Module>> from_objects(const link::Source& source, std::unique_ptr<objects::Link> inputs,
                                                      const objects::LinkOptions& options);
  // For an ELF image that has been read already. It gets no `file`.
  static std::unique_ptr<Module> from_image(std::string_view path, link::DetachedImage detached,
                                            const platform::SystemProfile& system);
  // Every module in a Graph is one.
  static const Module& of(const link::Object& object) { return static_cast<const Module&>(object.module); }

  // Whether it can run only at the addresses that it was linked for.
  bool has_fixed_address() const;
  bool is_program() const;
  // What it was built for. Null for a DLL, and if nothing tells.
  const platform::SystemProfile* system() const { return object ? platform::system_of(object->image) : nullptr; }
  // The name of that, where it is not the system of this command. Otherwise empty.
  std::string_view other_system() const {
    return system() != nullptr && system() != &platform::native_profile() ? system()->name : "";
  }
  Bytes file_bytes() const { return {file.data(), file_size}; }
  // The first of that name, or null.
  const Need* need_for(std::string_view library) const;

  const arch::Architecture* architecture = nullptr;
  std::optional<link::FileKey> file_key;
  uint64_t file_size = 0;
  os::Mapping file;    // a private copy of all of it
  os::Mapping memory;  // its segments or sections at their proper distances, writable, and not yet relocated
  // One of these is set.
  std::optional<link::Object> object;
  std::optional<Dll> dll;

  // Null unless `file` is an object file or a static archive. `object` is then the shared library that it has made.
  std::unique_ptr<objects::Link> object_link;

  bool is_stand_in = false;  // a part of a static host's export table, with no file or memory of its own

  std::vector<Need> needs;
  link::SearchRule rule = link::SearchRule::path;  // which found it, for the first that needed it

 private:
  friend class Graph;

  Module(link::Format format, std::string_view path, std::string_view soname) : link::Module(format, path, soname) {}

  Result<void> keep_file(const link::Source& source);
  static Result<std::unique_ptr<Module>> read_elf(const link::Source& source, const arch::Architecture* wanted,
                                                  link::Programs programs, const platform::SystemProfile& system);
  static Result<std::unique_ptr<Module>> read_dll(const link::Source& source, const arch::Architecture* wanted);
};

}  // namespace dlgraft::inspect
