# What a user gets: the binary interface, and an installed prefix.
SHIPPING_PACKAGES := binutils cmake zlib1g
TEST_PACKAGES += $(SHIPPING_PACKAGES)
LIST_ABI := python3 tests/shipping/list_abi.py $(SHARED_LIBRARY) $(wildcard include/dlgraft/*.h)

.PHONY: abi-list test-abi test-install test-dist test-clone test-fresh-root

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

test-clone: ## The same from a git clone of the last commit
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(SHIPPING_PACKAGES) git
	+@MAKE='$(MAKE) $(PARALLEL)' sh tests/shipping/install.sh $(VERSION) $(CURDIR)/.git

FRESH_ROOT_GOALS ?= demo test
test-fresh-root: $(DIST_ARCHIVE) ## Make FRESH_ROOT_GOALS (demo test) from that archive in a minimal Debian 12; needs root
	@$(INSTALL_PACKAGES) debootstrap debian-archive-keyring
	@sh tests/shipping/fresh-root.sh $< $(abspath $(BUILD))/fresh-root '$(filter -j%,$(MAKEFLAGS))' $(FRESH_ROOT_GOALS)

ifeq ($(SANITIZE),)
  suites: test-abi $(if $(CROSS),,test-install)
endif
