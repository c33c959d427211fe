# The suites again, with the library, the command and the hosts built with sanitizers.
SANITIZED_SUITES := unit glibc hosts prepared pe mingw kernel32 crt seh faults command explain explain_live
RACE_SUITES := faults glibc
RACE_TESTS := Threads.*:Forks.*:Threads/dlgraft.*:Tls/dlgraft.*-*.EveryModel*:*.TensOfKilobytes*

# The tests' own code takes longer to compile than dlgraft, so it comes from the plain build. These do not: they hold
# inline code of dlgraft, or depend on how it is built.
INSTRUMENTED_TESTS := tests/unit/%.cpp tests/explain_live/%.cpp tests/faults/injection.cpp tests/faults/harness.cpp
# ThreadSanitizer must see the atomics by which this one orders its threads.
INSTRUMENTED_RACE_TESTS := $(INSTRUMENTED_TESTS) tests/faults/threads_test.cpp

# $(1) sanitizers, $(2) suites, $(3) the sources that are not borrowed, $(4) the tests, if not all.
borrowed_tests = $(filter-out $(3),$(wildcard $(2:%=tests/%/*.cpp)))
define run_sanitized
@$(if $(CROSS)$(SANITIZE),$(error $@ runs on this machine, and picks its sanitizers: leave ARCH and SANITIZE out))
@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES)
+@$(MAKE) -s $(PARALLEL) $(FLAGS_FILE) $(call units_of,$(borrowed_tests))
+@$(MAKE) $(PARALLEL) SANITIZE=$(1) BORROWED_TESTS='$(borrowed_tests)' FILTER='$(or $(FILTER),$(4))' $(2:%=test-%)
endef

.PHONY: test-sanitized test-races

test-sanitized: ## Run the suites under AddressSanitizer, with its leak check, and UndefinedBehaviorSanitizer
	$(call run_sanitized,address$(comma)undefined,$(SANITIZED_SUITES),$(INSTRUMENTED_TESTS))

test-races: ## Run the tests of crowded loading under ThreadSanitizer
	$(call run_sanitized,thread,$(RACE_SUITES),$(INSTRUMENTED_RACE_TESTS),$(RACE_TESTS))

ifneq ($(SANITIZE),)
  $(SANITIZED_SUITES:%=$(OUT)/tests/%): $(OUT)/obj/tests/sanitizers/skips.o

  # Some tests expect to die of these.
  OWN_SIGNALS := handle_segv=0:handle_sigbus=0:handle_sigfpe=0
  # A report ends its process with a status that no test expects.
  export ASAN_OPTIONS := exitcode=66:detect_leaks=1:allocator_may_return_null=1:$(OWN_SIGNALS)
  export LSAN_OPTIONS := suppressions=$(CURDIR)/tests/sanitizers/leaks.txt:print_suppressions=0
  export UBSAN_OPTIONS := exitcode=66:print_stacktrace=1
  export TSAN_OPTIONS := exitcode=66:halt_on_error=1:allocator_may_return_null=1

  ifeq ($(IS_CLANG),)
    # Checks that are calls shorten GCC's build.
    BASE_FLAGS += --param=asan-instrumentation-with-call-threshold=0
    # ThreadSanitizer passes over fences. Those of WaitOnAddress order nothing but a DLL's own memory.
    $(OUT)/obj/src/win32/kernel32/%.o: private EXTRA_FLAGS += -Wno-tsan
  endif
endif
