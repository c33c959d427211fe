# What a user gets: the binary interface, and an installed prefix.
SHIPPING_PACKAGES := binutils cmake zlib1g
TEST_PACKAGES += $(SHIPPING_PACKAGES)
LIST_ABI := python3 tests/shipping/list_abi.py $(SHARED_LIBRARY) $(wildcard include/dlgraft/*.h)

.PHONY: abi-list test-abi test-install test-dist test-clone test-upgrade test-fresh-root test-compilers test-newest

abi-list: $(SHARED_LIBRARY) ## Write tests/shipping/abi.txt, after an addition to the public interface
	@$(LIST_ABI) > $(OUT)/abi.txt && cp $(OUT)/abi.txt tests/shipping/abi.txt

test-abi: $(SHARED_LIBRARY)
	@$(LIST_ABI) > $(OUT)/abi.txt
	@diff -u tests/shipping/abi.txt $(OUT)/abi.txt \
	  || { echo 'No line of tests/shipping/abi.txt may change or go. For an addition, run make abi-list.'; exit 1; }
	@! readelf -d $(SHARED_LIBRARY) | grep NEEDED | grep -vE '\[(libc|libgcc_s)\.so' \
	  || { echo 'libdlgraft.so may need libc and libgcc_s alone.'; exit 1; }
	@echo "== abi: $$(wc -l < $(OUT)/abi.txt) symbols and values are as listed"

test-install: $(LIBRARY_FILES) $(EXPORT_GENERATOR) $(COMMAND_FILES)
	+@MAKE='$(MAKE)' sh tests/shipping/install.sh $(VERSION) $(CURDIR)

test-dist: $(DIST_ARCHIVE) ## Build and install from the archive of `make dist`, delete its tree, and use the result
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(SHIPPING_PACKAGES)
	+@MAKE='$(MAKE) $(PARALLEL)' sh tests/shipping/install.sh $(VERSION) $(abspath $<)

test-clone: ## As test-dist, from a git clone of the last commit
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(SHIPPING_PACKAGES) git
	+@MAKE='$(MAKE) $(PARALLEL)' sh tests/shipping/install.sh $(VERSION) $(CURDIR)/.git

RELEASED_COMMIT := 2b4a55e
test-upgrade: ## Run the examples of the first release on today's library, and give it that release's cache; needs the history
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(SHIPPING_PACKAGES) git libseccomp-dev libsqlite3-0
	+@MAKE='$(MAKE) $(PARALLEL)' sh tests/shipping/upgrade.sh $(RELEASED_COMMIT) $(VERSION) $(abspath $(BUILD))/release-$(RELEASED_COMMIT)

# $(1) a release of Debian, $(2) the goals.
define in_fresh_root
@$(INSTALL_PACKAGES) debootstrap debian-archive-keyring
@sh tests/shipping/fresh-root.sh $(1) $< $(abspath $(BUILD))/$(1)-root '$(filter -j%,$(MAKEFLAGS))' $(2)
endef

FRESH_ROOT_GOALS ?= demo test
test-fresh-root: $(DIST_ARCHIVE) ## Make FRESH_ROOT_GOALS (demo test) from that archive in a minimal Debian 12; needs root
	$(call in_fresh_root,bookworm,$(FRESH_ROOT_GOALS))

test-compilers: ## Build with GCC and with Clang, warnings as errors, and run this machine's suites on each build
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES) clang libclang-rt-dev
	@$(MAKE) $(PARALLEL) suites WERROR=1 CXX=g++
	@$(MAKE) $(PARALLEL) suites WERROR=1 CXX=clang++

test-newest: $(DIST_ARCHIVE) ## test-compilers in a root of Debian sid, with its compilers and glibc; needs root
	$(call in_fresh_root,sid,test-compilers)

ifeq ($(SANITIZE),)
  suites: test-abi $(if $(CROSS)$(PLATFORM_SUITES),,test-install)
endif
