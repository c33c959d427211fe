# Every scenario against both glibc and dlgraft.
REAL_LIBRARY_PACKAGES := zlib1g libsqlite3-0 libssl3 libstdc++6 libgomp1
TEST_PACKAGES += $(REAL_LIBRARY_PACKAGES) libxml2 libcurl4 llvm

GLIBC_SUITE_FILES := $(call fixtures_in,elf) $(FAULT_FIXTURES) $(if $(SANITIZE),,$(PRELOAD_LIBRARY))
GLIBC_SUITE_FLAGS := -Ifixtures $(if $(filter aarch64,$(ARCH)),-DDLGRAFT_TEST_AARCH64)

ifneq ($(and $(CROSS),$(filter glibc,$(PLATFORM))),)
  GLIBC_SUITE_FILES += $(OUT)/debian/fetched
  GLIBC_SUITE_FLAGS += -DDLGRAFT_CROSS_BUILD
$(OUT)/debian/fetched: tests/glibc/fetch-packages.sh tests/glibc/build.mk
	$(call step,FETCH) KEEP_ROOT=1 sh $< $(if $(filter aarch64,$(ARCH)),arm64,amd64) $(@D) $(REAL_LIBRARY_PACKAGES) \
	  musl musl-dev && touch $@
endif

$(OUT)/obj/tests/glibc/%.o: EXTRA_FLAGS += $(GLIBC_SUITE_FLAGS)
$(BUILD)/lint/tests/glibc/%.ok: TIDY_FLAGS += -Ifixtures -DDLGRAFT_TEST_AARCH64
$(eval $(call library_suite,glibc,$(GLIBC_SUITE_FILES),-Xlinker $(HOST_EXPORTS)))
