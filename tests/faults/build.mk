# Damaged images, failing calls, and long or crowded use.
TEST_PACKAGES += valgrind zip $(if $(IS_CLANG),libclang-rt-dev)

# The shared library with its arena on the heap, so that each block can be made to fail, and is counted.
FAULTS_LIBRARY := $(OUT)/tests/faults-lib/$(SONAME)
$(FAULTS_LIBRARY): $(filter-out $(call objects_of,$(ARENA_SOURCE)),$(SHARED_LIBRARY_INPUTS)) $(HEAP_ARENA)
	$(LINK_SHARED_LIBRARY)
FAULTS_LINK_FLAGS := $(FAULTS_LIBRARY) -Wl,-rpath,'$$$$ORIGIN/faults-lib',--export-dynamic-symbol=host_note

# verdicts.cpp compares loads with `check`, which stands on the layers below the loader.
$(OUT)/tests/faults: $(call test_objects,tests/glibc/synthetic.cpp) $(CHECK_OBJECTS) $(SMALL_TLS_RESERVE) \
  $(LINKER_OBJECTS) $(PE_LINKER_OBJECTS) $(WIN32_OBJECTS)
$(OUT)/obj/tests/faults/%.o: EXTRA_FLAGS += -Wno-dangling-else $(if $(SANITIZE),-DDLGRAFT_SANITIZED)
FAULTS_SUITE_FILES := $(FAULT_FIXTURES) $(if $(CROSS),$(OUT)/debian/fetched)
$(eval $(call any_suite,faults,$(FAULTS_SUITE_FILES),,$(FAULTS_LIBRARY),$(FAULTS_LINK_FLAGS)))

.PHONY: soak
soak: $(OUT)/tests/faults $(FAULT_FIXTURES) ## Load and free ELF libraries and DLLs 100,000 times, and check that nothing grows
	DLGRAFT_TEST_CYCLES=100000 $< --gtest_filter='Cycles.*'
