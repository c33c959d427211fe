# Test DLLs, built from source into $(DLLS)/NAME.dll. No Windows SDK is needed.
#   $(eval $(call msvc_dll,NAME,SOURCES,COMPILER FLAGS,LINKER FLAGS))    clang with MSVC's ABI, no headers; x64 and ARM64
#   $(eval $(call clang_dll,NAME,SOURCES,COMPILER FLAGS,LINKER FLAGS))   clang with MinGW's headers; x64 and ARM64
#   $(eval $(call mingw_dll,NAME,SOURCES,COMPILER FLAGS,LINKER FLAGS))   MinGW's GCC and start-up code; x64
#
# The first two link no start-up code, and have no entry point unless given /entry:DllMain. A .def file among their
# sources lists imports. Any other undefined name comes from kernel32.dll if it starts with a capital, else from
# msvcrt.dll. A DLL with thread-local data adds $(DLL_TLS_SUPPORT) to its sources.
#
# A test DLL of the runtime exports `int run(void)`, prints what it observes, and returns 0. A suite runs it with
# `$(RUN_DLL) FILE`. If it is added to WINE_COMPARED_DLLS, `make test-wine` demands the same output under Wine.
# An entry FILE:SCENARIO is a run that may read stdin or end the process: tests/wine/compare.sh has the rules.
TEST_PACKAGES += clang lld llvm g++-mingw-w64-x86-64-posix

DLLS := $(OUT)/fixtures/windows
RUN_DLL := $(DLLS)/run-dll
DLL_TLS_SUPPORT := fixtures/windows/tls_support.c
WINE_COMPARED_DLLS :=
WINE_COMPARED_FILES = $(sort $(filter %.dll,$(subst :, ,$(WINE_COMPARED_DLLS))))
# Not empty where MinGW's DLLs can run.
HAS_MINGW := $(filter x86_64,$(ARCH))

MINGW := x86_64-w64-mingw32
MINGW_CC := $(MINGW)-gcc-posix
MINGW_CXX := $(MINGW)-g++-posix
MINGW_HEADERS := -isystem /usr/share/mingw-w64/include -D__USE_MINGW_ANSI_STDIO=0
DLL_MACHINE := $(if $(filter x86_64,$(ARCH)),i386:x86-64,arm64)
DLL_FLAGS += -O1 -fno-builtin -Wall -Wextra $(if $(WERROR),-Werror) -Ifixtures -MMD -MP
MSVC_TARGET := --target=$(ARCH)-pc-windows-msvc -mno-stack-arg-probe
MINGW_TARGET := --target=$(ARCH)-w64-mingw32 -mno-stack-arg-probe $(MINGW_HEADERS)

dll_objects = $(patsubst %,$(OUT)/obj/dll/$(1)/%.obj,$(filter %.c %.cpp %.S,$(2)))
dll_import_libraries = $(patsubst %.def,$(OUT)/obj/dll/%.lib,$(filter %.def,$(1)))

$(OUT)/obj/dll/%.lib: %.def
	$(call step,IMPLIB) llvm-dlltool -m $(DLL_MACHINE) -d $< -l $@

# $(1) name, $(2) sources, $(3) compiler flags, $(4) compiler.
define dll_object_rule
FIXTURE_OBJECTS += $(call dll_objects,$(1),$(2))
ifeq ($(BORROWED_TESTS),)
$(OUT)/obj/dll/$(1)/%.obj: %
	$$(call step,CC) $(4) $(DLL_FLAGS) $(3) -c $$< -o $$@
endif
endef

# $(1) name, $(2) sources, $(3) compiler flags, $(4) linker flags, $(5) target.
define lld_dll
$(call dll_object_rule,$(1),$(2) fixtures/windows/support.c,$(3),clang $(5))
$(DLLS)/$(1).dll: $(call dll_objects,$(1),$(2) fixtures/windows/support.c) $(call dll_import_libraries,$(2))
	$$(call step,DLL) sh src/build/link-dll.sh $(DLL_MACHINE) $(OUT)/obj/dll/$(1) $$@ \
	  $$(filter %.obj %.lib,$$^) $(if $(findstring /entry:,$(4)),,/noentry) $(4)
$(patsubst %,$(BUILD)/lint/%.ok,$(2)): TIDY_FLAGS = $(5) -fno-PIE -Ifixtures $(3)
endef
msvc_dll = $(call lld_dll,$(1),$(2),$(3),$(4),$(MSVC_TARGET))
clang_dll = $(call lld_dll,$(1),$(2),$(3),$(4) -lldmingw,$(MINGW_TARGET))

define mingw_dll
$(call dll_object_rule,$(1),$(2),$(3),$(MINGW_CC))
$(DLLS)/$(1).dll: $(call dll_objects,$(1),$(2))
	$$(call step,DLL) $(if $(filter %.cpp,$(2)),$(MINGW_CXX),$(MINGW_CC)) -shared -s $$(filter %.obj,$$^) $(4) -o $$@
$(patsubst %,$(BUILD)/lint/%.ok,$(2)): TIDY_FLAGS = $(MINGW_TIDY_FLAGS) $(filter -D% -I% -std=%,$(3))
endef
MINGW_CXX_HEADERS := /usr/lib/gcc/$(MINGW)/12-posix/include/c++
MINGW_TIDY_FLAGS := --target=$(MINGW) -Ifixtures -isystem $(MINGW_CXX_HEADERS) -isystem $(MINGW_CXX_HEADERS)/$(MINGW)
