# The library for Windows: a DLL with its import library, and the two archives. The folders here take the place of the
# parts that are Linux's.
HERE := src/platform/windows
LINUX_ONLY := $(addprefix src/,base/cxx_abi.cpp base/stack_left.cpp $(patsubst %,loader/%.cpp,elf_link forks own_code) \
  $(patsubst %,loader/pe/%.cpp,image_cache registration stored_pages) $(patsubst %,api/%.cpp,cache dlfcn linux)) \
  $(wildcard arch/object_*.cpp arch/*/object_*.cpp)
portable = $(filter-out $(LINUX_ONLY) $(HERE)/loader/link.cpp,$(call sources_of_folders,$(1)))
LONE_SOURCES += $(wildcard arch/*/architecture.cpp)
# $(1) sources, $(2) the name of their units.
windows_units = $(call joint_units_of,$(1),$(2),32)

CORE_OBJECTS := \
  $(call windows_units,$(call portable,arch arch/x86_64 arch/aarch64 $(addprefix src/,base elf zip link platform bridge)) \
    arch/$(ARCH)/native/cpu.cpp src/platform/musl/$(ARCH)/cpu_features.cpp \
    $(patsubst %,src/os/%.cpp,arena_on_heap error recursive_mutex),linker) \
  $(call windows_units,$(call portable,src/loader src/api) src/api/no_pe/adapter.cpp \
    $(patsubst %,src/runtime/%.cpp,address_map fatal readers),loader) \
  $(call windows_units,$(call portable,$(HERE) $(HERE)/os $(HERE)/loader),system)
PE_OBJECTS := $(call windows_units,$(call portable,$(addprefix src/,pe link/pe loader/pe api/pe windows)) \
  src/runtime/thunks.cpp,pe) $(call windows_units,$(call portable,$(HERE)/runtime),runtime)
NO_PE_OBJECTS := $(call objects_of,src/api/no_pe/windows)

# zlib's inflate, under names of dlgraft's. Without it, a deflated entry of a ZIP file takes a zlib1.dll.
ZLIB_ARCHIVE ?= $(wildcard $(filter /%,$(shell $(CC) -print-file-name=libz.a 2>/dev/null)))
ZLIB_OBJECTS := $(if $(ZLIB_ARCHIVE),$(patsubst %,$(OUT)/obj/zlib/z_%.o,adler32 crc32 inffast inflate inftrees zutil))
$(OUT)/obj/zlib/names: $(ZLIB_ARCHIVE)
	$(call step,WRITE) $(CROSS)nm -g --defined-only $< | sed -nE 's/^\S+ \S (\w+)$$/\1 dlgraft_z_\1/p' | sort -u > $@
$(OUT)/obj/zlib/z_%.o: $(OUT)/obj/zlib/names
	$(call step,COPY) $(AR) p $(ZLIB_ARCHIVE) $$($(AR) t $(ZLIB_ARCHIVE) | grep '^$*\.') > $@ \
	  && $(CROSS)objcopy --strip-debug --redefine-syms=$< $@

$(OUT)/obj/link_without_pe.o: EXTRA_FLAGS += -DDLGRAFT_WITHOUT_PE
$(OUT)/obj/link_with_pe.o $(OUT)/obj/link_without_pe.o: $(HERE)/loader/link.cpp $(ZLIB_ARCHIVE) $(FLAGS_FILE)
	$(call step,CXX) $(COMPILE_CXX) $(if $(ZLIB_ARCHIVE),,-DDLGRAFT_WITHOUT_ZLIB) -c $< -o $@

LIBRARY_OBJECTS := $(CORE_OBJECTS) $(PE_OBJECTS) $(OUT)/obj/link_with_pe.o $(ZLIB_OBJECTS)
# A load waits for the system, so -O2 would cost more than it could save. The shared headers name ELF's visibilities.
$(LIBRARY_OBJECTS) $(NO_PE_OBJECTS) $(OUT)/obj/link_without_pe.o: \
  EXTRA_FLAGS += $(if $(filter -O2,$(CXXFLAGS)),-O1) -Wno-attributes

SONAME := libdlgraft-$(ABI_VERSION).dll
SHARED_LIBRARY := $(OUT)/bin/$(SONAME)
IMPORT_LIBRARY := $(OUT)/lib/libdlgraft.dll.a
STATIC_LIBRARY := $(OUT)/lib/libdlgraft.a
ELF_ONLY_LIBRARY := $(OUT)/lib/libdlgraft-elf.a
LIBRARY_FILES := $(SHARED_LIBRARY) $(IMPORT_LIBRARY) $(STATIC_LIBRARY) $(ELF_ONLY_LIBRARY)

# What the headers declare, as far as this platform has it.
$(OUT)/obj/exports.def: $(LIBRARY_OBJECTS) $(wildcard include/dlgraft/*.h)
	$(call step,WRITE) { printf 'LIBRARY $(SONAME)\nEXPORTS\n' && $(CROSS)nm -g --defined-only $(filter %.o,$^) \
	  | sed -n 's/.* T \(dlgraft_\)/\1/p' | grep -Fx "$$(grep -ho 'dlgraft_\w*' $(filter %.h,$^))" | sort; } > $@
# Its C++ runtime is linked in, so it needs only DLLs that Windows has.
$(SHARED_LIBRARY): $(LIBRARY_OBJECTS) $(OUT)/obj/exports.def
	$(call step,LINK) $(LINK_CXX) -shared -static $(if $(filter -g%,$(CXXFLAGS)),,-Wl,--strip-debug) $^ -o $@
$(IMPORT_LIBRARY): $(OUT)/obj/exports.def
	$(call step,IMPLIB) $(CROSS)dlltool --temp-prefix $(OUT)/obj/dlgraft -d $< -l $@

$(STATIC_LIBRARY): $(LIBRARY_OBJECTS)
$(ELF_ONLY_LIBRARY): $(CORE_OBJECTS) $(NO_PE_OBJECTS) $(OUT)/obj/link_without_pe.o $(ZLIB_OBJECTS)
$(STATIC_LIBRARY) $(ELF_ONLY_LIBRARY):
	$(call step,AR) rm -f $@ && $(AR) rcs $@ $^

CXX_RUNTIME_LIBS := -lstdc++
# Any program can link an archive, so the packages for static hosts only choose that.
STATIC_HOST_LIBS := -l:libdlgraft.a $(CXX_RUNTIME_LIBS)
ELF_STATIC_HOST_LIBS := -ldlgraft-elf $(CXX_RUNTIME_LIBS)
SHARED_LIBRARY_PLACE := bin
INSTALLED_LIBRARY += bin/$(SONAME) lib/libdlgraft.dll.a
