# The object linker beside GNU ld, for both CPUs, with nothing run.
TEST_PACKAGES += binutils zlib1g-dev libsqlite3-dev libssl-dev
$(eval $(call native_suite,objects_ld,$(filter %.a %/rows.o,$(call fixtures_in,objects))))
$(OUT)/obj/tests/objects_ld/%.o: EXTRA_FLAGS += $(OBJECT_VARIANTS_FLAG)
$(BUILD)/lint/tests/objects_ld/%.ok: TIDY_FLAGS += $(OBJECT_VARIANTS_FLAG)
