// A C++ exception of MinGW. The DLLs' own libgcc handles it, and dlgraft needs to know it only where it leaves them.
#pragma once

#include "win32/seh/thrown.h"
#include "win32/seh/unwind.h"

namespace dlgraft::win32::seh {

class GccException {
 public:
  static std::optional<GccException> of(const ExceptionRecord& record);

  // Nothing if it is not of C++.
  std::optional<ThrownObject> object() const;
  // After each destructor, libgcc starts the unwind anew, to the target that it finds in the exception.
  void set_target(const UnwindTarget& target) const;
  void destroy() const;

 private:
  struct Header;
  explicit GccException(Header* header) : header_(header) {}

  Header* header_;
};

}  // namespace dlgraft::win32::seh
