# libdlgraft.so, libdlgraft.a, and libdlgraft-elf.a, which leaves the PE backend out.
PLATFORM_FOLDERS := src/platform $(wildcard src/platform/$(PLATFORM) src/platform/$(PLATFORM)/$(ARCH))
# The library's parts, each a list of folders. A unit does not span two, so a program can link some and not others.
LINKER_FOLDERS := $(filter-out src/link/pe,$(call folders_in,arch $(addprefix src/,base os elf zip link objects runtime))) \
  $(PLATFORM_FOLDERS) src/bridge
LOADER_FOLDERS := $(filter-out src/loader/pe,$(call folders_in,src/loader)) src/api
PE_LINKER_FOLDERS := src/pe src/link/pe
PE_LOADER_FOLDERS := src/loader/pe src/api/pe src/api/adapter
WIN32_FOLDERS := $(call folders_in,src/win32) src/windows
# The two CPUs' files have the same names in them. The fuzzer takes those of src/win32 out of the library's objects.
LONE_SOURCES += $(wildcard arch/*/architecture.cpp src/win32/arch/*/windows_unwind.cpp) src/win32/static_tls.cpp
# A sanitizer must see each block.
ARENA_SOURCE := src/os/arena$(if $(SANITIZE),_on_heap).cpp
OTHER_ARENA_SOURCE := $(filter-out $(ARENA_SOURCE),$(wildcard src/os/arena*.cpp))
LONE_SOURCES += $(ARENA_SOURCE)
# Each form of the library brings a static TLS reserve of its own size.
TLS_RESERVE_SOURCE := src/runtime/static_tls_reserve.cpp
library_sources = $(filter-out $(TLS_RESERVE_SOURCE) $(OTHER_ARENA_SOURCE),$(call sources_of_folders,$(1)))

# The link of object files is mostly tables and messages, so it is compiled for size, as a unit of its own.
OBJECT_LINK_SOURCES := $(wildcard src/objects/*.cpp arch/object_*.cpp arch/*/object_*.cpp)
OBJECT_LINK_OBJECTS := $(call joint_units_of,$(OBJECT_LINK_SOURCES),linker/objects)

include src/build/first_load.mk
include src/bridge/build.mk

# $(1) a part's folders, $(2) the name of its units.
part_objects = $(call first_load_objects,$(call library_sources,$(1)),$(2)) \
  $(call joint_units_of,$(filter-out $(FIRST_LOAD_SOURCES) $(OBJECT_LINK_SOURCES),$(call library_sources,$(1))),$(2)/rest)
LINKER_OBJECTS := $(call part_objects,$(LINKER_FOLDERS),linker) $(OBJECT_LINK_OBJECTS) $(BRIDGE_OBJECTS)
LOADER_OBJECTS := $(call part_objects,$(LOADER_FOLDERS),loader)
PE_LINKER_OBJECTS := $(call part_objects,$(PE_LINKER_FOLDERS),pe-linker)
PE_LOADER_OBJECTS := $(call part_objects,$(PE_LOADER_FOLDERS),pe-loader)
WIN32_OBJECTS := $(call joint_units_of,$(call library_sources,$(WIN32_FOLDERS)),win32/unit,27)
LIBRARY_OBJECTS := $(LINKER_OBJECTS) $(LOADER_OBJECTS) $(PE_LINKER_OBJECTS) $(PE_LOADER_OBJECTS) $(WIN32_OBJECTS)
SMALL_TLS_RESERVE := $(OUT)/obj/static_tls_reserve_1024.o
LARGE_TLS_RESERVE := $(OUT)/obj/static_tls_reserve_4096.o
# For a C++ runtime that is dlgraft's own. A sanitizer has an operator new of its own.
SHARED_ONLY_OBJECTS := $(call units_of,$(filter-out $(if $(SANITIZE),%/operator_new.cpp),$(OWN_RUNTIME_SOURCES)))
NO_PE_OBJECTS := $(call units_of,$(call sources_in,src/api/no_pe))
# For the forms that need no libgcc_s. It goes with one of the two other sources in its folder.
LONE_SOURCES += src/api/own_unwinder/%
own_unwinder = $(call objects_of,$(addprefix src/api/own_unwinder/,unwinder $(1)))
UNWINDER_WRAPPED := _Unwind_Resume __gxx_personality_v0 \
  $(shell sed -nE 's/^FORWARD.[^,]*, ([^,]*),.*/\1/p' src/api/own_unwinder/unwinder.cpp)
