#include <dlgraft/exceptions.h>
#include <ffi.h>

#include <algorithm>
#include <bit>
#include <exception>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/loading.h"
#include "cli/output.h"
#include "cli/values.h"

namespace dlgraft::cli {
namespace {

using Kind = ValueType::Kind;

ffi_type* ffi_type_of(const ValueType& type) {
  ffi_type* const signed_types[] = {&ffi_type_sint8, &ffi_type_sint16, &ffi_type_sint32, &ffi_type_sint64};
  ffi_type* const unsigned_types[] = {&ffi_type_uint8, &ffi_type_uint16, &ffi_type_uint32, &ffi_type_uint64};
  if (type.kind == Kind::none) return &ffi_type_void;
  if (type.kind == Kind::floating) return type.size == sizeof(float) ? &ffi_type_float : &ffi_type_double;
  return (type.kind == Kind::signed_integer ? signed_types : unsigned_types)[std::countr_zero(type.size)];
}

// "name", "name@VERSION" in an ELF library, or "#ordinal" in a DLL.
Result<void*> find_symbol(dlgraft_library* library, const std::string& symbol) {
  const bool is_dll = dlgraft_library_format(library) == DLGRAFT_FORMAT_PE;
  const size_t mark = is_dll ? std::string::npos : symbol.find('@');
  const char* const version = mark != std::string::npos ? symbol.c_str() + symbol.rfind('@') + 1 : nullptr;
  dlgraft_error* error = nullptr;
  void* const address = dlgraft_get_versioned_symbol(library, symbol.substr(0, mark).c_str(), version, &error);
  if (error != nullptr) return take(error);
  return address;
}

// A function may lie outside every segment, as a DLL's entry thunks do, so the exports have the last word.
bool is_data(dlgraft_library* library, const void* address, std::string_view symbol) {
  for (dlgraft_library* member : group_of(library)) {
    for (const dlgraft_segment& segment : segments_of(member)) {
      if (address_of(address) - address_of(segment.address) < segment.size) return !segment.executable;
    }
  }
  struct Search {
    std::string_view name;
    bool is_data = false;
  } search{symbol};
  const auto visit = [](const dlgraft_export* entry, void* context) {
    Search& sought = *static_cast<Search*>(context);
    sought.is_data = entry->name != nullptr && entry->name == sought.name && !entry->is_function;
    return !sought.is_data;
  };
  dlgraft_list_exports(library, visit, &search);
  return search.is_data || address == nullptr;
}

class Call {
 public:
  Call(void* function, std::vector<Value> values) : function_(function), values_(std::move(values)) {
    for (Value& value : values_) {
      if (value.type.kind == Kind::string) value.bits = address_of(value.text.data()).value;
      types_.push_back(ffi_type_of(value.type));
      places_.push_back(&value.bits);
    }
  }

  Result<uint64_t> make(const ValueType& returned, dlgraft_format format) {
    const ffi_abi convention = format == DLGRAFT_FORMAT_PE ? FFI_WIN64 : FFI_DEFAULT_ABI;
    if (ffi_prep_cif(&interface_, convention, static_cast<unsigned>(types_.size()), ffi_type_of(returned),
                     types_.data()) != FFI_OK) {
      return fail(DLGRAFT_ERROR_UNSUPPORTED, "libffi cannot make this call");
    }
    if (format == DLGRAFT_FORMAT_PE) {
      dlgraft_error* error = nullptr;
      if (dlgraft_guarded_call(enter, this, &error) != DLGRAFT_OK) return take(error);
      return result_;
    }
    try {
      enter(this);
    } catch (const std::exception& exception) {
      return fail(DLGRAFT_ERROR_EXCEPTION, "it threw an exception: ", Untrusted{exception.what()});
    } catch (...) {
      return fail(DLGRAFT_ERROR_EXCEPTION, "it threw an exception");
    }
    return result_;
  }

 private:
  static void enter(void* context) {
    Call& call = *static_cast<Call*>(context);
    ffi_call(&call.interface_, reinterpret_cast<void (*)()>(call.function_), &call.result_, call.places_.data());
  }

