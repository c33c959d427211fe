// What is loaded, and where.
#include "api/boundary.h"
#include "loader/state.h"

using namespace dlgraft;
using api::unwrap;
using loader::Library;

namespace {

// Each library has a handle during the visit, and the visitor runs without the lock.
dlgraft_status visit_libraries(FunctionRef<arena::Vector<Library*>()> list, dlgraft_library_visitor visit,
                               void* context) {
  if (visit == nullptr) return DLGRAFT_ERROR_INVALID_ARGUMENT;
  return api::returning_status([&] {
    const loader::LoaderLock lock;
    const arena::Vector<Library*> libraries = list();
    for (Library* library : libraries) library->prepare_for_lookups();
    for (Library* library : libraries) loader::Collector::add_handle(*library);
    const ScopeExit drop_handles([&] {
      for (Library* library : libraries) loader::state.collector.drop_handle(*library);
    });
    const loader::LoaderUnlocked unlocked;
    for (Library* library : libraries) {
      if (!visit(api::wrap(library), context)) break;
    }
    return DLGRAFT_OK;
  });
}

}  // namespace

const char* dlgraft_library_name(const dlgraft_library* library) {
  return library ? unwrap(library)->name().c_str() : "";
}

const char* dlgraft_library_path(const dlgraft_library* library) {
  return library ? unwrap(library)->path().c_str() : "";
}

dlgraft_format dlgraft_library_format(const dlgraft_library* library) {
  if (library == nullptr) return {};
  return unwrap(library)->format() == link::Format::elf ? DLGRAFT_FORMAT_ELF : DLGRAFT_FORMAT_PE;
}

dlgraft_origin dlgraft_library_origin(const dlgraft_library* library) {
  return library ? unwrap(library)->origin() : dlgraft_origin{};
}

void* dlgraft_library_base(const dlgraft_library* library) {
  return library ? pointer_to(unwrap(library)->start()) : nullptr;
}

size_t dlgraft_library_size(const dlgraft_library* library) {
  return library ? unwrap(library)->end() - unwrap(library)->start() : 0;
}

uint64_t dlgraft_library_phase_ns(const dlgraft_library* library, dlgraft_phase phase) {
  if (library == nullptr || static_cast<size_t>(phase) >= unwrap(library)->phase_ns.size()) return 0;
  return unwrap(library)->phase_ns[phase];
}

dlgraft_status dlgraft_list_libraries(dlgraft_namespace* space, dlgraft_library_visitor visit, void* context) {
  const auto list = [&] {
    arena::Vector<Library*> ready;
    for (const auto& [order, library] : (space ? *unwrap(space) : loader::namespaces().the_default()).libraries()) {
      if (library->is_ready() && library->is_registered()) ready.push_back(library.get());
    }
    return ready;
  };
  return visit_libraries(list, visit, context);
}

dlgraft_status dlgraft_list_dependencies(dlgraft_library* library, dlgraft_library_visitor visit, void* context) {
  if (library == nullptr) return DLGRAFT_ERROR_INVALID_ARGUMENT;
  const auto list = [&] {
    arena::Vector<Library*> closure = unwrap(library)->closure();
    closure.erase(closure.begin());
    return closure;
  };
  return visit_libraries(list, visit, context);
}

dlgraft_status dlgraft_list_segments(dlgraft_library* library, dlgraft_segment_visitor visit, void* context) {
  if (library == nullptr || visit == nullptr) return DLGRAFT_ERROR_INVALID_ARGUMENT;
  return api::returning_status([&] {
    unwrap(library)->for_each_segment([&](const dlgraft_segment& segment) { return visit(&segment, context); });
    return DLGRAFT_OK;
  });
}

dlgraft_status dlgraft_list_exports(dlgraft_library* library, dlgraft_export_visitor visit, void* context) {
  if (library == nullptr || visit == nullptr) return DLGRAFT_ERROR_INVALID_ARGUMENT;
  return api::returning_status([&] {
    unwrap(library)->for_each_export([&](const dlgraft_export& symbol) { return visit(&symbol, context); });
    return DLGRAFT_OK;
  });
}
