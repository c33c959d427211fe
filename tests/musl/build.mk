# musl hosts. From a build for glibc, `make test-musl` starts one for musl, which runs the suites that toolchain.mk names.
TEST_PACKAGES += musl-tools
$(BUILD)/lint/tests/musl/%.ok: TIDY_FLAGS += -Ifixtures

ifeq ($(PLATFORM),glibc)
.PHONY: test-musl musl-suites

test-musl: ## Build for musl, and run the suites in dynamic and static musl programs (needs zig or micromamba, and npm)
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(THIRD_PARTY_PACKAGES)
	@$(MAKE) $(PARALLEL) musl-suites

musl-suites: $(if $(CROSS),,$(COMMAND))
	@$(MAKE) PLATFORM=musl suites
else
# The scenarios of tests/glibc, with musl's loader as the reference. The other files there are about glibc alone.
SHARED_SCENARIOS := $(patsubst %,tests/glibc/%.cpp,scenario $(addsuffix _test,aarch64 binding dlfcn lifetime \
  many_imports mapping packing reentry staying tls unwinding))
$(OUT)/tests/musl: $(call units_of,$(SHARED_SCENARIOS),shared) $(call objects_of,tests/glibc/synthetic)
$(OUT)/obj/tests/musl/%.o: EXTRA_FLAGS += $(GLIBC_SUITE_FLAGS)

LONE_SOURCES += tests/musl/skips.cpp
$(filter-out %/musl,$(PLATFORM_SUITES:%=$(OUT)/tests/%)): $(call objects_of,tests/musl/skips)

GO_CC := musl-gcc
MUSL_SUITE_FILES := $(call fixtures_in,elf musl hosts) $(MUSL_HOSTS) $(CLEANUP_HOST) $(if $(CROSS),,$(LANGUAGES)/go_plain)
$(eval $(call any_suite,musl,$(MUSL_SUITE_FILES),-Xlinker $(HOST_EXPORTS),$(SHARED_LIBRARY),$$(LINK_DLGRAFT)))

# The suites about what a host can ask for, in a dynamic program too. The tests that start hosts of their own run once.
DYNAMIC_TOO := hosts archives prepared
$(DYNAMIC_TOO:%=$(OUT)/tests/%-dynamic): $(OUT)/tests/%-dynamic: $(OUT)/tests/%
	$(call step,LINK) $(LINK_CXX) $(LINK_OF_$*) $(call objects_of,tests/musl/skips) $(LINK_DLGRAFT) -o $@
.PHONY: $(DYNAMIC_TOO:%=test-%-dynamic)
suites: $(DYNAMIC_TOO:%=test-%-dynamic)
$(DYNAMIC_TOO:%=test-%-dynamic): test-%-dynamic: $(OUT)/tests/%-dynamic test-%
	@sh src/build/run-suite.sh '$* in a dynamic program' '$(EMULATOR_$(firstword $(TEST_MACHINES)))' $< \
	  --gtest_filter='$(or $(FILTER),-*Host.*:Example.*)'
endif
