# Precompiled standard and GoogleTest headers, which GCC would otherwise parse for each unit. PRECOMPILE= turns them
# off, as ccache needs.
PRECOMPILE ?= $(if $(IS_CLANG),,yes)
STANDARD_HEADERS := algorithm array atomic bit charconv cstring map memory optional span string string_view \
  unordered_map unordered_set vector

# $(1) name, $(2) headers, $(3) flags, $(4) the objects that are compiled with the same.
define precompiled
$(OUT)/obj/$(1).h.gch: src/build/precompiled.mk $(FLAGS_FILE)
	$$(call step,CXX) printf '#include <%s>\n' $(2) > $$(basename $$@) \
	  && $(CXX) -std=c++20 $$(filter-out -MMD -MP,$$(BASE_FLAGS)) $$(CXXFLAGS) $(3) -x c++-header $$(basename $$@) -o $$@
$(4): PRECOMPILED_FLAGS := -include $(OUT)/obj/$(1).h
$(4): | $(OUT)/obj/$(1).h.gch
endef

# A precompiled header fixes the optimiser's settings, so each setting has its own.
ifneq ($(PRECOMPILE),)
  $(eval $(call precompiled,run-once,$(STANDARD_HEADERS),$(LIBRARY_FLAGS) $(SMALL_CODE_FLAGS), \
    $(RUN_ONCE_OBJECTS) $(PRELOAD_OBJECTS)))
  $(eval $(call precompiled,light,$(STANDARD_HEADERS),$(LIBRARY_FLAGS) $(LIGHT_FLAGS), \
    $(LIGHT_OBJECTS) $(STATIC_HOST_OBJECTS)))
  $(eval $(call precompiled,command,$(STANDARD_HEADERS) functional,$(COMMAND_FLAGS),$(COMMAND_OBJECTS)))
  $(eval $(call precompiled,tests,gtest/gtest.h $(STANDARD_HEADERS) functional thread,-O0 -fPIE,$(SUITE_OBJECTS)))
endif
