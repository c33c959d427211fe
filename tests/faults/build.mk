# Damaged images, failing calls, and long or crowded use.
TEST_PACKAGES += valgrind $(if $(IS_CLANG),libclang-rt-dev)

$(OUT)/tests/faults: $(call test_objects,tests/glibc/synthetic.cpp)
$(OUT)/obj/tests/faults/%.o: EXTRA_FLAGS += -Wno-dangling-else $(if $(SANITIZE),-DDLGRAFT_SANITIZED)
$(eval $(call library_suite,faults,$(FAULT_FIXTURES),-Xlinker --export-dynamic-symbol=host_note))

.PHONY: soak
soak: $(OUT)/tests/faults $(FAULT_FIXTURES) ## Load and free ELF libraries and DLLs 100,000 times, and check that nothing grows
	DLGRAFT_TEST_CYCLES=100000 $< --gtest_filter='Cycles.*'
