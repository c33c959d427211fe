// <dlgraft/adapter.h> where there is no second convention: without the PE backend, and in a Windows host.
#include <dlgraft/adapter.h>

#include "api/boundary.h"

using namespace dlgraft;

dlgraft_adapter* dlgraft_adapter_new(dlgraft_adapter_kind /*kind*/, void* /*function*/, const char* /*signature*/,
                                     dlgraft_error** error) {
  return api::returning_pointer(error, []() -> Result<dlgraft_adapter*> {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "only a Linux host that is linked with the PE backend has adapters");
  });
}

void* dlgraft_adapter_address(const dlgraft_adapter* /*adapter*/) { return nullptr; }

void dlgraft_adapter_free(dlgraft_adapter* /*adapter*/) {}
