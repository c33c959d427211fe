# The suites again, with the library, the command and the hosts built with sanitizers.
SANITIZED_SUITES := unit glibc stress hosts objects prepared pe adapter mingw kernel32 crt machine seh vendors faults command explain explain_live
RACE_SUITES := faults glibc stress
RACE_TESTS := Stress.*:Staying/dlgraft.*:Exiting/dlgraft.*:Reentry/dlgraft.*:Threads.*:Forks.*:Threads/dlgraft.*:Tls/dlgraft.*-*.EveryModel*:*.TensOfKilobytes*

# The tests' own code takes longer to compile than dlgraft, so it comes from the plain build. These do not: they hold
# inline code of dlgraft, or depend on how it is built.
INSTRUMENTED_TESTS := tests/unit/%.cpp tests/stress/%.cpp tests/explain_live/%.cpp \
  $(addprefix tests/faults/,harness.cpp injection.cpp verdicts.cpp)
# ThreadSanitizer must see the atomics by which this one orders its threads.
INSTRUMENTED_RACE_TESTS := $(INSTRUMENTED_TESTS) tests/faults/threads_test.cpp

BORROWED_BY_SANITIZED := $(filter-out $(INSTRUMENTED_TESTS),$(foreach suite,$(SANITIZED_SUITES),$(call suite_sources,$(suite))))
BORROWED_BY_RACES := $(filter-out $(INSTRUMENTED_RACE_TESTS),$(wildcard $(RACE_SUITES:%=tests/%/*.cpp)))

define install_and_make
@$(if $(CROSS)$(SANITIZE),$(error $@ runs on this machine, and picks its sanitizers: leave ARCH and SANITIZE out))
@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES)
+@$(MAKE) $(PARALLEL) $(1)
endef

.PHONY: test-sanitized test-races sanitized-suites race-suites

test-sanitized: ## Run the suites under AddressSanitizer, with its leak check, and UndefinedBehaviorSanitizer
	$(call install_and_make,sanitized-suites)

test-races: ## Run the tests of crowded loading under ThreadSanitizer
	$(call install_and_make,race-suites)

sanitized-suites: $(call units_of,$(BORROWED_BY_SANITIZED)) $(FIXTURE_OBJECTS)
	@$(MAKE) SANITIZE=address,undefined BORROWED_TESTS='$(BORROWED_BY_SANITIZED)' $(SANITIZED_SUITES:%=test-%)

race-suites: $(call units_of,$(BORROWED_BY_RACES)) $(FIXTURE_OBJECTS)
	@$(MAKE) SANITIZE=thread BORROWED_TESTS='$(BORROWED_BY_RACES)' FILTER='$(or $(FILTER),$(RACE_TESTS))' \
	  $(RACE_SUITES:%=test-%)

ifneq ($(SANITIZE),)
  $(filter-out %/stress,$(SANITIZED_SUITES:%=$(OUT)/tests/%)): $(OUT)/obj/tests/sanitizers/skips.o

  # Some tests expect to die of these.
  OWN_SIGNALS := handle_segv=0:handle_sigbus=0:handle_sigfpe=0
  # The sanitizer guesses the size of glibc's TLS blocks from their addresses, and its leak check dies of a wrong guess.
  NO_TLS_GUESS := intercept_tls_get_addr=0
  # A report ends its process with a status that no test expects.
  export ASAN_OPTIONS := exitcode=66:detect_leaks=1:allocator_may_return_null=1:$(OWN_SIGNALS):$(NO_TLS_GUESS)
  export LSAN_OPTIONS := suppressions=$(CURDIR)/tests/sanitizers/leaks.txt:print_suppressions=0
  export UBSAN_OPTIONS := exitcode=66:print_stacktrace=1
  export TSAN_OPTIONS := exitcode=66:halt_on_error=1:allocator_may_return_null=1

  ifeq ($(IS_CLANG),)
    # Checks that are calls shorten GCC's build.
    BASE_FLAGS += --param=asan-instrumentation-with-call-threshold=0
    # ThreadSanitizer passes over fences. Those of WaitOnAddress order nothing but a DLL's own memory.
    $(WIN32_OBJECTS): private EXTRA_FLAGS += -Wno-tsan
  endif
endif
