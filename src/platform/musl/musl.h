// What the parts of the musl platform ask of each other.
#pragma once

#include "platform/musl/export_table.h"
#include "platform/platform.h"

namespace dlgraft::platform::musl {

// As dl_iterate_phdr gives it.
elf::PhdrInfo program_info();
// Null in a static program.
DebugRecord* system_debug();
// If the program holds dlgraft and was linked without --eh-frame-hdr, as musl-gcc links, gives `program` that header.
void add_frame_header(elf::PhdrInfo& program);

// Those of the calling thread's thread_local variables.
void run_thread_destructors();

// The parts of handler_function() and retire_handlers().
Address exit_handler_function(std::string_view name);
Address thread_key_function(std::string_view name);
int add_fork_handlers_of_image(void (*before)(), void (*in_parent)(), void (*in_child)());

struct ImageRange {
  Address start;
  Address end;

  template <typename T>
  bool holds(T* pointer) const {
    return address_of(pointer) >= start && address_of(pointer) < end;
  }
};
void retire_exit_handlers(ImageRange image);
void retire_fork_handlers(ImageRange image);
void retire_thread_keys(ImageRange image);

}  // namespace dlgraft::platform::musl
