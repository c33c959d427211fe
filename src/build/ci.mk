# All that CI checks, as one graph. The other builds are sub-makes that share its job slots. Each writes only its own
# folder of $(BUILD), and starts once the files that it takes from this build are there.
.PHONY: ci ci-deps ci-aarch64

ci-deps:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(THIRD_PARTY_PACKAGES) $(WINE_PACKAGES) $(FUZZ_PACKAGES) \
	  $(BENCH_PACKAGES) $(LINT_PACKAGES)

# clang-tidy comes last, as its many short jobs keep every processor busy to the end.
ci: lint-quick suites $(if $(TESTS_AARCH64_TOO),ci-aarch64) sanitized-suites race-suites musl-suites \
  windows-suites third-party-suite wine-comparison windows-coverage fuzz-short-run bench-build lint-tidy
	@echo '== ci: passed'

# Its suites run this build's command, and the fuzzer's seeds are built in its folder.
ci-aarch64: $(COMMAND) fuzz-foreign-seeds
	@$(MAKE) suites third-party-suite $(FOR_AARCH64)
