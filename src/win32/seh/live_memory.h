// This process's memory, for following pointers that may be wrong.
#pragma once

#include <string>

#include "win32/arch/unwinding.h"
#include "win32/loader.h"

namespace dlgraft::win32::seh {

std::optional<ModuleView> module_at(uint64_t address);

// Any address. Outside the range that is known to be readable, it asks the system.
class LiveMemory final : public arch::Memory {
 public:
  explicit LiveMemory(Bytes known = {}) : known_(known) {}
  // Knows the part of the calling thread's stack that is in use.
  static LiveMemory with_stack();
  // Knows the DLL that holds `address`, if there is one.
  static LiveMemory with_module_at(uint64_t address);

  bool copy(uint64_t address, void* out, size_t size) const override;

 private:
  bool is_readable(uint64_t address, size_t size) const;

  Bytes known_;
  mutable uint64_t readable_page_ = UINT64_MAX;
};

// What RVAs count from: a DLL, which bounds them, or else the base of code that was made at run time.
class ImageMemory final : public arch::Memory {
 public:
  explicit ImageMemory(uint64_t base) : ImageMemory(base, module_at(base)) {}
  ImageMemory(uint64_t base, const std::optional<ModuleView>& module);

  uint64_t base() const { return base_; }
  bool copy(uint64_t rva, void* out, size_t size) const override;
  // Nothing unless `rva` can be the start of a function.
  std::optional<Address> code_at(uint32_t rva) const;

 private:
  uint64_t base_;
  Bytes module_;
  LiveMemory anywhere_;
};

// Whether both are on the stack that the TEB describes, so that the higher is the older.
bool are_on_thread_stack(uint64_t one, uint64_t other);

}  // namespace dlgraft::win32::seh
