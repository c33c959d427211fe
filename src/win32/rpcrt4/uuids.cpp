// UUIDs. There are no remote calls.
#include "win32/combase/guids.h"
#include "win32/kernel32/heap.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD RPC_S_INVALID_STRING_UUID = 1705, RPC_S_UUID_LOCAL_ONLY = 1824;

template <typename Char>
DWORD uuid_to_text(const Guid* uuid, Char** text) {
  *text = local_copy<Char>(text_as<Char>(text_of_guid(uuid != nullptr ? *uuid : Guid())));
  return *text != nullptr ? ERROR_SUCCESS : ERROR_OUTOFMEMORY;
}

template <typename Char>
DWORD uuid_from_text(const Char* text, Guid* uuid) {
  const auto parsed = text != nullptr ? parse_guid(narrow(text)) : Guid();
  if (!parsed) return RPC_S_INVALID_STRING_UUID;
  *uuid = *parsed;
  return ERROR_SUCCESS;
}

template <typename Char>
DWORD free_rpc_text(Char** text) {
  heap_free(process_heap(), 0, *text);
  *text = nullptr;
  return ERROR_SUCCESS;
}

}  // namespace

WIN32_EXPORT(rpcrt4, DWORD, UuidCreate, (Guid * uuid)) { return make_random_guid(*uuid) ? 0 : last_error(); }

// It is random too: the status says that no network adapter's address is in it.
WIN32_EXPORT(rpcrt4, DWORD, UuidCreateSequential, (Guid * uuid)) {
  return make_random_guid(*uuid) ? RPC_S_UUID_LOCAL_ONLY : last_error();
}

WIN32_EXPORT_A_AND_W(rpcrt4, UuidToString, uuid_to_text);
WIN32_EXPORT_A_AND_W(rpcrt4, UuidFromString, uuid_from_text);
WIN32_EXPORT_A_AND_W(rpcrt4, RpcStringFree, free_rpc_text);

}  // namespace dlgraft::win32
