TEST_PACKAGES += gdb $(if $(filter x86_64,$(HOST_ARCH)),gdb-multiarch)
MACHINES_OF_vendors := $(filter-out %-16k,$(TEST_MACHINES))
$(eval $(call library_suite,vendors,$(VENDOR_FIXTURES) $(call fixtures_in,vendors)))
