# The library that `dlgraft run` preloads: all of dlgraft, and the dlopen family under its plain names.
PRELOAD_LIBRARY := $(OUT)/lib/dlgraft/libdlgraft-preload.so
PRELOAD_OBJECTS := $(call units_of,$(call sources_in,src/api/preload))
$(PRELOAD_OBJECTS): EXTRA_FLAGS += $(LIBRARY_FLAGS) $(SMALL_CODE_FLAGS)

$(PRELOAD_LIBRARY): $(FIRST_LOAD_SCRIPT) $(LIBRARY_OBJECTS) $(SHARED_ONLY_OBJECTS) $(PRELOAD_OBJECTS) \
  $(LARGE_TLS_RESERVE) src/api/preload/exports.map
	$(call step,LINK) $(LINK_CXX) $(SHARED_LINK_FLAGS) -Wl,-soname,$(@F),--wrap=dl_iterate_phdr \
	  -Wl,--version-script,src/api/preload/exports.map $(filter %.o,$^) -o $@ && $(SHOW_JIT_SYMBOLS) $@

COMMAND_FILES += $(PRELOAD_LIBRARY)
INSTALLED_COMMAND += lib/dlgraft/libdlgraft-preload.so
