// Links an object file, or all the members of an archive, into a shared library in memory, for the ordinary loader to
// load. It reads nothing of the process, so it serves loads and reports alike, for either CPU.
#pragma once

#include "base/function_ref.h"
#include "link/relocate.h"
#include "link/source.h"
#include "objects/model.h"

namespace dlgraft::objects {

// For a source that link::is_object_code(). With `wanted`, it must be for that CPU. Errors give the cause; the caller
// names the file.
Result<std::unique_ptr<Link>> read(const link::Source& source, const arch::Architecture* wanted);

// Makes Link::image. The options must last as long as the link.
Result<void> make_image(Link& link, const LinkOptions& options);

// The image as a loader or a report has laid it out, and relocated it.
struct LoadedImage {
  std::byte* memory;  // where link address zero lies. All of it is writable
  arch::Bias bias;
  FunctionRef<bool(LinkAddress slot)> is_filled;  // false for a slot whose value is not known
};

// Fails if a deferred relocation needs what an IFUNC of another library of this load gives, since resolvers run only
// once the code is protected. `fixups` are the image's.
Result<void> check_ifuncs_are_in_time(const Link& link, const link::Fixups& fixups);

// Applies the deferred relocations, but for those whose slot is not filled. It goes on after an error, and gives the
// first. `on_detour` learns of each instruction that was moved out of line, and where to.
Result<void> complete(const Link& link, const LoadedImage& image,
                      const FunctionRef<void(const Relocation&, LinkAddress detour)>* on_detour = nullptr);

}  // namespace dlgraft::objects
