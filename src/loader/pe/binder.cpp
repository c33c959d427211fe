#include "loader/pe/binder.h"

#include "arch/native.h"
#include "link/problems.h"
#include "pe/limits.h"
#include "pe/names.h"
#include "win32/callbacks.h"
#include "win32/seh/report.h"
#include "win32/unsupported.h"

namespace dlgraft::loader {
namespace {

// What a compiler and its start-up code import, whatever the source says. An allow-list need not name these.
constexpr std::string_view compiler_support =
    "_initterm _initterm_e _amsg_exit _cexit _configure_narrow_argv _crt_atexit _crt_at_quick_exit "
    "_execute_onexit_table _initialize_narrow_environment _initialize_onexit_table _register_onexit_function "
    "_seh_filter_dll __chkstk __C_specific_handler __CxxFrameHandler3 _CxxThrowException __current_exception "
    "__current_exception_context __std_terminate __std_type_info_destroy_list RtlCaptureContext "
    "RtlLookupFunctionEntry RtlVirtualUnwind InitializeSListHead DisableThreadLibraryCalls";

bool is_allowed(const Policy& policy, std::string_view name) {
  if (policy.allows(name)) return true;
  for (std::string_view rest = compiler_support; !rest.empty();) {
    if (take_field(rest, " ") == name) return true;
  }
  return false;
}

// "user32.dll!MessageBoxA" comes before "MessageBoxA", and is the only way to define an ordinal.
std::optional<void*> defined_by(const Policy& policy, std::string_view dll, const pe::SymbolName& symbol) {
  if (policy.symbols.empty()) return std::nullopt;
  const std::string text = symbol.text();
  for (const std::string& spelling : {pe::lower_case(dll), std::string(dll)}) {
    if (const auto address = policy.defined(concat(spelling, "!", text))) return address;
  }
  return symbol.is_ordinal() ? std::nullopt : policy.defined(text);
}

std::optional<void*> supplied_to(const Dll& importer, std::string_view dll, const pe::SymbolName& symbol) {
  const Policy& policy = *importer.policy();
  if (const auto address = defined_by(policy, dll, symbol); address || policy.resolver.function == nullptr)
    return address;
  const LoaderLock lock;
  return policy.supplied(symbol.text(), dll, importer.location());
}

// MSVC imports Berkeley's socket functions by their fixed ordinals, which say nothing to a reader.
constexpr std::string_view socket_ordinals =
    "#1 accept #2 bind #3 closesocket #4 connect #5 getpeername #6 getsockname #7 getsockopt #8 htonl #9 htons "
    "#10 ioctlsocket #11 inet_addr #12 inet_ntoa #13 listen #14 ntohl #15 ntohs #16 recv #17 recvfrom #18 select "
    "#19 send #20 sendto #21 setsockopt #22 shutdown #23 socket #51 gethostbyaddr #52 gethostbyname "
    "#53 getprotobyname #54 getprotobynumber #55 getservbyname #56 getservbyport #57 gethostname #151 __WSAFDIsSet";

std::string readable_name(const MissingImport& import) {
  if (pe::lower_case(import.dll) != "ws2_32.dll") return import.name;
  for (std::string_view rest = socket_ordinals; !rest.empty();) {
    const std::string_view ordinal = take_field(rest, " ");
    const std::string_view name = take_field(rest, " ");
    if (ordinal == import.name) return concat(ordinal, " (", name, ")");
  }
  return import.name;
}

[[noreturn]] void report_call(const MissingImport* import) {
  const std::string name = readable_name(*import);
  win32::seh::fail_with_backtrace(concat(Untrusted{import->importer->location()}, " called ", Untrusted{name}, " of ",
                                         Untrusted{import->dll},
                                         ", which nothing provides; dlgraft_options_define_symbol can supply it"));
}

}  // namespace

Target find_system_symbol(Dll& asker, std::string_view dll, win32::Provider provider, const pe::SymbolName& symbol) {
  if (const auto supplied = supplied_to(asker, dll, symbol)) {
    const auto address = win32::import_from_host(*supplied);
    return {address ? *address : nullptr, false};
  }
  const win32::ExportRecord* record = win32::find_export(provider, symbol);
  if (record == nullptr || !is_allowed(*asker.policy(), record->name())) return {};
  const auto address = asker.bind_to_runtime(*record);
  return address ? Target{*address, record->kind() == win32::ExportKind::function} : Target{};
}

Result<Target> follow_export(Dll& dll, pe::SymbolName symbol, ForwardedDll forwarded_dll) {
  Dll* current = &dll;
  for (size_t step = 0; step <= pe::max_forwarder_chain; ++step) {
    const MappedImage& image = current->image();
    const auto found = image.exports().find(symbol);
    if (!found) return Target{};
    if (found->forwarder.empty()) return Target{image.at(found->address), image.headers().is_code(found->address)};
    const auto forwarder = pe::Forwarder::parse(found->forwarder);
    if (!forwarder) return bad_image("the forwarder ", Untrusted{found->forwarder}, " is damaged");
    symbol = forwarder->symbol;
    if (const auto provider = win32::provider_of(forwarder->dll)) {
      return find_system_symbol(*current, forwarder->dll, *provider, symbol);
    }
    DLGRAFT_TRY_ASSIGN(current, forwarded_dll(*current, forwarder->dll));
  }
  return bad_image("its forwarders go round in a circle, or through more than ", pe::max_forwarder_chain, " DLLs");
}

bool imports_bind_alike(std::span<const pe::ImportedDll> imports, const Policy& one, const Policy& other) {
  for (const pe::ImportedDll& dll : imports) {
    const bool is_system = win32::provider_of(dll.name).has_value();
    for (const auto& [symbol, slot] : dll.imports) {
      const auto defined = defined_by(one, dll.name, symbol);
      if (defined != defined_by(other, dll.name, symbol)) return false;
      if (defined) continue;
      if (one.resolver != other.resolver) return false;
      if (is_system && is_allowed(one, symbol.name) != is_allowed(other, symbol.name)) return false;
    }
  }
  return true;
}

Result<void> ImportBinder::bind() {
  for (const pe::ImportedDll& dll : importer_.image().imports()) {
    DLGRAFT_TRY(bind_all_from(dll));
    transaction_.stopwatch().lap(importer_, DLGRAFT_PHASE_BIND);
  }
  return {};
}

// A delay import of Windows' own is bound now, so that a missing one is listed and named like any other. The rest are
// left to the DLL's helper, which calls LoadLibrary.
Result<void> ImportBinder::bind_all_from(const pe::ImportedDll& dll) {
  const auto provider = win32::provider_of(dll.name);
  std::vector<const pe::Import*> open;
  for (const pe::Import& import : dll.imports) {
    if (const auto supplied = supplied_to(importer_, dll.name, import.symbol)) {
      DLGRAFT_TRY_ASSIGN(void* const address, win32::import_from_host(*supplied));
      note(import, address, "the host");
    } else if (provider) {
      DLGRAFT_TRY(bind_to_runtime(dll, *provider, import));
    } else {
      open.push_back(&import);
    }
  }
  // The host can stand in for a whole DLL.
  if (provider || dll.is_delayed || (open.empty() && !dll.imports.empty())) return {};
  DLGRAFT_TRY_ASSIGN(Dll* const exporter, depend_on(dll.name, importer_));
  for (const pe::Import* import : open) DLGRAFT_TRY(bind_to_dll(dll, *exporter, *import));
  return {};
}

Result<void> ImportBinder::bind_to_runtime(const pe::ImportedDll& dll, win32::Provider provider,
                                           const pe::Import& import) {
  const win32::ExportRecord* record = win32::find_export(provider, import.symbol);
  if (record == nullptr) return bind_to_nothing(dll, import);
  if (!is_allowed(*importer_.policy(), record->name())) {
    importer_.denied_imports_.push_back(concat(record->name(), " of ", dll.name));
    return {};
  }
  DLGRAFT_TRY_ASSIGN(void* const address, importer_.bind_to_runtime(*record));
  note(import, address, "dlgraft's Windows runtime");
  return {};
}

Result<void> ImportBinder::bind_to_dll(const pe::ImportedDll& dll, Dll& exporter, const pe::Import& import) {
  std::optional<Error> search_failure;
  auto target = follow_export(exporter, import.symbol, [&](Dll& forwarding, const std::string& name) {
    auto found = depend_on(name, forwarding);
    if (!found) search_failure = found.error();
    return found;
  });
  if (!target) return search_failure ? *search_failure : target.take_error().about(exporter.location());
  if (target->address == nullptr) return bind_to_nothing(dll, import);
  note(import, target->address, exporter.location());
  return {};
}

Result<void> ImportBinder::bind_to_nothing(const pe::ImportedDll& dll, const pe::Import& import) {
  if (const char* objection = win32::why_import_is_unsupported(import.symbol.name); objection && !dll.is_delayed) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{importer_.location()}, ": it imports ", import.symbol.name,
                " from ", Untrusted{dll.name}, ": ", objection);
  }
  MissingImport& missing = importer_.missing_imports_.emplace_back(
      MissingImport{report_call, &importer_, std::string(dll.name), import.symbol.text()});
  arch::prepare_register_saving();
  DLGRAFT_TRY_ASSIGN(missing.thunk, about(importer_.location(),
                                          runtime::Thunk::make(address_of(dlgraft_arch_resolve_and_call), &missing)));
  note(import, pointer_to(missing.thunk.address()), "nothing");
  return {};
}

void ImportBinder::note(const pe::Import& import, void* address, std::string_view source) {
  importer_.bindings_.push_back({import.slot, address});
  if (!is_traced(Topic::bindings)) return;
  trace(Topic::bindings, "bindings: ", Untrusted{import.symbol.text()}, " of ", Untrusted{importer_.location()},
        " binds to ", Untrusted{source});
}

Result<Dll*> ImportBinder::depend_on(std::string_view name, const Dll& asker) {
  auto dll = locate_dll(transaction_, name, asker.requester());
  if (!dll) return link::dependency_error(dll.take_error(), *asker.requester());
  const auto& known = importer_.dependencies();
  if (std::find(known.begin(), known.end(), *dll) == known.end()) importer_.add_dependency(**dll);
  return dll;
}

}  // namespace dlgraft::loader
