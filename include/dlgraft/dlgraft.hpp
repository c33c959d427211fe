// A thin C++17 layer over <dlgraft/dlgraft.h>, whose comments give the rules. Failures are values: only
// Result::value() throws, and with -fno-exceptions it prints the message and aborts.
//
//   auto zlib = dlgraft::Library::load("libz.so.1").value();
//   auto version = zlib.symbol<const char*()>("zlibVersion").value();
//   std::puts(version());
#ifndef DLGRAFT_DLGRAFT_HPP
#define DLGRAFT_DLGRAFT_HPP

#include <dlgraft/cache.h>
#include <dlgraft/dlgraft.h>
#include <dlgraft/windows.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#if defined(__GNUC__) || defined(__clang__)
#define DLGRAFT_NOT_INLINED [[gnu::noinline]]
#else
#define DLGRAFT_NOT_INLINED
#endif

namespace dlgraft {
// Keeps these names apart from the ones inside libdlgraft.a.
inline namespace v1 {

class Error : public std::exception {
 public:
  Error(dlgraft_status code, std::string message) : code_(code), message_(std::move(message)) {}
  explicit Error(const dlgraft_error* error) : Error(dlgraft_error_code(error), dlgraft_error_message(error)) {}

  dlgraft_status code() const noexcept { return code_; }
  const std::string& message() const noexcept { return message_; }
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  dlgraft_status code_;
  std::string message_;
};

// A value, or the error that stands in its place.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : outcome_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) : outcome_(std::in_place_index<1>, std::move(error)) {}

  bool has_value() const noexcept { return outcome_.index() == 0; }
  explicit operator bool() const noexcept { return has_value(); }

  // These throw the Error if there is no value.
  T& value() & { return check(), **this; }
  const T& value() const& { return check(), **this; }
  T value() && { return check(), std::move(**this); }

  // These need a value.
  T& operator*() noexcept { return *operator->(); }
  const T& operator*() const noexcept { return *operator->(); }
  T* operator->() noexcept { return std::get_if<0>(&outcome_); }
  const T* operator->() const noexcept { return std::get_if<0>(&outcome_); }

  // DLGRAFT_OK if there is a value.
  dlgraft_status code() const noexcept { return has_value() ? DLGRAFT_OK : error().code(); }
  // This needs an error.
  const Error& error() const noexcept { return *std::get_if<1>(&outcome_); }

 private:
  void check() const {
    if (has_value()) return;
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
    throw Error(error());
#else
    std::fprintf(stderr, "dlgraft: %s\n", error().what());
    std::abort();
#endif
  }

  std::variant<T, Error> outcome_;
};

class Library;
template <typename T>
class Symbol;

// A parameter that takes a C string or a std::string.
class CString {
 public:
  CString(const char* text) noexcept : text_(text) {}
  CString(const std::string& text) noexcept : text_(text.c_str()) {}
  operator const char*() const noexcept { return text_; }

 private:
  const char* text_;
};

namespace detail {

struct Free {
  void operator()(dlgraft_error* error) const noexcept { dlgraft_error_free(error); }
  void operator()(dlgraft_options* options) const noexcept { dlgraft_options_free(options); }
  void operator()(dlgraft_namespace* space) const noexcept { dlgraft_namespace_free(space); }
};
template <typename T>
using Owned = std::unique_ptr<T, Free>;

inline Error take(dlgraft_error* error) { return Error(Owned<dlgraft_error>(error).get()); }
inline Error out_of_memory() { return {DLGRAFT_ERROR_OUT_OF_MEMORY, "out of memory"}; }

// Gathers what one of the dlgraft_list_ functions visits.
template <typename Item, typename Subject, typename Visited>
Result<std::vector<Item>> gather(dlgraft_status (*list)(Subject*, bool (*)(Visited*, void*), void*), Subject* subject) {
  std::vector<Item> items;
  const auto add = [](Visited* item, void* context) {
    static_cast<std::vector<Item>*>(context)->emplace_back(item);
    return true;
  };
  const dlgraft_status status = list(subject, add, &items);
  if (status == DLGRAFT_OK) return items;
  return status == DLGRAFT_ERROR_OUT_OF_MEMORY ? out_of_memory() : Error(status, "the library is null");
}

// Not inlined, because GCC may merge two calls that differ only in their convention.
template <typename Returned, typename... Parameters>
DLGRAFT_NOT_INLINED Returned call_windows(void* function, Parameters... arguments) {
  return reinterpret_cast<Returned(DLGRAFT_WINAPI*)(Parameters...)>(function)(std::forward<Parameters>(arguments)...);
}

// An argument of a variadic Windows function, all of which travel as integers do.
template <typename T>
auto as_variadic(T value) noexcept {
  if constexpr (std::is_floating_point_v<T>) {
    const auto promoted = static_cast<double>(value);
    uint64_t bits = 0;
    std::memcpy(&bits, &promoted, sizeof bits);
    return bits;
  } else if constexpr (std::is_integral_v<T>) {
    return +value;
  } else {
    return value;
  }
}

// Calls a function of type T with Windows' convention.
template <typename T>
struct Windows {
  // The type names a convention itself.
  template <typename... Arguments>
  static decltype(auto) call(void* function, Arguments&&... arguments) {
    return reinterpret_cast<T*>(function)(std::forward<Arguments>(arguments)...);
  }
};

template <typename Returned, typename... Parameters, bool is_noexcept>
struct Windows<Returned(Parameters...) noexcept(is_noexcept)> {
  static Returned call(void* function, Parameters... arguments) {
    return call_windows<Returned, Parameters...>(function, std::forward<Parameters>(arguments)...);
  }

