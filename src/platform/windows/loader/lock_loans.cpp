// The loans of the loader's lock. They nest as calls do: a lender goes on only once every later loan has ended.
#include "loader/state.h"
#include "os/process.h"
#include "platform/windows/system.h"

namespace dlgraft::loader {
namespace {

constexpr uint64_t loan_pause_ns = 50'000'000;

}  // namespace

// Any other thread waits for the lender, as if that had kept the lock. It may still be in a DllMain that dlgraft knows
// nothing of, so its patience is limited.
void LoaderMutex::wait_for_lender() {
  constexpr uint64_t patience_ns = 2'000'000'000;
  if (newest_loan_ == nullptr || platform::InsideSystemLoader::is_this_thread()) return;
  uint64_t waited_ns = 0;
  while (newest_loan_ != nullptr && newest_loan_->lender_ != os::current_thread() && waited_ns < patience_ns) {
    const uint64_t ended = ended_loans_;
    const uint64_t start_ns = os::monotonic_ns();
    mutex_.wait_at_most(condition_, loan_pause_ns);
    const bool is_stuck =
        ended == ended_loans_ && newest_loan_ != nullptr && newest_loan_->during_ == LockLent::During::system_call;
    waited_ns = is_stuck ? waited_ns + (os::monotonic_ns() - start_ns) : 0;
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
