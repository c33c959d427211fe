// Which DLLs are part of Windows, and what they export. Where that is emulated, asking runs nothing, so reports ask
// too.
#pragma once

#include "pe/imports.h"

namespace dlgraft::link {

class SystemDlls {
 public:
  // A family of DLLs that share their exports. The numbers are the implementation's.
  enum class Family : uintptr_t {};
  struct Export {
    const void* record = nullptr;  // the implementation's
    std::string_view name;         // also for one that was asked for by ordinal
    bool is_code = false;
    const void* stand_in = nullptr;  // the implementation's, where a DLL is to get another function
    std::string_view dll = {};       // the one that stands for its family, where Windows is emulated
  };

  // Nothing if `dll` is not part of Windows.
  virtual std::optional<Family> family_of(std::string_view dll) const = 0;
  // Whether a delay import is to bring in no part of Windows until it is called.
  virtual bool delays_loads() const { return false; }
  // False for a part of Windows of which this host has nothing.
  virtual bool is_provided(Family family) const = 0;
  virtual std::optional<Export> find_export(Family family, const pe::SymbolName& symbol) const = 0;

  // What makes a DLL useless here, so that it is better refused at once than at some later call. Each gives the reason
  // and the remedy, or null. The first is for an imported DLL, whether or not a copy is at hand; the second is for an
  // import that nothing provides.
  virtual const char* why_dll_is_unsupported(std::string_view dll) const = 0;
  virtual const char* why_import_is_unsupported(std::string_view name) const = 0;

  Result<void> check_is_supported(std::string_view dll) const {
    const char* const objection = why_dll_is_unsupported(dll);
    return objection != nullptr ? fail(DLGRAFT_ERROR_UNSUPPORTED, objection).about(dll) : Result<void>();
  }

 protected:
  ~SystemDlls() = default;
};

}  // namespace dlgraft::link
