# Object files and archives, loaded and run.
TEST_PACKAGES += clang llvm gdb zlib1g-dev libsqlite3-dev libssl-dev
MACHINES_OF_objects := $(filter-out %-16k,$(TEST_MACHINES))
OBJECTS_SUITE_FILES := $(filter-out %/rows.o,$(call fixtures_in,objects/$(ARCH))) $(patsubst %,$(FIXTURES)/objects/lib%.so,needed opener user) \
  $(FIXTURES)/faults/libplugin.so \
  $(if $(HAS_COMMAND),$(if $(CROSS),,$(COMMAND_FILES)))
$(eval $(call library_suite,objects,$(OBJECTS_SUITE_FILES),-Xlinker --export-dynamic-symbol='host_*'))
$(OUT)/obj/tests/objects/%.o: EXTRA_FLAGS += $(OBJECT_VARIANTS_FLAG)
$(BUILD)/lint/tests/objects/%.ok: TIDY_FLAGS += $(OBJECT_VARIANTS_FLAG)
