# Each folder tests/NAME is one GoogleTest program. Its build.mk declares it:
#   $(eval $(call library_suite,NAME,FILES IT READS,LIBRARIES))   the public interface, on both architectures
#   $(eval $(call unit_suite,NAME,FILES IT READS,LIBRARIES))      internals, on both architectures
#   $(eval $(call native_suite,NAME,FILES IT READS,LIBRARIES))    what cannot run under emulation
# A platform's tests/PLATFORM/toolchain.mk may choose among the suites, and say how they and their fixtures are built.
TEST_PACKAGES := libgtest-dev googletest
ifeq ($(HOST_ARCH),x86_64)
  TEST_PACKAGES += g++-$(AARCH64_TRIPLE) qemu-user
endif
TESTS_AARCH64_TOO := $(filter x86_64glibc,$(ARCH)$(SANITIZE)$(PLATFORM))
FOR_AARCH64 := ARCH=aarch64 CC=$(AARCH64_TRIPLE)-gcc CXX=$(AARCH64_TRIPLE)-g++

TEST_SUPPORT := $(call units_of,$(call sources_in,tests/support))
TEST_FLAGS := -O0 -fPIE -Itests -DDLGRAFT_SOURCE_DIR='"$(CURDIR)"' -DDLGRAFT_OUTPUT_DIR='"$(abspath $(OUT))"'
$(OUT)/obj/tests/%.o: EXTRA_FLAGS += -O0 -fPIE -Itests
$(TEST_SUPPORT): EXTRA_FLAGS += $(TEST_FLAGS)

# A sanitized build may take the sources in BORROWED_TESTS as the plain build has compiled them. It borrows whole units.
test_objects = $(call units_of,$(filter-out $(BORROWED_TESTS),$(1))) \
  $(patsubst $(OUT)/%,$(PLAIN_OUT)/%,$(call units_of,$(filter $(BORROWED_TESTS),$(1))))
# Another suite shares the first, and tests/sanitizers borrows all of tests/faults but the others.
LONE_SOURCES += tests/glibc/synthetic.cpp $(addprefix tests/faults/,harness.cpp injection.cpp threads_test.cpp verdicts.cpp)
# The objects that use GoogleTest.
SUITE_OBJECTS :=

TEST_MACHINES := $(if $(CROSS),$(EMULATED_MACHINES),native)
# Emulation is slow. The suites that take longest, and depend least on the page size, leave machines out.
# test-NAME-on-MACHINE runs any suite on any of them.
$(foreach suite,bridge static_check,$(eval MACHINES_OF_$(suite) := $(firstword $(TEST_MACHINES))))
MACHINES_OF_faults := $(lastword $(TEST_MACHINES))
$(foreach suite,archives hosts unit,$(eval MACHINES_OF_$(suite) := $(filter-out %-16k,$(TEST_MACHINES))))
ifeq ($(CROSS)$(BUILDS_GTEST),)
  GTEST_LIBS := -lgtest_main -lgtest
else
  GTEST_SOURCE := /usr/src/googletest/googletest
  TEST_SUPPORT += $(OUT)/obj/gtest/gtest-all.o $(OUT)/obj/gtest/gtest_main.o
$(OUT)/obj/gtest/%.o: $(GTEST_SOURCE)/src/%.cc $(FLAGS_FILE)
	$(call step,CXX) $(CXX) $(TARGET_FLAGS) $(ARCH_FLAGS) -fPIE -I$(GTEST_SOURCE) -I$(GTEST_SOURCE)/include -c $< -o $@
endif

suite_sources = $(filter-out $(FOREIGN_FILES),$(wildcard tests/$(1)/*.cpp))
# $(1) name, $(2) files it reads, $(3) libraries, $(4) the form of dlgraft that it links, $(5) the flags for that.
define any_suite
LINK_OF_$(1) := $(call test_objects,$(call suite_sources,$(1))) $(TEST_SUPPORT) $(3)
FILES_OF_$(1) := $(filter-out $(FOREIGN_FILES),$(2))
SUITE_OBJECTS += $(call units_of,$(call suite_sources,$(1)))
$(OUT)/tests/$(1): $(call test_objects,$(call suite_sources,$(1))) $(TEST_SUPPORT) $(4) | $(FIXTURE_TOOLCHAIN)
	$$(call step,LINK) $$(LINK_CXX) $$(filter %.o,$$^) $(3) $(5) $$(GTEST_LIBS) -o $$@
suites: $(addprefix test-,$(filter $(or $(PLATFORM_SUITES),%),$(1)))
.PHONY: test-$(1) $(TEST_MACHINES:%=test-$(1)-on-%)
test-$(1): $(addprefix test-$(1)-on-,$(or $(MACHINES_OF_$(1)),$(TEST_MACHINES)))
$(TEST_MACHINES:%=test-$(1)-on-%): test-$(1)-on-%: $(OUT)/tests/$(1) $$(FILES_OF_$(1))
	@sh src/build/run-suite.sh "$(1) on $$*" '$$(EMULATOR_$$*)' $$< $$(if $$(FILTER),--gtest_filter='$$(FILTER)')
endef
library_suite ?= $(call any_suite,$(1),$(2),$(3),$(SHARED_LIBRARY),$$(LINK_DLGRAFT))
unit_suite ?= $(call any_suite,$(1),$(2),$(3),$(STATIC_LIBRARY),$(STATIC_LIBRARY))
native_suite = $(if $(CROSS),,$(call unit_suite,$(1),$(2),$(3)))

.PHONY: suites
suites: ## Build and run every suite for one ARCH; test-NAME runs tests/NAME alone
