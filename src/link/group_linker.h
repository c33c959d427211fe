// Relocates a group of ELF images whose dependencies have been found, and makes every check that needs no running
// process. It runs none of their code, and leaves the Fixups to its caller.
//
// A load goes on from here to commit the group. `dlgraft check` stops here, which is why the two agree.
#pragma once

#include "link/problems.h"
#include "link/relocate.h"

namespace dlgraft::link {

// Fails for an image that may not be loaded at run time: a position-independent program, one linked with -z nodlopen,
// or one whose RELRO range lies outside it.
Result<void> check_may_be_opened(const elf::Image& image);
// For an image of this CPU's architecture: fails if it says that it needs instructions which this CPU lacks.
Result<void> check_isa_level(const elf::Image& image);

// Linkers leave these in DT_INIT_ARRAY and DT_FINI_ARRAY as padding.
inline bool is_padding(uint64_t function) { return function == 0 || function == UINT64_MAX; }

class GroupLinker : Pinned {
 public:
  struct Member {
    Object& object;
    Fixups fixups = {};
  };

  // `members` are in the order of relocation.
  Result<void> link(std::span<Member> members);

 protected:
  ~GroupLinker() = default;

  // Runs the engine over one member, with a Binder.
  virtual Result<void> relocate(Member& member) = 0;
  // Whether an address is code of a module that the group can bind to.
  virtual bool is_code(Address address) const = 0;
  // The files that the search for an object would have reached next.
  virtual std::vector<std::string> later_copies(const Object& object) = 0;
  virtual bool checks_versions() const { return true; }
  // Whether a relocation whose symbol is missing may wait for its first call.
  virtual bool may_bind_lazily(const Object& /*object*/, const Relocation& /*relocation*/) const { return false; }

  // A load returns these errors, and so ends. A report notes them and returns success, to find all that there are.
  // `error` names its file already. `subject` is the version that it is about, or empty.
  virtual Result<void> on_fault(const Object& object, std::string_view subject, Error error) = 0;
  // One of the lists is not empty. An import is there once for each of its relocations.
  virtual Result<void> on_unresolved(std::span<const Import> missing, std::span<const Import> denied) = 0;

 private:
  Result<void> check_versions(const Object& importer);
  Result<void> check_relocated(const Member& member) const;
};

}  // namespace dlgraft::link
