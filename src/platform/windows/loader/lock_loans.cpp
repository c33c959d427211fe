// The loans of the loader's lock. They nest as calls do: a lender goes on only once every later loan has ended.
#include "loader/state.h"
#include "os/process.h"
#include "platform/platform.h"
#include "platform/windows/system.h"

namespace dlgraft::loader {
namespace {

constexpr uint64_t loan_pause_ns = 50'000'000;

}  // namespace

// Only the holder of Windows' lock may borrow. Any other thread waits, as if the lender had kept the lock.
void LoaderMutex::wait_for_lender() {
  constexpr uint64_t patience_ns = 200'000'000;
  const os::ThreadId self = os::current_thread();
  uint64_t start_ns = 0;
  for (uint64_t seen = UINT64_MAX; newest_loan_ != nullptr;) {
    if (newest_loan_->lender_ == self || newest_loan_->borrower_ == self ||
        platform::InsideSystemLoader::is_this_thread())
      return;
    if (std::exchange(seen, ended_loans_) != ended_loans_) start_ns = os::monotonic_ns();
    if (os::monotonic_ns() < start_ns + patience_ns) {
      mutex_.wait_at_most(condition_, loan_pause_ns);
      continue;
    }
    const unsigned depth = mutex_.depth();
    for (unsigned count = 0; count < depth; ++count) mutex_.unlock();
    const bool may_borrow = platform::holds_load_lock();
    for (unsigned count = 0; count < depth; ++count) mutex_.lock();
    if (may_borrow && newest_loan_ != nullptr) newest_loan_->borrower_ = self;
    start_ns = INT64_MAX;  // the answer stands
  }
}

void LockLent::lend() {
  LoaderMutex& lent = state.mutex;
  if (!lent.mutex_.is_held_by_caller()) return;
  lender_ = os::current_thread();
  depth_ = lent.mutex_.depth();
  older_ = std::exchange(lent.newest_loan_, this);
  ++lent.keepers_;
  for (unsigned count = 0; count < depth_; ++count) lent.mutex_.unlock();
}

void LockLent::take_back() {
  if (depth_ == 0) return;
  LoaderMutex& lent = state.mutex;
  const DWORD error = GetLastError();
  for (unsigned count = 0; count < depth_; ++count) lent.mutex_.lock();
  while (lent.newest_loan_ != this) lent.mutex_.wait_at_most(lent.condition_, loan_pause_ns);
  --lent.keepers_;
  lent.newest_loan_ = older_;
  ++lent.ended_loans_;
  lent.notify_all();
  SetLastError(error);
}

}  // namespace dlgraft::loader
