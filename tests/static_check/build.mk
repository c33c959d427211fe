# Loads in the static hosts of either CPU, beside what this machine's command says of them.
TEST_PACKAGES += binutils jq

STATIC_CHECK_FLAGS := -DCHECKING_COMMAND='"$(abspath $(HOST_COMMAND))"' -DCHECKED_TOOL_PREFIX='"$(CROSS)"' \
  -DCHECKED_SYSROOT='"$(if $(CROSS),/usr/$(TRIPLE))"'
$(OUT)/obj/tests/static_check/%.o: EXTRA_FLAGS += $(STATIC_CHECK_FLAGS)
$(BUILD)/lint/tests/static_check/%.ok: TIDY_FLAGS += $(STATIC_CHECK_FLAGS)
ifeq ($(SANITIZE),)
  $(eval $(call library_suite,static_check,$(HOST_COMMAND) $(HOSTS_SUITE_FILES) $(HOSTS_BY_OTHER_LINKERS) \
    $(call fixtures_in,static_check)))
endif
