// The strategy that watches a plain load, and makes a prepared image of it.
#pragma once

#include "loader/elf/strategy.h"
#include "loader/prepared/key.h"

namespace dlgraft::loader::prepared {

std::unique_ptr<Strategy> make_recording(ElfLoad& load, ImageName name);

}  // namespace dlgraft::loader::prepared
