// The exit handlers of loaded code. musl cannot drop one, so it is given a number in place of each, and the handlers
// still run in one order with the host's.
#include <cstdlib>

#include "platform/musl/musl.h"
#include "runtime/state.h"

extern "C" int __cxa_atexit(void (*function)(void*), void* argument, void* owner) noexcept;

namespace dlgraft::platform {
namespace {

struct ExitHandler {
  void (*function)(void*);
  void* argument;
  void* owner;  // an address in the image that has registered it, or null
};

// By their numbers, which grow. It needs the table mutex.
class ExitHandlers {
 public:
  // Zero if there is no memory.
  uint64_t add(ExitHandler handler) try {
    const os::Locked locked(runtime::state.table_mutex);
    if (all_ == nullptr) all_ = new Table;
    all_->emplace_hint(all_->end(), newest_ + 1, handler);
    return ++newest_;
  } catch (const std::bad_alloc&) {
    return 0;
  }

  std::optional<ExitHandler> take(uint64_t number) {
    const os::Locked locked(runtime::state.table_mutex);
    const auto node = all_->extract(number);
    return node ? std::optional(node.mapped()) : std::nullopt;
  }

  // The newest first, and so also those that `visit` adds.
  void take_each(musl::ImageRange image, void (*visit)(const ExitHandler&)) {
    const os::Locked locked(runtime::state.table_mutex);
    if (all_ == nullptr) return;
    for (auto place = all_->end(); place != all_->begin();) {
      const auto [number, handler] = *--place;
      if (!image.holds(handler.owner) && !image.holds(handler.function)) continue;
      all_->erase(place);
      const uint64_t newest_before = newest_;
      {
        const os::Unlocked unlocked(runtime::state.table_mutex);
        visit(handler);
      }
      place = newest_ == newest_before ? all_->lower_bound(number) : all_->end();
    }
  }

 private:
  struct Table : arena::Map<uint64_t, ExitHandler>, arena::Allocated {};

  Table* all_ = nullptr;
  uint64_t newest_ = 0;
};

constinit ExitHandlers exit_handlers;
constinit ExitHandlers quick_exit_handlers;

void run_handler(const ExitHandler& handler) { handler.function(handler.argument); }
ExitHandler without_argument(void (*function)()) {
  return {[](void* plain) { pointer_to<void()>(address_of(plain))(); }, pointer_to(address_of(function)),
          pointer_to(address_of(function))};
}

int add_exit_handler(void (*function)(void*), void* argument, void* owner) {
  const auto run_at_exit = [](void* number) {
    // C++ ends the exiting thread's variables before any static one.
    musl::run_thread_destructors();
    if (const auto handler = exit_handlers.take(address_of(number).value)) run_handler(*handler);
  };
  const uint64_t number = exit_handlers.add({function, argument, owner});
  if (number == 0) return -1;
  if (__cxa_atexit(run_at_exit, pointer_to(Address(number)), nullptr) == 0) return 0;
  exit_handlers.take(number);
  return -1;
}

int add_plain_exit_handler(void (*function)()) {
  const ExitHandler handler = without_argument(function);
  return add_exit_handler(handler.function, handler.argument, handler.owner);
}

constexpr musl::ImageRange all_addresses{Address(), Address(UINT64_MAX)};

// musl has room for only 32 of these, so all share one.
int add_quick_exit_handler(void (*function)()) {
  static constinit std::atomic<bool> has_place{false};
  const auto run_all = [] { quick_exit_handlers.take_each(all_addresses, run_handler); };
  if (!has_place.exchange(true) && at_quick_exit(run_all) != 0) return has_place = false, -1;
  return quick_exit_handlers.add(without_argument(function)) != 0 ? 0 : -1;
}

// An image that GCC's start-up files are in calls this among its finalisers.
void run_exit_handlers_of(void* owner) {
  if (owner == nullptr) return exit_handlers.take_each(all_addresses, run_handler);
  // The caller's code is running, so its image stays.
  const runtime::ImageRange* const image = runtime::state.addresses.find(address_of(owner));
  if (image != nullptr) exit_handlers.take_each({image->start, image->end}, run_handler);
}

}  // namespace

Address musl::exit_handler_function(std::string_view name) {
  if (name == "__cxa_atexit") return address_of(&add_exit_handler);
  if (name == "__cxa_finalize") return address_of(&run_exit_handlers_of);
  if (name == "atexit") return address_of(&add_plain_exit_handler);
  return name == "at_quick_exit" ? address_of(&add_quick_exit_handler) : Address();
}

void musl::retire_exit_handlers(ImageRange image) {
  exit_handlers.take_each(image, run_handler);
  quick_exit_handlers.take_each(image, [](const ExitHandler&) {});
}

}  // namespace dlgraft::platform
