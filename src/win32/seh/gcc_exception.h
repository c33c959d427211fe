// A C++ exception of MinGW. The DLLs' own libgcc handles it, and dlgraft needs to know it only where it leaves them.
#pragma once

#include "win32/seh/unwind.h"
#include "windows/gcc_throw.h"

namespace dlgraft::win32::seh {

class GccException {
 public:
  static std::optional<GccException> of(const ExceptionRecord& record);

  void set_target(const UnwindTarget& target) const;
  void destroy() const;

 private:
  using Header = windows::GccUnwindHeader;
  explicit GccException(Header* header) : header_(header) {}

  Header* header_;
};

}  // namespace dlgraft::win32::seh
