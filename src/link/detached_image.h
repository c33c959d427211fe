// An ELF image that is only to be read: its segments lie at their proper distances, writable and never executable.
#pragma once

#include "elf/image.h"
#include "link/identify.h"
#include "os/memory.h"

namespace dlgraft::link {

struct DetachedImage {
  // Errors give the cause; the caller names the file.
  static Result<DetachedImage> read(const Source& source, const arch::Architecture* wanted,
                                    Programs programs = Programs::refused);

  os::Mapping memory;
  elf::Image image;
};

// The whole of a file, privately mapped and writable. Empty for an empty file.
Result<os::Mapping> map_whole(const Source& source);

}  // namespace dlgraft::link
