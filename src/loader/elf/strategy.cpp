#include "loader/elf/strategy.h"

#include "link/identify.h"
#include "loader/elf/binder.h"
#include "loader/elf/load.h"

namespace dlgraft::loader {

std::string_view Strategy::indexed_path(std::string_view name) { return load_.search().ld_cache().path_of(name); }

Result<void> Strategy::map(const link::Source& source, elf::Layout&& layout, MappedLibrary& mapped) {
  DLGRAFT_TRY_ASSIGN(mapped.mapping(), ImageMapping::create(source, layout, {.free_end = ElfBackend::get().free_end}));
  DLGRAFT_TRY(link::read_elf_image(mapped.image, std::move(layout), mapped.mapping().first_segment()));
  return mapped.mapping().map_code(source, mapped.image);
}

void Strategy::fetch_pages(MappedLibrary& library, const link::Source& source) {
  library.mapping().copy_busy_pages(library.image, source, load_.page_copier());
  load_.transaction().stopwatch().lap(library, DLGRAFT_PHASE_RELOCATE);
}

Result<void> Strategy::run_engine(MappedLibrary& library, LiveBinder& binder, link::Fixups& fixups,
                                  link::Observer* observer) {
  if (library.image.dynamic().has_text_relocations()) DLGRAFT_TRY(library.mapping().make_all_writable(library.image));
  link::Relocator relocator(library, observer);
  DLGRAFT_TRY(relocator.apply_relative());
  load_.transaction().stopwatch().lap(library, DLGRAFT_PHASE_RELOCATE);
  return relocator.apply_symbolic(binder, fixups);
}

}  // namespace dlgraft::loader