  template <auto function>
  static Returned DLGRAFT_WINAPI adapter(Parameters... arguments) {
    return function(std::forward<Parameters>(arguments)...);
  }
};

template <typename Returned, typename... Parameters, bool is_noexcept>
struct Windows<Returned(Parameters..., ...) noexcept(is_noexcept)> {
  template <typename... Rest>
  static Returned call(void* function, Parameters... arguments, Rest... rest) {
    static_assert(!(std::is_floating_point_v<Parameters> || ...), "ARM64 would need a named float as an integer");
    return call_windows<Returned>(function, arguments..., as_variadic(rest)...);
  }
};

// Calls a function of type T with ELF's convention, which only in a Windows host is not that of T itself.
template <typename T>
struct SystemV {
  template <typename... Arguments>
  static decltype(auto) call(void* function, Arguments&&... arguments) {
#ifndef DLGRAFT_SYSV
    std::fputs("dlgraft: this compiler cannot call a function of an ELF plugin\n", stderr);
    std::abort();
#endif
    return reinterpret_cast<T*>(function)(std::forward<Arguments>(arguments)...);
  }
};

#if defined(_WIN32) && defined(DLGRAFT_SYSV)
template <typename Returned, typename... Parameters, bool is_noexcept>
struct SystemV<Returned(Parameters...) noexcept(is_noexcept)> {
  DLGRAFT_NOT_INLINED static Returned call(void* function, Parameters... arguments) {
    return reinterpret_cast<Returned(DLGRAFT_SYSV*)(Parameters...)>(function)(std::forward<Parameters>(arguments)...);
  }
};

template <typename Returned, typename... Parameters, bool is_noexcept>
struct SystemV<Returned(Parameters..., ...) noexcept(is_noexcept)> {
  template <typename... Rest>
  DLGRAFT_NOT_INLINED static Returned call(void* function, Parameters... arguments, Rest... rest) {
    return reinterpret_cast<Returned(DLGRAFT_SYSV*)(Parameters..., ...)>(function)(arguments..., rest...);
  }
};
#endif

}  // namespace detail

// An ordinary function of the host, as a pointer for a DLL to call: with Windows' convention, and safe on ARM64.
template <auto function>
Result<void*> dll_callback() {
  auto* adapter = &detail::Windows<std::remove_pointer_t<decltype(function)>>::template adapter<function>;
  dlgraft_error* error = nullptr;
  void* callback = dlgraft_wrap_callback(reinterpret_cast<void*>(adapter), &error);
  if (callback == nullptr) return detail::take(error);
  return callback;
}

// It lasts until this object, the options that name it and the libraries in it have all gone.
class Namespace {
 public:
  Namespace() noexcept : space_(dlgraft_namespace_new()) {}

  // Null if there was no memory. Options that are given such a namespace make every load fail.
  dlgraft_namespace* get() const noexcept { return space_.get(); }
  Result<std::vector<Library>> libraries() const;

 private:
  detail::Owned<dlgraft_namespace> space_;
};

// A setter that fails makes every load with these options fail, so its result needs no check.
class Options {
 public:
  Options() noexcept : options_(dlgraft_options_new()) {}

  // For the functions of the C interface. Null if there was no memory.
  dlgraft_options* get() const noexcept { return options_.get(); }

