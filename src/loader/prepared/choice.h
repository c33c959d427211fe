// The way in to prepared images: a strategy that, once a load's root is known, replays its image or records one.
//
// Libraries are found in the usual way even when replaying, so a new file on the search path cannot go unseen. Each is
// mapped with its stored pages on the strength of its stamp; if a later one, or the scope as a whole, turns out to
// differ, the load starts again without the image. Nothing that goes wrong here fails a load.
#pragma once

#include "loader/elf/strategy.h"

namespace dlgraft::loader::prepared {

std::unique_ptr<Strategy> make_strategy(ElfLoad& load);

}  // namespace dlgraft::loader::prepared
