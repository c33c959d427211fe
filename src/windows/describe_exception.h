#pragma once

#include "base/function_ref.h"
#include "windows/exception_record.h"
#include "windows/memory.h"

namespace dlgraft::windows {

// Calls what() of a std::exception, and gives the address of the text, or zero. `what` may be no function at all.
using CallWhat = FunctionRef<uint64_t(uint64_t what, uint64_t object)>;

// One printable line: the type and the message of a C++ exception, or the code of any other and what that means.
std::string describe_exception(const ExceptionRecord& record, const Memory& memory, CallWhat call_what);

}  // namespace dlgraft::windows
