#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dlgraft::windows {

enum class TypeStyle : uint8_t {
  msvc,   // as std::type_info::name() has it: "class std::vector<char const * __ptr64>"
  brief,  // "std::vector<char const *>"
};

// The type that a std::type_info of MSVC names, such as ".?AVexception@std@@". A name that it cannot read comes back
// as it is.
std::string readable_type_name(std::string_view decorated, TypeStyle style);

}  // namespace dlgraft::windows
