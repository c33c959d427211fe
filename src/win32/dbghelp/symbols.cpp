// A symbol handler that has no modules and no symbols. The options are only remembered.
#include <atomic>

#include "win32/answers.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD SYMOPT_UNDNAME = 2;
constinit std::atomic<DWORD> symbol_options{SYMOPT_UNDNAME};

}  // namespace

WIN32_EXPORT(dbghelp, DWORD, SymGetOptions, ()) { return symbol_options; }
WIN32_EXPORT(dbghelp, DWORD, SymSetOptions, (DWORD options)) { return symbol_options = options; }

WIN32_EXPORT_AS(dbghelp, SymInitialize, answers<TRUE>);
WIN32_EXPORT_AS(dbghelp, SymInitializeW, answers<TRUE>);
WIN32_EXPORT_AS(dbghelp, SymCleanup, answers<TRUE>);
WIN32_EXPORT_AS(dbghelp, SymRefreshModuleList, answers<TRUE>);
WIN32_EXPORT_AS(dbghelp, SymFromAddr, fails_with<ERROR_MOD_NOT_FOUND>);
WIN32_EXPORT_AS(dbghelp, SymFromAddrW, fails_with<ERROR_MOD_NOT_FOUND>);
WIN32_EXPORT_AS(dbghelp, SymFromName, fails_with<ERROR_MOD_NOT_FOUND>);
WIN32_EXPORT_AS(dbghelp, SymGetSymFromAddr64, fails_with<ERROR_MOD_NOT_FOUND>);
WIN32_EXPORT_AS(dbghelp, SymGetLineFromAddr64, fails_with<ERROR_MOD_NOT_FOUND>);
WIN32_EXPORT_AS(dbghelp, SymGetLineFromAddrW64, fails_with<ERROR_MOD_NOT_FOUND>);
WIN32_EXPORT_AS(dbghelp, SymGetModuleBase64, fails_with<ERROR_MOD_NOT_FOUND>);
WIN32_EXPORT_AS(dbghelp, SymGetModuleInfo64, fails_with<ERROR_MOD_NOT_FOUND>);
WIN32_EXPORT_AS(dbghelp, SymGetModuleInfoW64, fails_with<ERROR_MOD_NOT_FOUND>);
WIN32_EXPORT_AS(dbghelp, SymFunctionTableAccess64, fails_with<ERROR_MOD_NOT_FOUND>);
WIN32_EXPORT_AS(dbghelp, SymGetSearchPath, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(dbghelp, SymGetSearchPathW, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(dbghelp, SymSetSearchPath, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(dbghelp, SymSetSearchPathW, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(dbghelp, SymLoadModule64, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(dbghelp, SymLoadModuleEx, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(dbghelp, SymLoadModuleExW, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(dbghelp, StackWalk64, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(dbghelp, StackWalkEx, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(dbghelp, UnDecorateSymbolName, fails_with<ERROR_NOT_SUPPORTED>);
WIN32_EXPORT_AS(dbghelp, MiniDumpWriteDump, fails_with<ERROR_NOT_SUPPORTED>);

}  // namespace dlgraft::win32
