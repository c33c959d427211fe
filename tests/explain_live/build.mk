TEST_PACKAGES += libz-mingw-w64 llvm libicu-dev libxml2

# A cross build has no command, so its loads are compared with what this machine's command says.
HOST_COMMAND := $(if $(CROSS),$(BUILD)/$(HOST_ARCH)/bin/dlgraft,$(COMMAND))
ifneq ($(CROSS),)
$(HOST_COMMAND):
	@$(MAKE) ARCH=$(HOST_ARCH) CC=gcc CXX=g++ SANITIZE= $@
endif

EXPLAIN_LIVE_FLAGS := -DEXPLAINING_COMMAND='"$(abspath $(HOST_COMMAND))"' -DEXPLAINED_ARCH='"$(ARCH)"' \
  -DEXPLAINED_SYSROOT='"$(if $(CROSS),/usr/$(TRIPLE),/)"'
$(OUT)/obj/tests/explain_live/%.o: EXTRA_FLAGS += $(EXPLAIN_LIVE_FLAGS)
$(BUILD)/lint/tests/explain_live/%.ok: TIDY_FLAGS += $(EXPLAIN_LIVE_FLAGS)
$(eval $(call library_suite,explain_live,$(HOST_COMMAND) $(filter $(EXPLAINED)/$(ARCH)/%,$(EXPLAINED_FILES))))
