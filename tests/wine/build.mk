# Wine says what Windows would do. It is a reference only, so `make test` does not need it.
# Without the preloader, Linux may put the heap where Wine's fixed pages go, and a start then fails.
WINE_PACKAGES := wine wine64 wine64-preloader
WINE_PREFIX ?= $(abspath $(BUILD))/wine
WINE_ENVIRONMENT := WINEPREFIX=$(WINE_PREFIX) WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=' \
  DISPLAY= LC_ALL=C.UTF-8
# Debian's server ends with the last program, and fails one that starts at that moment. So it is told to stay a while.
START_WINE := export $(WINE_ENVIRONMENT); { wineserver -p20; timeout 600 wine cmd /c exit; } </dev/null >/dev/null 2>&1;
WINE_READY := $(WINE_PREFIX)/ready

$(WINE_READY):
	$(call step,WINE) $(START_WINE) timeout 600 wine wineboot --init >$(@D)/wineboot.log 2>&1 && touch $@

.PHONY: test-wine wine-comparison windows-coverage

test-wine: ## Check that the Windows runtime's test DLLs print the same under Wine
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(WINE_PACKAGES)
	@$(MAKE) $(PARALLEL) wine-comparison windows-coverage

wine-comparison: $(RUN_DLL) $(RUN_DLL).exe $(WINE_READY) $(WINE_COMPARED_FILES)
	@$(START_WINE) sh tests/wine/compare.sh $(abspath $(RUN_DLL).exe $(RUN_DLL) $(WINE_COMPARED_DLLS))

windows-coverage: $(RUN_DLL) $(WINE_COMPARED_FILES) $(OUT)/docs/windows-functions.md
	@python3 tests/wine/coverage.py $(lastword $^) tests/wine/not_compared $(abspath $(RUN_DLL) $(WINE_COMPARED_DLLS))