  void* function_;
  std::vector<Value> values_;
  std::vector<ffi_type*> types_;
  std::vector<void*> places_;
  ffi_cif interface_{};
  uint64_t result_ = 0;
};

Result<std::vector<Value>> parse_values(const Arguments& arguments, dlgraft_format format) {
  std::vector<Value> values;
  for (const std::string& word : arguments.values("ARG")) {
    DLGRAFT_TRY_ASSIGN(Value value, parse_value(word, format));
    values.push_back(std::move(value));
  }
  return values;
}

// `cos 0` is an easy slip, and gives a wrong answer rather than an error.
void warn_of_likely_slip(const Arguments& arguments, std::span<const Value> values, const ValueType& returned) {
  const auto is_integer = [](const Value& value) { return value.type.name.ends_with("int64"); };
  const auto has_stated_type = [](const std::string& word) { return word.find(':') != std::string::npos; };
  if (returned.kind == Kind::floating && !values.empty() && std::ranges::all_of(values, is_integer) &&
      std::ranges::none_of(arguments.values("ARG"), has_stated_type)) {
    print_error("note: every argument is passed as an integer; write 2.0 or double:2 for a double");
  }
}

Result<int> run_call(const Arguments& arguments) {
  DLGRAFT_TRY(parse_values(arguments, DLGRAFT_FORMAT_ELF));  // before any of the library's code runs
  const Loader loader = Loader::from(arguments);
  DLGRAFT_TRY_ASSIGN(const std::vector<Library> globals, loader.load_globals(arguments));
  DLGRAFT_TRY_ASSIGN(const Library library, loader.load(arguments.value("LIB")));
  const dlgraft_format format = dlgraft_library_format(library.get());
  const std::string symbol = arguments.value("SYMBOL");
  DLGRAFT_TRY_ASSIGN(void* const function, find_symbol(library.get(), symbol));
  if (is_data(library.get(), function, symbol.substr(0, symbol.find('@', 1)))) {
    return fail(DLGRAFT_ERROR_SYMBOL_NOT_FOUND, Untrusted{symbol}, " is data, not a function")
        .about(dlgraft_library_path(library.get()));
  }
  DLGRAFT_TRY_ASSIGN(std::vector<Value> values, parse_values(arguments, format));
  const ValueType returned = *type_named(arguments.value("--returns"), format);
  warn_of_likely_slip(arguments, values, returned);

  // A DLL may expect to catch its own faults, as on Windows; and one that it does not catch then gets a backtrace.
  if (format == DLGRAFT_FORMAT_PE) dlgraft_set_hardware_exceptions(true, nullptr);
  Call call(function, std::move(values));
  DLGRAFT_TRY_ASSIGN(const uint64_t bits, about(symbol, call.make(returned, format)));
  DLGRAFT_TRY_ASSIGN(const std::string text, about(symbol, text_of(returned, bits)));
  if (arguments.has("--json")) {
    print_report(true, [&](JsonWriter& json) {
      json.field("path", dlgraft_library_path(library.get()));
      json.field("symbol", symbol);
      json.field("type", returned.name);
      const bool has_value = returned.kind != Kind::none && (returned.kind != Kind::string || bits != 0);
      json.field("value", has_value ? std::optional(text) : std::nullopt);
    });
  } else if (returned.kind != Kind::none) {
    // A file or a pipe gets the bytes as they are.
    print(is_output_a_terminal() ? printable_lines(text) : text, "\n");
  }
  flush_output();  // before the finalisers run
  return exit_success;
}

}  // namespace

Command call_command() {
  return {
      .name = "call",
      .summary = "Load a library, call one of its functions, and print the result",
      .description =
          "Loads the library into a new namespace, or into the program of --host, and calls the function, with "
          "Windows' convention for a DLL.\n"
          "An argument such as 42, -7 or 0x2a is an integer, one such as 2.0 or 1e-3 is a double, and any other is "
          "a string. To choose, write TYPE:VALUE, as in float:2, string:42 or pointer:null. In a DLL, long has 32 "
          "bits. Put -- before an argument that looks like an option.",
      .parameters = with_options(
          option::for_loading | option::log_missing,
          {loaded_operand(Occurs::once),
           {.name = "SYMBOL", .help = "The function: NAME, NAME@VERSION, or #ORDINAL in a DLL", .occurs = Occurs::once},
           {.name = "ARG", .help = "An argument for it", .occurs = Occurs::any_number},
           {"--returns", "TYPE", "The type of the result", Occurs::once, Completes::nothing, type_names()}}),
      .examples = {{"dlgraft call libz.so.1 zlibVersion --returns string", "Print zlib's version"},
                   {"dlgraft call libm.so.6 pow 2.0 0.5 --returns double", "Print the square root of two"},
                   {"dlgraft call ./zlib1.dll crc32 0 hello 5 --returns ulong", "Have a DLL work out a checksum"}},
      .run = run_call,
      .hosted_library = "lib/dlgraft/libdlgraft-call.so",
      .restarts_for_static_tls = true};
}

}  // namespace dlgraft::cli
