// The slots of TlsAlloc, which are in the TEB, and those of FlsAlloc, which have a callback for the end of a fiber.
#include <bitset>
#include <set>
#include <vector>

#include "os/thread.h"
#include "win32/export.h"
#include "win32/kernel32/fibers.h"
#include "win32/loader.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD out_of_indexes = 0xffffffff;
constexpr DWORD slots_in_teb = 64, tls_limit = slots_in_teb + 1024, fls_limit = 4096;

constinit os::Mutex slots_mutex;

// Index zero is never given out, since programs take it for "none".
template <size_t Limit>
DWORD claim_index(std::bitset<Limit>& taken) {
  for (DWORD index = 1; index < Limit; ++index) {
    if (taken[index]) continue;
    taken[index] = true;
    return index;
  }
  return failure(ERROR_NO_MORE_ITEMS, out_of_indexes);
}

constinit std::bitset<tls_limit> tls_taken;

struct TlsExpansion : ThreadState {
  void* slots[tls_limit - slots_in_teb] = {};

  TlsExpansion() { current_teb().tls_expansion_slots = slots; }
  ~TlsExpansion() override { current_teb().tls_expansion_slots = nullptr; }
};

using FlsCallback = void(WINAPI*)(void*);

struct FlsIndex {
  FlsCallback callback = nullptr;
  uint64_t home = 0;  // a DLL may be unloaded without freeing its slot
  std::vector<os::ThreadId> running_it = {};
};

struct FlsValues;

// Under the mutex.
struct FlsIndexes {
  std::set<FlsValues*> fibers;
  std::bitset<fls_limit> taken;
  std::vector<FlsIndex> details;
  os::Condition callback_returned;
};

FlsIndexes& fls() {
  static Immortal<FlsIndexes> indexes;
  return *indexes;
}

// Its own thread reads it freely, and resizes it under the mutex, under which other threads clear values.
struct FlsValues : FiberState<FlsValues> {
  std::vector<void*> values;

  FlsValues() {
    const os::Locked locked(slots_mutex);
    fls().fibers.insert(this);
  }
  ~FlsValues() override {
    const os::Locked locked(slots_mutex);
    fls().fibers.erase(this);
  }

  void thread_is_ending() override {
    const os::Locked locked(slots_mutex);
    for (size_t index = 0; index < values.size() && index < fls().details.size(); ++index) {
      void* value = values[index];
      const FlsCallback callback = fls().details[index].callback;
      if (value == nullptr || callback == nullptr ||
          fls().details[index].home != serial_of_dll_at(address_of(callback)))
        continue;
      fls().details[index].running_it.push_back(os::current_thread());
      {
        const os::Unlocked unlocked(slots_mutex);
        call_dll(callback, value);
      }
      values[index] = nullptr;
      std::erase(fls().details[index].running_it, os::current_thread());
      fls().callback_returned.notify_all();
    }
  }
};

}  // namespace

WIN32_EXPORT(kernel32, DWORD, TlsAlloc, ()) {
  const os::Locked locked(slots_mutex);
  return claim_index(tls_taken);
}

WIN32_EXPORT(kernel32, BOOL, TlsFree, (DWORD index)) {
  const os::Locked locked(slots_mutex);
  if (index >= tls_limit || !tls_taken[index]) return failure(ERROR_INVALID_PARAMETER);
  for_each_thread([&](Thread& thread) {
    if (index < slots_in_teb) {
      thread.teb.tls_slots[index] = nullptr;
    } else if (auto* expansion = thread.find<TlsExpansion>()) {
      expansion->slots[index - slots_in_teb] = nullptr;
    }
  });
  tls_taken[index] = false;
  return TRUE;
}

WIN32_EXPORT(kernel32, void*, TlsGetValue2, (DWORD index)) {
  const Teb& teb = current_teb();
  if (index < slots_in_teb) return teb.tls_slots[index];
  return index < tls_limit && teb.tls_expansion_slots ? teb.tls_expansion_slots[index - slots_in_teb] : nullptr;
}

WIN32_EXPORT(kernel32, void*, TlsGetValue, (DWORD index)) {
  set_last_error(index < tls_limit ? ERROR_SUCCESS : ERROR_INVALID_PARAMETER);
  return api_TlsGetValue2(index);
}

WIN32_EXPORT(kernel32, BOOL, TlsSetValue, (DWORD index, void* value)) {
  if (index >= tls_limit) return failure(ERROR_INVALID_PARAMETER);
  (index < slots_in_teb ? current_teb().tls_slots[index] : per_thread<TlsExpansion>().slots[index - slots_in_teb]) =
      value;
  return TRUE;
}

WIN32_EXPORT(kernel32, DWORD, FlsAlloc, (FlsCallback callback)) {
  const os::Locked locked(slots_mutex);
  const DWORD index = claim_index(fls().taken);
  if (index == out_of_indexes) return index;
  if (index >= fls().details.size()) fls().details.resize(index + 1);
  fls().details[index].callback = callback;
  fls().details[index].home = serial_of_dll_at(address_of(callback));
  return index;
}

WIN32_EXPORT(kernel32, BOOL, FlsFree, (DWORD index)) {
  FlsCallback callback = nullptr;
  std::vector<void*> left_over;
  {
    const os::Locked locked(slots_mutex);
    if (index >= fls_limit || !fls().taken[index]) return failure(ERROR_INVALID_PARAMETER);
    callback = std::exchange(fls().details[index].callback, nullptr);
    // The caller is about to unload the callback, which an ending thread may be in.
    std::erase(fls().details[index].running_it, os::current_thread());
    while (!fls().details[index].running_it.empty()) fls().callback_returned.wait(slots_mutex);
    for (FlsValues* own : fls().fibers) {
      if (index >= own->values.size() || own->values[index] == nullptr) continue;
      left_over.push_back(std::exchange(own->values[index], nullptr));
    }
    fls().taken[index] = false;
  }
  for (void* value : left_over) {
    if (callback != nullptr) call_dll(callback, value);
  }
  return TRUE;
}

WIN32_EXPORT(kernel32, void*, FlsGetValue2, (DWORD index)) {
  const auto* own = current_thread().find<FlsValues>();
  return own != nullptr && index < own->values.size() ? own->values[index] : nullptr;
}

WIN32_EXPORT(kernel32, void*, FlsGetValue, (DWORD index)) {
  set_last_error(index != 0 && index < fls_limit ? ERROR_SUCCESS : ERROR_INVALID_PARAMETER);
  return api_FlsGetValue2(index);
}

WIN32_EXPORT(kernel32, BOOL, FlsSetValue, (DWORD index, void* value)) {
  if (index == 0 || index >= fls_limit) return failure(ERROR_INVALID_PARAMETER);
  std::vector<void*>& values = per_thread<FlsValues>().values;
  if (index >= values.size()) {
    const os::Locked locked(slots_mutex);
    values.resize(index + 1);
  }
  values[index] = value;
  return TRUE;
}

}  // namespace dlgraft::win32
