// COM and the Windows Runtime start as usual, and have no classes.
#include <atomic>

#include "win32/answers.h"
#include "win32/hresult.h"

namespace dlgraft::win32 {
namespace {

constexpr HRESULT RPC_E_CHANGED_MODE = hresult(0x80010106), REGDB_E_CLASSNOTREG = hresult(0x80040154),
                  CO_E_NOTINITIALIZED = hresult(0x800401f0);
constexpr DWORD COINIT_APARTMENTTHREADED = 2;

// While there is any, a thread that has entered no apartment counts as one of them.
constinit std::atomic<uint32_t> multithreaded_members{0};

struct Apartment final : ThreadState {
  uint32_t entries = 0;
  bool is_single_threaded = false;

  ~Apartment() override {
    while (entries != 0) leave();
  }
  void leave() {
    if (entries != 0 && --entries == 0 && !is_single_threaded) --multithreaded_members;
  }
};

bool is_in_apartment() { return per_thread<Apartment>().entries != 0 || multithreaded_members != 0; }
HRESULT no_such_class() { return is_in_apartment() ? REGDB_E_CLASSNOTREG : CO_E_NOTINITIALIZED; }
void leave_apartment() { per_thread<Apartment>().leave(); }

}  // namespace

WIN32_EXPORT(combase, HRESULT, CoInitializeEx, (void*, DWORD flags)) {
  auto& apartment = per_thread<Apartment>();
  const bool is_single_threaded = (flags & COINIT_APARTMENTTHREADED) != 0;
  if (apartment.entries != 0 && apartment.is_single_threaded != is_single_threaded) return RPC_E_CHANGED_MODE;
  if (apartment.entries++ != 0) return S_FALSE;
  apartment.is_single_threaded = is_single_threaded;
  if (!is_single_threaded) ++multithreaded_members;
  return S_OK;
}

WIN32_EXPORT(combase, HRESULT, CoInitialize, ()) { return api_CoInitializeEx(nullptr, COINIT_APARTMENTTHREADED); }
WIN32_EXPORT_AS(combase, OleInitialize, api_CoInitialize);

WIN32_EXPORT(combase, HRESULT, RoInitialize, (DWORD is_multithreaded)) {
  if (is_multithreaded > 1) return E_INVALIDARG;
  return api_CoInitializeEx(nullptr, is_multithreaded ? 0 : COINIT_APARTMENTTHREADED);
}

WIN32_EXPORT_AS(combase, CoUninitialize, leave_apartment);
WIN32_EXPORT_AS(combase, OleUninitialize, leave_apartment);
WIN32_EXPORT_AS(combase, RoUninitialize, leave_apartment);

WIN32_EXPORT(combase, HRESULT, CoGetApartmentType, (int* type, int* qualifier)) {
  constexpr int none = -1, single_threaded = 0, multithreaded = 1, implicit = 1;
  if (type == nullptr || qualifier == nullptr) return E_INVALIDARG;
  const auto& apartment = per_thread<Apartment>();
  *type = apartment.entries != 0 && apartment.is_single_threaded ? single_threaded
          : is_in_apartment()                                    ? multithreaded
                                                                 : none;
  *qualifier = *type == multithreaded && apartment.entries == 0 ? implicit : 0;
  return *type != none ? S_OK : CO_E_NOTINITIALIZED;
}

WIN32_EXPORT_AS(combase, CoCreateInstanceEx, no_such_class);
WIN32_EXPORT_AS(combase, CoCreateInstance, clearing<4, void*, no_such_class>);
WIN32_EXPORT_AS(combase, CoGetClassObject, clearing<4, void*, no_such_class>);
WIN32_EXPORT_AS(combase, RoGetActivationFactory, clearing<2, void*, no_such_class>);
WIN32_EXPORT_AS(combase, RoActivateInstance, clearing<1, void*, no_such_class>);

// No call leaves the process, so there is nothing to secure or to disconnect.
WIN32_EXPORT_AS(combase, CoInitializeSecurity, answers<S_OK>);
WIN32_EXPORT(combase, HRESULT, CoDisconnectObject, (const void* object)) {
  return object != nullptr ? S_OK : E_INVALIDARG;
}

}  // namespace dlgraft::win32
