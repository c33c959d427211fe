// The pthread keys of loaded code. A library for musl counts on staying loaded, and so may never delete its keys. Their
// destructors would then be called after the unload, and a few reloads would use up the 128 that there are.
#include <pthread.h>
#include <threads.h>

#include <array>
#include <climits>

#include "platform/musl/musl.h"

namespace dlgraft::platform {
namespace {

using KeyDestructor = void (*)(void*);

constinit std::array<std::atomic<KeyDestructor>, PTHREAD_KEYS_MAX> key_destructors{};

int create_key(pthread_key_t* key, KeyDestructor destructor) {
  const int status = pthread_key_create(key, destructor);
  if (status == 0 && *key < key_destructors.size()) key_destructors[*key] = destructor;
  return status;
}

int delete_key(pthread_key_t key) {
  if (key < key_destructors.size()) key_destructors[key] = nullptr;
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
  for (pthread_key_t key = 0; key < key_destructors.size(); ++key) {
    if (image.holds(key_destructors[key].load())) delete_key(key);
  }
}

}  // namespace dlgraft::platform
