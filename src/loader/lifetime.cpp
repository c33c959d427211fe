// Unloading by trial deletion: from the libraries that have lost a use, follow what they use, and take those that are
// used from nowhere else. The cost depends on that group alone, however much else is loaded.
#include "loader/lifetime.h"

#include "loader/lock.h"
#include "loader/trace.h"
#include "runtime/address_map.h"

namespace dlgraft::loader {
namespace {

constinit Library* suspects = nullptr;
constinit Library* unlisted = nullptr;  // gone but for their memory, which a walk of the image list may be reading

bool is_anchored(const Library& library) {
  const Library::Life& life = library.life;
  if (library.space() == nullptr || life.holds != 0 || life.outer_handles != 0) return true;
  return library.space()->references != 0 && (life.inner_handles != 0 || life.is_kept);
}

void mark_reachable(Library& first) {
  first.life.is_reachable = true;
  first.life.next_to_visit = nullptr;
  for (Library* to_visit = &first; to_visit != nullptr;) {
    for (Library* used : std::exchange(to_visit, to_visit->life.next_to_visit)->uses()) {
      if (!used->life.is_suspect || std::exchange(used->life.is_reachable, true)) continue;
      used->life.next_to_visit = std::exchange(to_visit, used);
    }
  }
}

// Empties the list of suspects. Returns the unused ones, linked through next_doomed.
Library* find_unused() {
  Library* examined = nullptr;
  while (suspects != nullptr) {
    Library& library = *std::exchange(suspects, suspects->life.next_suspect);
    library.life.next_suspect = std::exchange(examined, &library);
    for (Library* used : library.uses()) {
      suspect(*used);
      if (used->life.is_suspect) ++used->life.suspect_users;
    }
  }
  for (Library* library = examined; library != nullptr; library = library->life.next_suspect) {
    const Library::Life& life = library->life;
    if (!life.is_reachable && (life.users > life.suspect_users || is_anchored(*library))) mark_reachable(*library);
  }
  Library* unused = nullptr;
  for (Library* library = examined; library != nullptr; library = library->life.next_suspect) {
    Library::Life& life = library->life;
    if (!life.is_reachable) life.next_doomed = std::exchange(unused, library);
    life.is_suspect = life.is_reachable = false;
    life.suspect_users = 0;
  }
  return unused;
}

// A finaliser may give the libraries new uses, so they all become suspects again.
void finalize_and_suspect(Library* doomed) {
  for (Library* library = doomed; library != nullptr; library = library->life.next_doomed) ++library->life.holds;
  finalize(doomed);
  for (Library* library = doomed; library != nullptr; library = library->life.next_doomed) {
    --library->life.holds;
    suspect(*library);
  }
}

void destroy(Library* doomed) {
  for (Library* library = doomed; library != nullptr; library = library->life.next_doomed) {
    trace(Topic::libs, "libs: unloading ", Untrusted{library->location()});
    library->withdraw();
    const runtime::ImageEntry& entry = library->entry();
    if (library->life.has_claimed_addresses) runtime::remove_from_address_map(entry.start, entry.end);
    for (Library* used : library->uses()) --used->life.users;
  }
  while (doomed != nullptr) {
    Library& library = *std::exchange(doomed, doomed->life.next_doomed);
    library.life.next_doomed = std::exchange(unlisted, library.space()->disown(library));
  }
}

}  // namespace

void suspect(Library& library) noexcept {
  if (library.life.is_suspect || is_anchored(library)) return;
  library.life.is_suspect = true;
  library.life.next_suspect = std::exchange(suspects, &library);
}

void collect() noexcept {
  while (Library* doomed = find_unused()) {
    for (Library* library = doomed; library != nullptr; library = library->life.next_doomed) {
      library->space()->registry_of(*library).remove(*library);
    }
    has_finalizers_due(doomed) ? finalize_and_suspect(doomed) : destroy(doomed);
  }
  while (unlisted != nullptr && !runtime::is_any_walk_running())
    delete std::exchange(unlisted, unlisted->life.next_doomed);
}

void add_handle(Library& library, const Namespace* opener) {
  library.prepare_for_lookups();
  if (library.space() == nullptr || library.space() == opener) {
    ++library.life.inner_handles;
  } else {
    ++library.life.outer_handles;
    ++library.space()->references;
  }
}

bool drop_handle(Library& library, const Namespace* closer) noexcept {
  Library::Life& life = library.life;
  if (life.inner_handles == 0 && life.outer_handles == 0) return false;
  Namespace* const space = library.space();
  const bool is_outer = life.outer_handles != 0 && (space != closer || life.inner_handles == 0);
  --(is_outer ? life.outer_handles : life.inner_handles);
  suspect(library);
  collect();
  // Last, so that finalisers still find what they opened themselves.
  if (is_outer) drop_reference(*space);
  return true;
}

void add_hold(Library& library) noexcept {
  ++library.life.holds;
  if (library.space() != nullptr) ++library.space()->references;
}

void drop_hold(Library& library) noexcept {
  Namespace* const space = library.space();
  --library.life.holds;
  suspect(library);
  collect();
  if (space != nullptr) drop_reference(*space);
}

void drop_reference(Namespace& space) noexcept {
  if (--space.references != 0) return;
  for (const auto& [order, library] : space.libraries()) suspect(*library);
  space.delete_if_unused();
  collect();
}

}  // namespace dlgraft::loader
