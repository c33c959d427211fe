// Unloading by trial deletion: from the libraries that have lost a use, follow what they use, and take those that are
// used from nowhere else. The cost depends on that group alone, however much else is loaded.
#include "loader/collector.h"

#include <algorithm>
#include <cerrno>

#include "loader/state.h"
#include "loader/trace.h"
#include "os/process.h"
#include "runtime/state.h"

namespace dlgraft::loader {

void UseCounts::add_use(Library& used) {
  if (&used == this || std::ranges::find(uses_, &used) != uses_.end()) return;
  uses_.push_back(&used);
  ++used.users_;
}

UseCounts::~UseCounts() {
  for (Claim* claim = own_claims_; claim != nullptr;) delete std::exchange(claim, claim->next_of_user);
}

bool UseCounts::claim_for_good() {
  uint64_t claims = claims_;
  while ((claims & condemned) == 0 && !claims_.compare_exchange_weak(claims, claims + 1)) continue;
  return (claims & condemned) == 0;
}

bool UseCounts::claim(Library& used) {
  if (&used == this) return true;
  for (const Claim* earlier = own_claims_; earlier != nullptr; earlier = earlier->next_of_user) {
    if (earlier->used == &used) return true;
  }
  std::unique_ptr<Claim> made(new Claim{{}, this, &used, own_claims_, state.collector.pending_claims_});
  // A finaliser may still use what goes with its library.
  if (!used.claim_for_good()) return is_condemned();
  Claim* const claim = made.release();
  while (!own_claims_.compare_exchange_weak(claim->next_of_user, claim)) continue;
  while (!state.collector.pending_claims_.compare_exchange_weak(claim->next_pending, claim)) continue;
  return true;
}

void Collector::settle_claims() noexcept {
  if (pending_claims_.load(std::memory_order_relaxed) == nullptr) return;
  for (auto* claim = pending_claims_.exchange(nullptr); claim != nullptr; claim = claim->next_pending) {
    try {
      claim->user->add_use(*claim->used);
    } catch (const std::bad_alloc&) {
      continue;  // the claim stands for good
    }
    --claim->used->claims_;
    suspect(*claim->used);
  }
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
  if (library.is_host() || library.holds_ != 0 || library.outer_handles_ != 0 || library.is_claimed()) return true;
  return library.space().references_ != 0 && (library.inner_handles_ != 0 || library.is_kept_);
}

void Collector::suspect(Library& library) noexcept {
  if (library.is_suspect_ || is_anchored(library)) return;
  library.is_suspect_ = true;
  library.next_suspect_ = std::exchange(suspects_, &library);
}

void Collector::collect() noexcept {
  bool has_withdrawn_any = false;
  while (Library* unused = find_unused()) {
    if (!condemn(unused)) continue;
    for (Library* library = unused; library != nullptr; library = library->next_unused_) {
      registry_of(*library).remove(*library);
    }
    if (InitFini::has_finalizers_due(unused)) {
      finalize_and_suspect(unused);
    } else {
      withdraw(unused);
      has_withdrawn_any = true;
    }
  }
  if (has_withdrawn_any) wait_for_readers();
  if (withdrawn_ != nullptr) delete_withdrawn();
}

// Marks the unused libraries, so that no lookup can claim them. If a lookup has claimed one already, they all become
// suspects again, and it returns false.
bool Collector::condemn(Library* unused) {
  bool is_claimed = false;
  for (Library* library = unused; library != nullptr; library = library->next_unused_) {
    is_claimed |= (library->claims_.fetch_or(UseCounts::condemned) & ~UseCounts::condemned) != 0;
  }
  for (Library* library = unused; is_claimed && library != nullptr; library = library->next_unused_) {
    if (library->is_registered()) library->claims_ &= ~UseCounts::condemned;
    suspect(*library);
  }
  return !is_claimed;
}

// Waits for the open ReadSections, so that a library is unmapped by the time that its free returns, as with glibc's
// dlclose. The wait is limited, because a callback of dl_iterate_phdr may be waiting for this very thread.
void Collector::wait_for_readers() {
  constexpr uint64_t patience_ns = 100'000'000;
  constexpr uint64_t pause_ns = 20'000;
  runtime::Readers& readers = runtime::state.readers;
  const runtime::Readers::Epoch wanted = readers.safe_epoch();
  if (readers.has_reached(wanted)) return;
  if (is_reader_stuck_ || state.mutex.is_kept() || runtime::ReadSection::is_open_on_this_thread()) return;
  for (const uint64_t start_ns = os::monotonic_ns(); !readers.has_reached(wanted);) {
    const uint64_t waited_ns = os::monotonic_ns() - start_ns;
    if ((is_reader_stuck_ = waited_ns > patience_ns)) return;
    state.mutex.wait_at_most(pause_ns + waited_ns / 8);
  }
}

void Collector::delete_withdrawn() {
  runtime::Readers& readers = runtime::state.readers;
  // Set before the epochs are tested, so that a reader which leaves after that test runs the hook.
  readers.on_leaving = unmap_withdrawn;
  Library** first_safe = &withdrawn_;
  while (*first_safe != nullptr && !readers.has_reached((*first_safe)->safe_epoch_)) {
    first_safe = &(*first_safe)->next_unused_;
  }
  Library* safe = std::exchange(*first_safe, nullptr);
  if (withdrawn_ == nullptr) {
    readers.on_leaving = nullptr;
    is_reader_stuck_ = false;
  }
  while (safe != nullptr) delete std::exchange(safe, safe->next_unused_);
}

// Run by a reader that was still active when a free returned. It may be in a signal handler, so it only unmaps, and the
// next collection deletes the Library objects.
void Collector::unmap_withdrawn() {
  const int saved_errno = errno;
  state.mutex.if_free([] {
    runtime::state.readers.on_leaving = nullptr;
    for (Library* library = state.collector.withdrawn_; library != nullptr; library = library->next_unused_) {
      if (runtime::state.readers.has_reached(library->safe_epoch_)) {
        library->unmap();
      } else {
        runtime::state.readers.on_leaving = unmap_withdrawn;
      }
    }
  });
  errno = saved_errno;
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
  settle_claims();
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

void Collector::withdraw(Library* unused) {
  for (Library* library = unused; library != nullptr; library = library->next_unused_) {
    trace(Topic::libs, "libs: unloading ", Untrusted{library->path()});
    library->withdraw();
    for (Library* used : library->uses()) --used->users_;
  }
  while (unused != nullptr) {
    Library& library = *std::exchange(unused, unused->next_unused_);
    library.safe_epoch_ = runtime::state.readers.safe_epoch();
    library.next_unused_ = std::exchange(withdrawn_, library.space().disown(library));
  }
}

}  // namespace dlgraft::loader
