# libdlgraft.so, libdlgraft.a, and libdlgraft-elf.a, which leaves the PE backend out.
PLATFORM := glibc
ifeq ($(wildcard src/platform/$(PLATFORM)/*.cpp),)
  $(error PLATFORM must be glibc, not $(PLATFORM))
endif
PLATFORM_FOLDERS := src/platform $(wildcard src/platform/$(PLATFORM) src/platform/$(PLATFORM)/$(ARCH))
PE_FOLDERS := $(call folders_in,src/pe src/win32 src/link/pe src/loader/pe src/api/pe)
CORE_FOLDERS := src/api $(PLATFORM_FOLDERS) \
  $(filter-out $(PE_FOLDERS),$(call folders_in,arch $(addprefix src/,base os elf link runtime loader)))
LIBRARY_FOLDERS := $(CORE_FOLDERS) $(PE_FOLDERS)
# A sanitizer must see each block.
ARENA_SOURCE := src/os/arena$(if $(SANITIZE),_on_heap).cpp
OTHER_ARENA_SOURCE := $(filter-out $(ARENA_SOURCE),$(wildcard src/os/arena*.cpp))
LONE_SOURCES += $(ARENA_SOURCE)
# Each form of the library brings a static TLS reserve of its own size.
TLS_RESERVE_SOURCE := src/runtime/static_tls_reserve.cpp
library_sources = $(filter-out $(TLS_RESERVE_SOURCE) $(OTHER_ARENA_SOURCE),$(call sources_of_folders,$(1)))

include src/build/first_load.mk

# The objects of the folders $(1).
library_objects = $(call first_load_objects,$(call library_sources,$(1))) \
  $(call units_of,$(filter-out $(FIRST_LOAD_SOURCES),$(call library_sources,$(1))))
LIBRARY_OBJECTS := $(call library_objects,$(LIBRARY_FOLDERS))
SMALL_TLS_RESERVE := $(OUT)/obj/static_tls_reserve_1024.o
LARGE_TLS_RESERVE := $(OUT)/obj/static_tls_reserve_4096.o
SHARED_ONLY_OBJECTS := $(call units_of,$(call sources_in,src/api/shared))
NO_PE_OBJECTS := $(call library_objects,src/api/no_pe)
HEAP_ARENA := $(call objects_of,src/os/arena_on_heap)
LIBRARY_FLAGS := -fPIC -fvisibility=hidden -fvisibility-inlines-hidden -fno-plt -ftls-model=initial-exec
$(sort $(LIBRARY_OBJECTS) $(SHARED_ONLY_OBJECTS) $(NO_PE_OBJECTS) $(HEAP_ARENA) $(SMALL_TLS_RESERVE) $(LARGE_TLS_RESERVE)): \
  EXTRA_FLAGS += $(LIBRARY_FLAGS)

$(SMALL_TLS_RESERVE) $(LARGE_TLS_RESERVE): $(OUT)/obj/static_tls_reserve_%.o: $(TLS_RESERVE_SOURCE) $(FLAGS_FILE)
	$(call step,CXX) $(COMPILE_CXX) -DDLGRAFT_TLS_RESERVE_BYTES=$* -c $< -o $@

SONAME := libdlgraft.so.$(ABI_VERSION)
SHARED_LIBRARY := $(OUT)/lib/libdlgraft.so
STATIC_LIBRARY := $(OUT)/lib/libdlgraft.a
ELF_ONLY_LIBRARY := $(OUT)/lib/libdlgraft-elf.a
LIBRARY_FILES := $(SHARED_LIBRARY) $(STATIC_LIBRARY) $(ELF_ONLY_LIBRARY)

# The C++ runtime is linked in and hidden, so that a host gains no libstdc++ that could clash with its plugins'.
# nodelete, because the host's unwinders and threads keep pointers into the library.
SHARED_LINK_FLAGS := -shared -static-libstdc++ -Wl,--exclude-libs,ALL,--as-needed,--gc-sections,-Bsymbolic-functions \
  $(FIRST_LOAD_LINK_FLAGS) -Wl,-z,now,-z,relro,-z,nodelete,-z,noexecstack $(if $(SANITIZE),,-Wl,-z,defs)

SHARED_LIBRARY_INPUTS := $(FIRST_LOAD_SCRIPT) $(LIBRARY_OBJECTS) $(SHARED_ONLY_OBJECTS) $(SMALL_TLS_RESERVE) src/api/exports.map
LINK_SHARED_LIBRARY = $(call step,LINK) $(LINK_CXX) $(SHARED_LINK_FLAGS) \
  -Wl,-soname,$(SONAME),--version-script,src/api/exports.map $(filter %.o,$^) -o $@
$(OUT)/lib/$(SONAME): $(SHARED_LIBRARY_INPUTS)
	$(LINK_SHARED_LIBRARY)

$(SHARED_LIBRARY): $(OUT)/lib/$(SONAME)
	@ln -sf $(SONAME) $@

# One object, because a linker would leave out the members that only a table in a section refers to.
$(STATIC_LIBRARY): $(LIBRARY_OBJECTS)
$(ELF_ONLY_LIBRARY): $(call library_objects,$(CORE_FOLDERS)) $(NO_PE_OBJECTS)
$(STATIC_LIBRARY) $(ELF_ONLY_LIBRARY): $(OUT)/lib/lib%.a: $(LARGE_TLS_RESERVE)
	$(call step,AR) $(CXX) $(TARGET_FLAGS) -r -nostdlib $^ -o $(OUT)/obj/$*.o && rm -f $@ && $(AR) rcs $@ $(OUT)/obj/$*.o

# For a program in a folder directly below $(OUT).
LINK_DLGRAFT := -L$(OUT)/lib -ldlgraft -Wl,-rpath,'$$ORIGIN/../lib'
