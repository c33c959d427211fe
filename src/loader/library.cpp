#include "loader/library.h"

#include "link/order.h"
#include "runtime/address_map.h"

namespace dlgraft::loader {

Library::Library(dlgraft_format format, dlgraft_origin origin, std::string_view name, Address start, Address end)
    : origin_(origin), format_(format), name_(name) {
  entry_.owner = this;
  entry_.start = start;
  entry_.end = end;
  entry_.map.l_addr = start.value;
  entry_.map.l_name = name_.data();
}

void Library::add_dependency(Library& dependency) {
  add_use(dependency);
  dependencies_.push_back(&dependency);
}

void Library::add_use(Library& used) {
  if (&used == this || std::ranges::find(uses_, &used) != uses_.end()) return;
  uses_.push_back(&used);
  ++used.life.users;
}

std::vector<Library*> Library::closure() {
  return link::lookup_order(
      *this, [](const Library& library) -> auto& { return library.dependencies(); });
}

void Library::claim_addresses() {
  life.has_claimed_addresses = true;
  runtime::add_to_address_map(entry_.start, entry_.end, entry_);
}

Library* library_at(Address address) {
  const runtime::ImageEntry* entry = runtime::image_at(address);
  return entry != nullptr ? &Library::owner_of(*entry) : nullptr;
}

}  // namespace dlgraft::loader
