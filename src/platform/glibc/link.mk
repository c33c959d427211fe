# How the library is linked for glibc.
# The C++ runtime is linked in and hidden, so that a host gains no libstdc++ that could clash with its plugins'.
# nodelete, because the host's unwinders and threads keep pointers into the library.
SHARED_LINK_FLAGS := -shared -static-libstdc++ -Wl,--exclude-libs,ALL,--as-needed,--gc-sections,-Bsymbolic-functions \
  $(FIRST_LOAD_LINK_FLAGS) -Wl,-z,now,-z,relro,-z,nodelete,-z,noexecstack $(if $(SANITIZE),,-Wl,-z,defs)

SHARED_LIBRARY_INPUTS := $(FIRST_LOAD_SCRIPT) $(LIBRARY_OBJECTS) $(SHARED_ONLY_OBJECTS) $(SMALL_TLS_RESERVE) src/api/exports.map
LINK_SHARED_LIBRARY = $(call step,LINK) $(LINK_CXX) $(SHARED_LINK_FLAGS) $(BLOCK_ALIGNMENT) \
  -Wl,-soname,$(SONAME),--version-script,src/api/exports.map $(filter %.o,$^) -o $@ && $(SHOW_JIT_SYMBOLS) $@
$(OUT)/lib/$(SONAME): $(SHARED_LIBRARY_INPUTS)
	$(LINK_SHARED_LIBRARY)

# The first member has nearly all, because a linker would leave out those that only a table in a section refers to. The
# second is for a shared module alone, and must come before the third to take the place of its reserve.
MODULE_TLS_RESERVE := $(OUT)/obj/static_tls_reserve_512.o
MODULE_OBJECTS := $(call units_of,$(call sources_in,src/platform/glibc/shared_module)) $(MODULE_TLS_RESERVE)
$(MODULE_OBJECTS): EXTRA_FLAGS += $(LIBRARY_FLAGS)
$(MODULE_TLS_RESERVE): EXTRA_FLAGS += -DDLGRAFT_TLS_RESERVE_ALONE
MODULE_MEMBER := $(OUT)/obj/shared_module.o
$(MODULE_MEMBER): $(MODULE_OBJECTS)
	$(call step,LINK) $(CXX) $(TARGET_FLAGS) -r -nostdlib $^ -o $@
$(STATIC_LIBRARY): $(LIBRARY_OBJECTS)
$(ELF_ONLY_LIBRARY): $(LINKER_OBJECTS) $(LOADER_OBJECTS) $(NO_PE_OBJECTS)
FURTHER_MEMBERS := $(MODULE_MEMBER) $(LARGE_TLS_RESERVE)
$(STATIC_LIBRARY) $(ELF_ONLY_LIBRARY): $(OUT)/lib/lib%.a: $(FURTHER_MEMBERS)
	$(call step,AR) $(CXX) $(TARGET_FLAGS) -r -nostdlib -Wl,-u,_start $(filter-out $(FURTHER_MEMBERS),$^) -o $(OUT)/obj/$*.o \
	  && rm -f $@ && $(AR) rcs $@ $(OUT)/obj/$*.o $(FURTHER_MEMBERS)

# What the packages ask of a program's link. cgo takes one linker option in a word.
CXX_RUNTIME_LIBS := -lstdc++
STATIC_HOST_FLAGS := -Wl,--wrap=_dl_find_object -Wl,-undefined=__wrap__dl_find_object -Wl,--wrap=backtrace_symbols \
  -Wl,--wrap=backtrace_symbols_fd
NAME_SERVICE_LIBS := -Wl,-undefined=dlgraft_static_name_service -ldlgraft-static-nss

.PHONY: first-load-profile-of-glibc
first-load-profile-of-glibc: $(OUT)/libexec/dlgraft-probe $(OUT)/lib/dlgraft/libdlgraft-preload.so
	sh src/build/profile-first-load.sh $(abspath $(OUT)) > $(FIRST_LOAD_ORDER)
