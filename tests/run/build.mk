TEST_PACKAGES += gdb linux-perf python3-numpy sqlite3 libsqlite3-dev jq libomp-dev
$(eval $(call native_suite,run,$(COMMAND_FILES) $(call fixtures_in,run prepared elf/link_options) $(DLLS)/plugin.dll \
  $(OUT)/fixtures/hardened/libtext.so $(COMMAND_FIXTURES) $(MUSL_FILES)))
