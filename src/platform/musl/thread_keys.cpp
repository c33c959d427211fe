// The pthread keys of loaded code. A library for musl counts on staying loaded, and so may never delete its keys. Their
// destructors would then be called after the unload, and a few reloads would use up the 128 that there are.
#include <pthread.h>
#include <threads.h>

#include <array>
#include <climits>

#include "platform/musl/musl.h"
#include "runtime/readers.h"
#include "runtime/state.h"

namespace dlgraft::platform {
namespace {

using KeyDestructor = void (*)(void*);

// A key goes with the image that has either of these.
struct KeyOwner {
  std::atomic<KeyDestructor> destructor;
  std::atomic<pthread_key_t*> variable;
};

constinit std::array<KeyOwner, PTHREAD_KEYS_MAX> key_owners{};

void set_owner(pthread_key_t key, KeyDestructor destructor, pthread_key_t* variable) {
  if (key >= key_owners.size()) return;
  key_owners[key].destructor = destructor;
  key_owners[key].variable = variable;
}

bool is_in_an_image(const void* place) {
  const runtime::ReadSection reading;
  return runtime::state.addresses.find(address_of(place)) != nullptr;
}

int create_key(pthread_key_t* key, KeyDestructor destructor) {
  const int status = pthread_key_create(key, destructor);
  // An image may later lie where a variable on the stack or the heap has been.
  if (status == 0) set_owner(*key, destructor, is_in_an_image(key) ? key : nullptr);
  return status;
}

int delete_key(pthread_key_t key) {
  set_owner(key, nullptr, nullptr);
  return pthread_key_delete(key);
}

int create_c11_key(tss_t* key, KeyDestructor destructor) {
  return create_key(key, destructor) == 0 ? thrd_success : thrd_error;
}

}  // namespace

Address musl::thread_key_function(std::string_view name) {
  if (name == "pthread_key_create") return address_of(&create_key);
  if (name == "tss_create") return address_of(&create_c11_key);
  return name == "pthread_key_delete" || name == "tss_delete" ? address_of(&delete_key) : Address();
}

void musl::retire_thread_keys(ImageRange image) {
  for (pthread_key_t key = 0; key < key_owners.size(); ++key) {
    if (image.holds(key_owners[key].destructor.load()) || image.holds(key_owners[key].variable.load())) delete_key(key);
  }
}

}  // namespace dlgraft::platform
