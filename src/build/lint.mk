# Formatting, the linters and the layering. A file is linted again only when it has changed.
LINT_PACKAGES := clang-format clang-tidy eslint mypy shellcheck
TREE := $(sort $(shell find $(wildcard src arch include tests fixtures bench docs .ci) $(SKIP_GENERATED) -type f -print))
LINT_FILES ?= $(TREE)
FORMATTED := $(filter %.c %.cpp %.h %.hpp,$(LINT_FILES))
# The linter reads a whole folder as one unit, which also finds the names that would clash if its units were cut
# elsewhere. It reads alone the files that LINT_FILES names, and fixtures and examples, which have flags of their own.
TIDIED_TOGETHER := $(if $(filter file,$(origin LINT_FILES)), \
  $(filter-out tests/shipping/% bench/elf/plugins/%,$(filter src/%.cpp arch/%.cpp tests/%.cpp bench/%.cpp,$(TREE))))
TIDIED := $(call unite,$(TIDIED_TOGETHER),lint,$(words $(TREE))) \
  $(filter-out $(TIDIED_TOGETHER),$(filter %.c %.cpp,$(LINT_FILES)))
SHELL_SCRIPTS := $(filter %.sh .ci/run,$(LINT_FILES))
# Only Debian's own Node.js knows where Debian keeps modules.
ESLINT := NODE_PATH=/usr/share/nodejs eslint --format unix
# The page's scripts share one scope, so they are linted as one file.
PAGE_SCRIPTS := $(filter src/cli/explain/page/%.js,$(TREE))
OTHER_SCRIPTS := $(filter-out $(PAGE_SCRIPTS),$(filter %.js,$(LINT_FILES)))

# A build.mk sets TIDY_FLAGS on $(BUILD)/lint/FILE.ok where a file needs more, such as another target.
$(foreach folder,$(wildcard arch/*/native src/win32/arch/*/native), \
  $(eval $(BUILD)/lint/$(folder)/%.ok: TIDY_FLAGS += --target=$(notdir $(folder:%/native=%))-linux-gnu))
# A template is read only by the files that use it, which spares each most of the standard library.
TIDY_CXX_FLAGS := -std=c++20 -fdelayed-template-parsing
TIDY = clang-tidy --quiet --config-file=.clang-tidy $< -- $(if $(filter %.cpp,$<),$(TIDY_CXX_FLAGS)) $(INCLUDES) \
  $(TEST_FLAGS) -fno-caret-diagnostics $(TIDY_FLAGS) && touch $@
$(BUILD)/lint/%.ok: % .clang-tidy
	$(call step,TIDY) $(TIDY)
$(BUILD)/lint/%.ok: $(UNITS)/% .clang-tidy
	$(call step,TIDY) $(TIDY)
$(foreach unit,$(TIDIED),$(eval $(BUILD)/lint/$(unit).ok: $(SOURCES_OF_$(unit))))

.PHONY: lint lint-deps lint-quick lint-tidy format compile-commands

lint: lint-quick lint-tidy ## Check format and layering, and run the linters (LINT_FILES: these only)

lint-tidy: $(TIDIED:%=$(BUILD)/lint/%.ok)

lint-quick:
	@$(if $(FORMATTED),clang-format --dry-run --Werror $(FORMATTED))
	@python3 src/build/check_layering.py
	@$(if $(SHELL_SCRIPTS),shellcheck $(SHELL_SCRIPTS))
	@$(if $(filter $(PAGE_SCRIPTS),$(LINT_FILES)),cat $(PAGE_SCRIPTS) | $(ESLINT) --stdin)
	@$(if $(OTHER_SCRIPTS),$(ESLINT) $(OTHER_SCRIPTS))
	@$(if $(filter %.py,$(LINT_FILES)),mypy --strict --no-error-summary --ignore-missing-imports \
	  --cache-dir $(BUILD)/lint/mypy $(filter %.py,$(LINT_FILES)))

lint-deps:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(BENCH_PACKAGES) $(LINT_PACKAGES)

format: ## Format the C and C++ code
	@$(if $(FORMATTED),clang-format -i $(FORMATTED))

# The linter's flags are the ones for clangd: they are Clang's, and name the target of each fixture.
compile-commands: ## Write compile_commands.json, for clangd
	@$(MAKE) -n -B lint-tidy UNITY= TIDY_CXX_FLAGS=-std=c++20 | python3 src/build/compile_commands.py > compile_commands.json
