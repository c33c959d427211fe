# Precompiled standard and GoogleTest headers, which spare GCC a third of its time. The linter sees the sources without
# them, so each must still include what it uses. PRECOMPILE= turns them off, as ccache needs.
PRECOMPILE ?= $(if $(IS_CLANG),,yes)
STANDARD_HEADERS := algorithm array atomic bit cstring map memory optional span string string_view vector

# $(1) name, $(2) headers, $(3) flags, $(4) the objects that are compiled with the same.
define precompiled
$(OUT)/obj/$(1).h.gch: src/build/precompiled.mk $(FLAGS_FILE)
	$$(call step,CXX) printf '#include <%s>\n' $(2) > $$(basename $$@) \
	  && $(CXX) -std=c++20 $$(filter-out -MMD -MP,$$(BASE_FLAGS)) $$(CXXFLAGS) $(3) -x c++-header $$(basename $$@) -o $$@
$(4): EXTRA_FLAGS += -include $(OUT)/obj/$(1).h
$(4): | $(OUT)/obj/$(1).h.gch
endef
cxx_objects_in = $(call objects_of,$(filter %.cpp,$(call sources_in,$(1))))

ifneq ($(PRECOMPILE),)
  # The objects of a first load have optimiser settings of their own, which a precompiled header would override.
  $(eval $(call precompiled,library,$(STANDARD_HEADERS),$(LIBRARY_FLAGS), \
    $(filter-out $(if $(SANITIZE),,$(FIRST_LOAD_OBJECTS)),$(call objects_of,$(filter %.cpp,$(LIBRARY_SOURCES))))))
  $(eval $(call precompiled,command,$(STANDARD_HEADERS) functional,,$(filter-out %/parse.o,$(call cxx_objects_in,src/cli src/inspect))))
  $(eval $(call precompiled,tests,gtest/gtest.h $(STANDARD_HEADERS) functional thread,-O0 -fPIE, \
    $(filter %_test.o,$(call cxx_objects_in,tests))))
endif
