#include "loader/library.h"

#include "link/order.h"
#include "runtime/state.h"

namespace dlgraft::loader {

Library::Library(link::Format format, dlgraft_origin origin, std::string_view path, std::string_view soname,
                 Address start, Address end)
    : Library(format, origin, path) {
  settle(soname, start, end);
}

Library::Library(link::Format format, dlgraft_origin origin, std::string_view path)
    : Module(format, path, origin == DLGRAFT_ORIGIN_HOST ? Owner::host : Owner::dlgraft),
      InitProgress(is_host() ? LibraryState::ready : LibraryState::mapped),
      origin_(origin) {}

void Library::settle(std::string_view soname, Address start, Address end) {
  set_soname(soname);
  range_ = {start, end, this};
}

void Library::add_dependency(Module& dependency) {
  add_use(static_cast<Library&>(dependency));
  Module::add_dependency(dependency);
}

arena::Vector<Library*> Library::closure() {
  return link::lookup_order(*this, [](const Library& library) { return library.dependencies(); });
}

void Library::claim_addresses() {
  has_claimed_addresses_ = true;
  runtime::state.addresses.add(range_);
}

void Library::withdraw() noexcept {
  if (has_claimed_addresses_) runtime::state.addresses.remove(range_);
}

Library* library_at(Address address) {
  const runtime::ImageRange* range = runtime::state.addresses.find(address);
  return range != nullptr ? static_cast<Library*>(range->owner) : nullptr;
}

}  // namespace dlgraft::loader
