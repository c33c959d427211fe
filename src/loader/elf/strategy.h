// How a load gets its relocated pages, in three steps: map, relocate, commit. This base class maps the file and runs
// the relocation engine. Its subclasses in loader/prepared record the result as a prepared image, or replay one.
#pragma once

#include "loader/elf/mapped_library.h"

namespace dlgraft::loader {

class ElfLoad;
class LiveBinder;

class Strategy : Pinned, public arena::Allocated {
 public:
  explicit Strategy(ElfLoad& load) : load_(load) {}
  virtual ~Strategy() = default;

  // What ld.so.cache has for a name; empty if nothing.
  virtual std::string_view indexed_path(std::string_view name);
  // The strategy for the load whose root is about to be mapped from this file. It lasts until the next call.
  virtual Strategy& for_root(const link::Source& /*source*/) { return *this; }
  // Called when the load has been linked.
  virtual void note_linked() {}

  // ---- For each library that the load adds, in that order. ----
  virtual Result<void> map(const link::Source& source, elf::Layout&& layout, MappedLibrary& mapped);
  // Once it is adopted, and while its file is open: asks for the pages that relocation will write.
  virtual void fetch_pages(MappedLibrary& library, const link::Source& source);

  // ---- Once all are mapped. ----
  // Whether symbols are to be looked up and versions checked. If not, that was done for these very files before.
  virtual bool looks_up_symbols() const { return true; }
  virtual Result<void> begin_linking(link::Objects /*scope*/) { return {}; }
  virtual Result<void> relocate(MappedLibrary& library, LiveBinder& binder, link::Fixups& fixups) {
    return run_engine(library, binder, fixups, nullptr);
  }
  // Called when the group has passed every check of its files, and before any of its Fixups is written.
  virtual void commit() noexcept {}

 protected:
  Result<void> run_engine(MappedLibrary& library, LiveBinder& binder, link::Fixups& fixups, link::Observer* observer);

  ElfLoad& load_;
};

}  // namespace dlgraft::loader