HEAP_ARENA := $(call objects_of,src/os/arena_on_heap)
LIBRARY_FLAGS := -fPIC -fvisibility=hidden -fvisibility-inlines-hidden -fno-plt $(OWN_TLS_FLAGS)
FURTHER_OBJECTS := $(SHARED_ONLY_OBJECTS) $(NO_PE_OBJECTS) $(HEAP_ARENA) $(SMALL_TLS_RESERVE) $(LARGE_TLS_RESERVE)
$(sort $(LIBRARY_OBJECTS) $(FURTHER_OBJECTS)): EXTRA_FLAGS += $(LIBRARY_FLAGS)

# For the order of a first load, which also runs a little of each backend.
$(filter-out $(WIN32_OBJECTS),$(LIBRARY_OBJECTS)) $(SHARED_ONLY_OBJECTS) $(SMALL_TLS_RESERVE) $(LARGE_TLS_RESERVE): \
  EXTRA_FLAGS += -ffunction-sections
# The rest waits for the kernel, words errors, or is a thin layer over libc, so -O2 would cost more than it could save.
COSTLY_PASSES := tree-pta tree-dominator-opts tree-sink tree-bit-ccp ipa-modref ipa-pure-const ipa-reference
LIGHT_FLAGS := $(if $(filter -O2,$(CXXFLAGS)),-O1 $(LITTLE_INLINING) $(if $(IS_CLANG),,$(COSTLY_PASSES:%=-fno-%)))
LIGHT_OBJECTS := $(filter-out $(FIRST_LOAD_OBJECTS) $(OBJECT_LINK_OBJECTS),$(LIBRARY_OBJECTS)) $(NO_PE_OBJECTS) $(SHARED_ONLY_OBJECTS)
$(LIGHT_OBJECTS): EXTRA_FLAGS += $(LIGHT_FLAGS)
$(OBJECT_LINK_OBJECTS): EXTRA_FLAGS += $(if $(filter -O2,$(CXXFLAGS)),-Os)

$(OUT)/obj/static_tls_reserve_%.o: $(TLS_RESERVE_SOURCE) $(FLAGS_FILE)
	$(call step,CXX) $(COMPILE_CXX) -DDLGRAFT_TLS_RESERVE_BYTES=$* -c $< -o $@

SONAME := libdlgraft.so.$(ABI_VERSION)
SHARED_LIBRARY := $(OUT)/lib/libdlgraft.so
STATIC_LIBRARY := $(OUT)/lib/libdlgraft.a
ELF_ONLY_LIBRARY := $(OUT)/lib/libdlgraft-elf.a
LIBRARY_FILES := $(SHARED_LIBRARY) $(STATIC_LIBRARY) $(ELF_ONLY_LIBRARY)

SHARED_LIBRARY_PLACE := lib
INSTALLED_LIBRARY += lib/$(SONAME) lib/libdlgraft.so

$(SHARED_LIBRARY): $(OUT)/lib/$(SONAME)
	@ln -sf $(SONAME) $@

# gdb takes them only as global symbols, while the library must not export them.
SHOW_JIT_SYMBOLS = $(or $(OBJCOPY),$(CROSS)objcopy) --globalize-symbol=__jit_debug_descriptor \
  --globalize-symbol=__jit_debug_register_code
include src/platform/$(PLATFORM)/link.mk

# For a program in a folder directly below $(OUT).
LINK_DLGRAFT := -L$(OUT)/lib -ldlgraft -Wl,-rpath,'$$ORIGIN/../lib'
