#pragma once

#include "win32/seh/marker.h"

namespace dlgraft::win32::seh {

// A marker that can take an exception of any language, as an __except block does.
class Catcher : public Marker {
 protected:
  // Unwinds up to the marker, destroys the C++ object if there is one, and returns from call().
  [[noreturn]] void take(ExceptionRecord& record);

 private:
  void on_arrival() override;

  ExceptionRecord taken_;
};

}  // namespace dlgraft::win32::seh
