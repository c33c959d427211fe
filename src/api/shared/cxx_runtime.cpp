// For the shared libraries, whose C++ runtime is a hidden copy of their own: stand-ins for two of its parts. One would
// allocate 72 KB before the first call, and the other would make the library need the system loader by name.
#include <cxxabi.h>

#include <atomic>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <exception>

#include "base/units.h"

namespace {

// More than the runtime's own header takes in front of an exception.
constexpr size_t header_room = 256;

// For std::bad_alloc when there is no memory: one for each thread that is throwing at that moment.
struct alignas(16) Spare {
  std::byte bytes[header_room + 64];
};
constinit Spare spares[64]{};
constinit std::atomic<uint64_t> spares_taken{0};

void* take_spare() {
  for (uint64_t taken = spares_taken; taken != UINT64_MAX;) {
    const int index = std::countr_one(taken);
    if (spares_taken.compare_exchange_weak(taken, taken | uint64_t{1} << index)) return &spares[index];
  }
  return nullptr;
}

// As the Itanium C++ ABI lays it out.
struct Globals {
  void* caught_exceptions;
  unsigned uncaught_exceptions;
};
constinit thread_local Globals globals{};

}  // namespace

namespace __cxxabiv1 {

extern "C" void* __cxa_allocate_exception(size_t size) noexcept {
  void* memory = std::malloc(header_room + size);
  if (memory == nullptr && header_room + size <= sizeof(Spare)) memory = take_spare();
  if (memory == nullptr) std::terminate();
  return static_cast<std::byte*>(std::memset(memory, 0, header_room)) + header_room;
}

extern "C" void __cxa_free_exception(void* exception) noexcept {
  void* const memory = static_cast<std::byte*>(exception) - header_room;
  const uint64_t offset = dlgraft::address_of(memory) - dlgraft::address_of(spares);
  if (offset >= sizeof spares) return std::free(memory);
  spares_taken &= ~(uint64_t{1} << offset / sizeof(Spare));
}

extern "C" __cxa_eh_globals* __cxa_get_globals() noexcept { return reinterpret_cast<__cxa_eh_globals*>(&globals); }
extern "C" __cxa_eh_globals* __cxa_get_globals_fast() noexcept { return __cxa_get_globals(); }

}  // namespace __cxxabiv1
