# `make help` lists the targets. Each part of the tree keeps its rules in a build.mk of its own.
VERSION := 0.2.0
ABI_VERSION := 1

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:
MAKEFLAGS += --no-builtin-rules --no-print-directory

include src/build/toolchain.mk
include src/build/units.mk
ifeq ($(PLATFORM),windows)
include src/platform/windows/library.mk src/build/install.mk tests/windows/programs.mk
else
include src/build/library.mk
include src/platform/build.mk $(if $(HAS_COMMAND),src/api/build.mk src/cli/build.mk)
include src/build/install.mk
include $(wildcard tests/$(PLATFORM)/toolchain.mk)
include src/build/tests.mk
include src/build/fixtures.mk
include src/build/windows.mk
include $(wildcard fixtures/*/build.mk tests/*/build.mk bench/build.mk bench/*/build.mk docs/*/build.mk)
include src/build/precompiled.mk
include src/build/lint.mk
include src/build/ci.mk
endif

.PHONY: all lib deps test test-all clean help

all: lib $(COMMAND_FILES) ## Build the library and the command; installs nothing

lib: $(LIBRARY_FILES) ## Build the library alone

deps: ## Install the system packages that `make` and `make install` need
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES)

test: ## Install the Debian packages that the tests need, then build and run them for both architectures
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) $(PARALLEL) suites
ifneq ($(TESTS_AARCH64_TOO),)
	@$(MAKE) $(PARALLEL) suites $(FOR_AARCH64)
endif

test-all: ## Also test musl and Windows hosts, real DLLs, Wine, sanitizers and fuzzing (needs micromamba and npm)
	@$(INSTALL_PACKAGES) $(ALL_TEST_PACKAGES)
	@$(MAKE) $(PARALLEL) all-suites

clean: ## Remove everything that was built
	rm -rf $(BUILD)

help: ## Show this list
	@sh src/build/help.sh $(filter-out %.d,$(MAKEFILE_LIST))

-include $(shell find $(OUT) -name '*.d' -type f 2>/dev/null)
