# All that `make test-all` and CI check, as one graph. The other builds are sub-makes that share its job slots. Each
# writes only its own folder of $(BUILD), and starts once the files that it takes from this build are there.
.PHONY: all-suites aarch64-suites ci ci-deps

ALL_TEST_PACKAGES = $(BUILD_PACKAGES) $(TEST_PACKAGES) $(THIRD_PARTY_PACKAGES) $(WINE_PACKAGES) $(FUZZ_PACKAGES)

all-suites: suites $(if $(TESTS_AARCH64_TOO),aarch64-suites) sanitized-suites race-suites musl-suites windows-suites \
  third-party-suite wine-comparison windows-coverage fuzz-short-run

# Its suites run this build's command, and the fuzzer's seeds are built in its folder.
aarch64-suites: $(COMMAND) fuzz-foreign-seeds
	@$(MAKE) suites third-party-suite $(FOR_AARCH64)

ci-deps:
	@$(INSTALL_PACKAGES) $(ALL_TEST_PACKAGES) $(BENCH_PACKAGES) $(LINT_PACKAGES)

# clang-tidy comes last, as its many short jobs keep every processor busy to the end.
ci: lint-quick all-suites bench-build lint-tidy
	@echo '== ci: passed'