  Options& add_search_path(CString directory) noexcept { return set(dlgraft_options_add_search_path, directory); }
  Options& add_archive(CString path, const void* bytes, size_t size) noexcept {
    return set(dlgraft_options_add_archive, path, bytes, size);
  }
  Options& set_namespace(const Namespace& space) noexcept {
    if (space.get() == nullptr) options_.reset();
    return set(dlgraft_options_set_namespace, space.get());
  }
  // A function or a variable.
  template <typename T>
  Options& define_symbol(CString name, T* address) noexcept {
    return set(dlgraft_options_define_symbol, name, reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(address)));
  }
  Options& need_library(CString name) noexcept { return set(dlgraft_options_need_library, name); }
  Options& provide_library(CString soname) noexcept { return set(dlgraft_options_provide_library, soname); }
  Options& restrict_imports() noexcept { return set(dlgraft_options_restrict_imports); }
  Options& allow_import(CString glob) noexcept { return set(dlgraft_options_allow_import, glob); }
  Options& refuse_missing_imports() noexcept { return set(dlgraft_options_refuse_missing_imports); }
  Options& log_missing_imports() noexcept { return set(dlgraft_options_log_missing_imports); }
  Options& set_run_code(bool run_code) noexcept { return set(dlgraft_options_set_run_code, run_code); }
  Options& set_cache_dir(CString directory) noexcept { return set(dlgraft_options_set_cache_dir, directory); }
  Options& set_cache_limit(uint64_t bytes) noexcept { return set(dlgraft_options_set_cache_limit, bytes); }
  Options& set_open_files(bool open_files) noexcept { return set(dlgraft_options_set_open_files, open_files); }
  Options& set_debuggable(bool debuggable) noexcept { return set(dlgraft_options_set_debuggable, debuggable); }
  Options& set_use_memfd(bool use_memfd) noexcept { return set(dlgraft_options_set_use_memfd, use_memfd); }
  Options& set_bridge(bool bridge) noexcept { return set(dlgraft_options_set_bridge, bridge); }
  Options& set_timing(bool timing) noexcept { return set(dlgraft_options_set_timing, timing); }
  Options& set_resolver(dlgraft_resolver resolver, void* context = nullptr) noexcept {
    return set(dlgraft_options_set_resolver, resolver, context);
  }
  Options& set_provider(dlgraft_provider provider, void* context = nullptr) noexcept {
    return set(dlgraft_options_set_provider, provider, context);
  }

 private:
  template <typename Setter, typename... Arguments>
  Options& set(Setter setter, Arguments... arguments) noexcept {
    setter(get(), arguments...);
    return *this;
  }

  detail::Owned<dlgraft_options> options_;
};

struct Export {
  explicit Export(const dlgraft_export* from)
      : name(from->name != nullptr ? from->name : ""),
        version(from->version != nullptr ? from->version : ""),
        ordinal(from->ordinal),
        is_function(from->is_function) {}

  std::string name;
  std::string version;
  uint32_t ordinal;
  bool is_function;
};

struct MissingImport {
  explicit MissingImport(const dlgraft_missing_import* from)
      : importer(from->importer), dll(from->dll), name(from->name) {}

  std::string importer;
  std::string dll;
  std::string name;
};

