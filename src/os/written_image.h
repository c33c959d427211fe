// Gives an image that this process has written, by copying or by relocating its code, its final protections.
#pragma once

#include <optional>

#include "os/memory.h"

namespace dlgraft::os {

struct ProtectedPages {
  MemoryRange range;
  Protection protection;
};

// What to call the memfd of an image. Nothing unless the host has chosen memfds.
using MemfdName = std::optional<std::string_view>;

// `runs` lie apart in `image`, and each is readable and writable unless it is to have no access. With a name, the
// read-only runs, which include the code, go into a sealed memfd at their offsets in the image and are mapped from it.
// No page then gains execution, which is what a hardened process forbids.
Result<void> protect_written_image(MemoryRange image, std::span<const ProtectedPages> runs, MemfdName memfd);

}  // namespace dlgraft::os
