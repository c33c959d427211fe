# The bridge, from a host of this build's platform.
FOREIGN_FILES += $(addprefix tests/bridge/,$(if $(filter musl,$(PLATFORM)),musl_on_glibc_test.cpp command_test.cpp,glibc_on_musl_test.cpp) \
  $(if $(CROSS),command_test.cpp))
THIRD_PARTY_PACKAGES += libosmesa6
$(eval $(call library_suite,bridge,$(BRIDGE_FILES) $(MUSL_HOSTS) $(if $(CROSS),,$(COMMAND_FILES))))

ifeq ($(PLATFORM)$(SANITIZE),glibc)
.PHONY: test-bridge-headers test-sid-libraries
suites: test-bridge-headers
test-bridge-headers: $(MUSL_FETCHED)
	@python3 tests/bridge/headers/compare_headers.py $(ARCH) '$(CROSS)' $(MUSL_HEADERS)

SID_ROOT ?= $(BUILD)/sid-libraries
SID_PACKAGES := libarchive13t64,libcurl4t64,libgfortran5,libglib2.0-0t64,libjq1,libreadline8t64,libsqlite3-0,libxml2-dev
$(BUILD)/sid-libraries:
	@$(INSTALL_PACKAGES) debootstrap debian-archive-keyring
	@sh tests/shipping/bootstrap.sh sid $(abspath $@).new $(SID_PACKAGES) && mv $@.new $@

test-sid-libraries: $(COMMAND_FILES) $(FIXTURES)/installed/static $(FIXTURES)/hosts/libcxx_plugin.so | $(SID_ROOT) ## Load the libraries of Debian sid through the bridge, and check answers; needs root, or SID_ROOT
	@python3 -B tests/bridge/sid_libraries.py $(OUT) $(SID_ROOT)/usr/lib/$(TRIPLE)
endif
