# Windows hosts, under Wine. This build has the plugins, and starts one for Windows, in which programs.mk has the hosts.
THIRD_PARTY_PACKAGES += libz-mingw-w64-dev zip
LINTED_FOR_WINDOWS := $(BUILD)/lint/src/platform/windows/%.ok $(BUILD)/lint/tests/windows/%.ok
$(LINTED_FOR_WINDOWS): INCLUDES := $(subst /$(PLATFORM),/windows,$(INCLUDES))
$(LINTED_FOR_WINDOWS): TIDY_FLAGS += $(MINGW_TIDY_FLAGS) -D_WIN32_WINNT=0x0602 -fno-PIE \
  -isystem /usr/src/googletest/googletest/include

ifneq ($(HAS_MINGW),)
WINDOWS_ARCHIVES := $(FIXTURES)/windows_host/stored.zip $(FIXTURES)/windows_host/deflated.zip
$(WINDOWS_ARCHIVES): $(addprefix $(DLLS)/,importer.dll basic.dll forwarder.dll host_modules.dll) \
  $(call fixtures_in,windows_host)
	$(call step,ZIP) rm -f $@ && cd $(FIXTURES) && zip -q $(if $(findstring stored,$@),-0) $(abspath $@) $(^:$(FIXTURES)/%=%)

.PHONY: test-windows windows-suites windows-build
test-windows: ## Build for Windows, and run its suites under Wine (needs micromamba and npm)
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(THIRD_PARTY_PACKAGES) $(WINE_PACKAGES)
	@$(MAKE) $(PARALLEL) windows-suites

FOR_WINDOWS = PLATFORM=windows LINUX_OUT=$(abspath $(OUT))
windows-build:
	@$(MAKE) $(FOR_WINDOWS) test-programs
windows-suites: windows-build $(PE_FIXTURES) $(SEH_DLLS) $(MINGW_PE_FIXTURES) $(WINDOWS_HOST_FIXTURES) $(WINDOWS_ARCHIVES) \
  $(WINE_COMPARED_FILES) $(RUN_DLL).exe $(MSVC_DLLS_FETCHED) $(DUCKDB_DLL) $(THIRD_PARTY)/vc-runtime/fetched \
  $(or $(WINE_PREFIX),$(abspath $(BUILD))/wine)/ready
	@$(START_WINE) $(MAKE) $(FOR_WINDOWS) suites COMPARED='$(abspath $(WINE_COMPARED_DLLS))'
endif
