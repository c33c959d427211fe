// The options that several commands take. Each has one name, one value name and one description, wherever it appears.
#pragma once

#include <optional>

#include "cli/command.h"

namespace dlgraft::cli {

// A set of options is an OR of these.
namespace option {

inline constexpr unsigned host = 1 << 0;
inline constexpr unsigned global = 1 << 1;
inline constexpr unsigned new_namespace = 1 << 2;
inline constexpr unsigned sysroot = 1 << 3;
inline constexpr unsigned search = 1 << 4;
inline constexpr unsigned provide = 1 << 5;
inline constexpr unsigned need = 1 << 6;
inline constexpr unsigned allow = 1 << 7;
inline constexpr unsigned bridge = 1 << 8;
inline constexpr unsigned static_tls = 1 << 9;
inline constexpr unsigned cache = 1 << 10;
inline constexpr unsigned memfd = 1 << 11;
inline constexpr unsigned log_missing = 1 << 12;
inline constexpr unsigned demangle = 1 << 13;
inline constexpr unsigned json = 1 << 14;

// For every command that finds a library and its dependencies.
inline constexpr unsigned for_finding = host | global | new_namespace | search | provide | need | bridge | json;
// For those that only read the files.
inline constexpr unsigned for_reading = for_finding | sysroot;
// For those that load them.
inline constexpr unsigned for_loading = for_finding | allow | static_tls | cache | memfd;

}  // namespace option

// One of them, for a command that changes how often it occurs.
Parameter shared_option(unsigned one, Occurs occurs);
// A command's own parameters, followed by a set of the shared options in their usual order.
std::vector<Parameter> with_options(unsigned set, std::vector<Parameter> own);

// The globs of --allow, sorted and each once. Nothing if every import is allowed.
std::optional<std::vector<std::string>> allow_list_of(const Arguments& arguments);

}  // namespace dlgraft::cli