// A counted handle. Copies share the library.
class Library {
 public:
  Library() noexcept = default;
  // Adds a count of its own.
  explicit Library(dlgraft_library* handle) noexcept : handle_(dlgraft_retain_library(handle)) {}
  Library(const Library& other) noexcept : Library(other.handle_) {}
  Library(Library&& other) noexcept : handle_(other.release()) {}
  Library& operator=(Library other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Library() { dlgraft_free_library(handle_); }

  // Takes over the caller's count.
  static Library adopt(dlgraft_library* handle) noexcept {
    Library library;
    library.handle_ = handle;
    return library;
  }

  static Result<Library> load(CString name, const Options& options = {}) {
    return load_with(dlgraft_load_library, options, name);
  }
  static Result<Library> load_memory(const void* bytes, size_t size, CString name, const Options& options = {}) {
    return load_with(dlgraft_load_memory, options, bytes, size, name);
  }
  static Result<Library> load_fd(int fd, uint64_t offset, uint64_t size, CString name, const Options& options = {}) {
    return load_with(dlgraft_load_fd, options, fd, offset, size, name);
  }

  static Result<Library> load_handle(void* file, uint64_t offset, uint64_t size, CString name,
                                     const Options& options = {}) {
    return load_with(dlgraft_load_handle, options, file, offset, size, name);
  }

  // T is the type of a function, such as int(int), or of a variable.
  template <typename T>
  Result<Symbol<T>> symbol(CString symbol_name, CString version = nullptr) const {
    dlgraft_error* error = nullptr;
    void* address = dlgraft_get_versioned_symbol(handle_, symbol_name, version, &error);
    if (error != nullptr) return detail::take(error);
    return Symbol<T>(*this, address);
  }
  // For an optional entry point: the Symbol is empty if there is none.
  template <typename T>
  Symbol<T> find(CString symbol_name, CString version = nullptr) const noexcept {
    void* address = dlgraft_get_versioned_symbol(handle_, symbol_name, version, nullptr);
    return address != nullptr ? Symbol<T>(*this, address) : Symbol<T>();
  }

  const char* name() const noexcept { return dlgraft_library_name(handle_); }
  const char* path() const noexcept { return dlgraft_library_path(handle_); }
  dlgraft_format format() const noexcept { return dlgraft_library_format(handle_); }
  dlgraft_origin origin() const noexcept { return dlgraft_library_origin(handle_); }
  Result<std::vector<Export>> exports() const { return detail::gather<Export>(dlgraft_list_exports, handle_); }
  Result<std::vector<Library>> dependencies() const {
    return detail::gather<Library>(dlgraft_list_dependencies, handle_);
  }
  Result<std::vector<MissingImport>> missing_imports() const {
    return detail::gather<MissingImport>(dlgraft_list_missing_imports, handle_);
  }

  dlgraft_status keep() const noexcept { return dlgraft_keep_library(handle_); }
  dlgraft_status promote() const noexcept { return dlgraft_promote_library(handle_); }

  dlgraft_library* get() const noexcept { return handle_; }
  // The caller now has the count.
  dlgraft_library* release() noexcept { return std::exchange(handle_, nullptr); }
  explicit operator bool() const noexcept { return handle_ != nullptr; }
  friend bool operator==(const Library& a, const Library& b) noexcept { return a.handle_ == b.handle_; }
  friend bool operator!=(const Library& a, const Library& b) noexcept { return !(a == b); }

 private:
  template <typename Load, typename... Arguments>
  static Result<Library> load_with(Load function, const Options& options, Arguments... arguments) {
    // Null options would be no restrictions at all.
    if (options.get() == nullptr) return detail::out_of_memory();
    dlgraft_error* error = nullptr;
    dlgraft_library* handle = function(arguments..., options.get(), &error);
    if (handle == nullptr) return detail::take(error);
    return adopt(handle);
  }

  dlgraft_library* handle_ = nullptr;
};

// A variable to reach or a function to call. Its library stays loaded for as long as any copy of it lasts.
// A call uses the convention of the library's format. The pointer from get() has only the one that T names.
template <typename T>
class Symbol {
 public:
  Symbol() noexcept = default;
  Symbol(Library library, void* address) noexcept
      : library_(std::move(library)), address_(address), is_in_dll_(library_.format() == DLGRAFT_FORMAT_PE) {}

  explicit operator bool() const noexcept { return library_ && address_ != nullptr; }
  const Library& library() const noexcept { return library_; }
  T* get() const noexcept { return reinterpret_cast<T*>(address_); }
  std::add_lvalue_reference_t<T> operator*() const noexcept { return *get(); }
  T* operator->() const noexcept { return get(); }

  template <typename... Arguments>
  auto operator()(Arguments&&... arguments) const -> std::invoke_result_t<T*, Arguments...> {
    if constexpr (std::is_function_v<T>) {
      if (is_in_dll_) return detail::Windows<T>::call(address_, std::forward<Arguments>(arguments)...);
      return detail::SystemV<T>::call(address_, std::forward<Arguments>(arguments)...);
    } else {
      return get()(std::forward<Arguments>(arguments)...);
    }
  }

 private:
  Library library_;
  void* address_ = nullptr;
  bool is_in_dll_ = false;
};

inline Result<std::vector<Library>> Namespace::libraries() const {
  if (get() == nullptr) return detail::out_of_memory();
  return detail::gather<Library>(dlgraft_list_libraries, get());
}

// What dlgraft has loaded into the default namespace.
inline Result<std::vector<Library>> libraries() {
  return detail::gather<Library>(dlgraft_list_libraries, static_cast<dlgraft_namespace*>(nullptr));
}

}  // namespace v1
}  // namespace dlgraft

#undef DLGRAFT_NOT_INLINED

#endif
