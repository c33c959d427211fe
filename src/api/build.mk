# The library that `dlgraft run` preloads: all of dlgraft, and the dlopen family under its plain names.
PRELOAD_LIBRARY := $(OUT)/lib/dlgraft/libdlgraft-preload.so
OWN_UNWINDER := $(call own_unwinder,find_object)
PRELOAD_OBJECTS := $(OWN_UNWINDER) $(call units_of,$(filter-out %/tls_alignment.cpp,$(call sources_in,src/api/preload)))
$(PRELOAD_OBJECTS): EXTRA_FLAGS += $(LIBRARY_FLAGS) $(SMALL_CODE_FLAGS) -ffunction-sections -fdata-sections
OWN_UNWINDER_LINK_FLAGS := -static-libgcc -Wl,--wrap=_dl_find_object $(UNWINDER_WRAPPED:%=-Wl,--wrap=%)
# Every child of the program loads it, and most never call it. So it needs no libgcc_s, and has two segments only.
PRELOAD_LINK_FLAGS := $(OWN_UNWINDER_LINK_FLAGS) -Wl,-z,noseparate-code,--wrap=dl_iterate_phdr

$(PRELOAD_LIBRARY): $(FIRST_LOAD_SCRIPT) $(LIBRARY_OBJECTS) $(SHARED_ONLY_OBJECTS) $(PRELOAD_OBJECTS) \
  $(LARGE_TLS_RESERVE) src/api/preload/exports.map
	$(call step,LINK) $(LINK_CXX) $(SHARED_LINK_FLAGS) $(PRELOAD_LINK_FLAGS) -Wl,-soname,$(@F) \
	  -Wl,--version-script,src/api/preload/exports.map $(filter %.o,$^) -o $@ && $(SHOW_JIT_SYMBOLS) $@

TLS_ALIGNMENT_LIBRARY := lib/dlgraft/libdlgraft-tls-alignment.so
TLS_ALIGNMENT_OBJECT := $(call objects_of,src/api/preload/tls_alignment)
$(TLS_ALIGNMENT_OBJECT): EXTRA_FLAGS += $(LIBRARY_FLAGS)
$(OUT)/$(TLS_ALIGNMENT_LIBRARY): $(TLS_ALIGNMENT_OBJECT)
	$(call step,LINK) $(LINK_C) -shared -Wl,-soname,$(@F),--as-needed,--no-gc-sections $< -o $@

COMMAND_FILES += $(PRELOAD_LIBRARY) $(OUT)/$(TLS_ALIGNMENT_LIBRARY)
INSTALLED_COMMAND += lib/dlgraft/libdlgraft-preload.so $(TLS_ALIGNMENT_LIBRARY)

# `dlgraft run` names its libraries through $PLATFORM, so each has a link for every value that glibc gives that.
PLATFORM_NAMES := $(ARCH) $(if $(filter x86_64,$(ARCH)),haswell xeon_phi)
PRELOAD_LINKS := $(foreach name,$(PLATFORM_NAMES),$(patsubst %,lib/dlgraft/$(name)/libdlgraft-%.so,preload report tls-alignment))
COMMAND_FILES += $(PRELOAD_LINKS:%=$(OUT)/%)
INSTALLED_COMMAND += $(PRELOAD_LINKS)
$(PRELOAD_LINKS:%=$(OUT)/%): | $(PRELOAD_LIBRARY) $(OUT)/lib/dlgraft/libdlgraft-report.so $(OUT)/$(TLS_ALIGNMENT_LIBRARY)
	$(call step,LINK) ln -sf ../$(@F) $@
