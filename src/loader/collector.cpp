// Unloading by trial deletion: from the libraries that have lost a use, follow what they use, and take those that are
// used from nowhere else. The cost depends on that group alone, however much else is loaded.
#include "loader/collector.h"

#include <algorithm>

#include "loader/state.h"
#include "loader/trace.h"
#include "runtime/state.h"

namespace dlgraft::loader {

void UseCounts::add_use(Library& used) {
  if (&used == this || std::ranges::find(uses_, &used) != uses_.end()) return;
  uses_.push_back(&used);
  ++used.users_;
}

NamespaceRef::NamespaceRef(Namespace* space) noexcept : space_(space) {
  if (space != nullptr) ++space->references_;
}

NamespaceRef NamespaceRef::adopt(Namespace* space) noexcept {
  NamespaceRef reference;
  reference.space_ = space;
  return reference;
}

NamespaceRef::~NamespaceRef() {
  if (space_ == nullptr || --space_->references_ != 0) return;
  for (const auto& [order, library] : space_->libraries()) state.collector.suspect(*library);
  space_->delete_if_unused();
  state.collector.collect();
}

Hold::Hold(Library* library) noexcept
    : library_(library), space_(library != nullptr && !library->is_host() ? &library->space() : nullptr) {
  if (library != nullptr) ++library->holds_;
}

Hold::~Hold() {
  if (library_ == nullptr) return;
  --library_->holds_;
  state.collector.suspect(*library_);
  state.collector.collect();
}

void Hold::for_good(Library& library) noexcept {
  Hold hold(&library);
  hold.library_ = nullptr;
  hold.space_.release();
}

Holds::~Holds() {
  for (Library* library : libraries_) {
    --library->holds_;
    state.collector.suspect(*library);
  }
  state.collector.collect();
}

void Holds::reserve_one() {
  if (libraries_.size() == libraries_.capacity()) libraries_.reserve(2 * libraries_.size() + 4);
}

void Holds::add(Library& library) {
  libraries_.push_back(&library);
  ++library.holds_;
}

void Collector::add_handle(Library& library, const Namespace* opener) {
  library.prepare_for_lookups();
  if (library.is_host() || library.is_in(opener)) {
    ++library.inner_handles_;
  } else {
    ++library.outer_handles_;
    ++library.space().references_;
  }
}

bool Collector::drop_handle(Library& library, const Namespace* closer) noexcept {
  if (library.inner_handles_ == 0 && library.outer_handles_ == 0) return false;
  const bool is_outer = library.outer_handles_ != 0 && (!library.is_in(closer) || library.inner_handles_ == 0);
  --(is_outer ? library.outer_handles_ : library.inner_handles_);
  // The namespace's reference goes last, so that finalisers still find what they opened themselves.
  const NamespaceRef space = NamespaceRef::adopt(is_outer ? &library.space() : nullptr);
  suspect(library);
  collect();
  return true;
}

Library* Collector::next_unused(const Library& library) { return library.next_unused_; }

bool Collector::is_anchored(const Library& library) {
  if (library.is_host() || library.holds_ != 0 || library.outer_handles_ != 0) return true;
  return library.space().references_ != 0 && (library.inner_handles_ != 0 || library.is_kept_);
}

void Collector::suspect(Library& library) noexcept {
  if (library.is_suspect_ || is_anchored(library)) return;
  library.is_suspect_ = true;
  library.next_suspect_ = std::exchange(suspects_, &library);
}

void Collector::collect() noexcept {
  while (Library* unused = find_unused()) {
    for (Library* library = unused; library != nullptr; library = library->next_unused_) {
      registry_of(*library).remove(*library);
    }
    InitFini::has_finalizers_due(unused) ? finalize_and_suspect(unused) : destroy(unused);
  }
  while (withdrawn_ != nullptr && !runtime::state.images.is_being_walked()) {
    delete std::exchange(withdrawn_, withdrawn_->next_unused_);
  }
}

void Collector::mark_reachable(Library& first) {
  first.is_reachable_ = true;
  first.next_to_visit_ = nullptr;
  for (Library* to_visit = &first; to_visit != nullptr;) {
    for (Library* used : std::exchange(to_visit, to_visit->next_to_visit_)->uses()) {
      if (!used->is_suspect_ || std::exchange(used->is_reachable_, true)) continue;
      used->next_to_visit_ = std::exchange(to_visit, used);
    }
  }
}

// Empties the list of suspects. Returns the first of those that are unused.
Library* Collector::find_unused() {
  Library* examined = nullptr;
  while (suspects_ != nullptr) {
    Library& library = *std::exchange(suspects_, suspects_->next_suspect_);
    library.next_suspect_ = std::exchange(examined, &library);
    for (Library* used : library.uses()) {
      suspect(*used);
      if (used->is_suspect_) ++used->suspect_users_;
    }
  }
  for (Library* library = examined; library != nullptr; library = library->next_suspect_) {
    const bool is_used_from_outside = library->users_ > library->suspect_users_ || is_anchored(*library);
    if (!library->is_reachable_ && is_used_from_outside) mark_reachable(*library);
  }
  Library* unused = nullptr;
  for (Library* library = examined; library != nullptr; library = library->next_suspect_) {
    if (!library->is_reachable_) library->next_unused_ = std::exchange(unused, library);
    library->is_suspect_ = library->is_reachable_ = false;
    library->suspect_users_ = 0;
  }
  return unused;
}

// A finaliser may give the libraries new uses, so they all become suspects again.
void Collector::finalize_and_suspect(Library* unused) {
  for (Library* library = unused; library != nullptr; library = library->next_unused_) ++library->holds_;
  state.init_fini.finalize(unused);
  for (Library* library = unused; library != nullptr; library = library->next_unused_) {
    --library->holds_;
    suspect(*library);
  }
}

void Collector::destroy(Library* unused) {
  for (Library* library = unused; library != nullptr; library = library->next_unused_) {
    trace(Topic::libs, "libs: unloading ", Untrusted{library->path()});
    library->withdraw();
    for (Library* used : library->uses()) --used->users_;
  }
  while (unused != nullptr) {
    Library& library = *std::exchange(unused, unused->next_unused_);
    library.next_unused_ = std::exchange(withdrawn_, library.space().disown(library));
  }
}

}  // namespace dlgraft::loader
