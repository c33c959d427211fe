# Static hosts in Go and Rust, built from an installed prefix.
TEST_PACKAGES += golang-go rustc cargo
debian_tool = $(firstword $(wildcard /usr/bin/$(1)) $(1))
GO ?= $(call debian_tool,go)
RUSTC ?= $(call debian_tool,rustc)
CARGO ?= $(call debian_tool,cargo)

LANGUAGES := $(OUT)/languages
IN_STAGE := PKG_CONFIG_PATH=$(STAGE)/lib/pkgconfig
STATIC_FORMS := plain elf nss
PACKAGE_OF_plain := dlgraft-static
PACKAGE_OF_elf := dlgraft-elf-static
PACKAGE_OF_nss := dlgraft-static-nss
# With the name service, the linker's warnings are true, and expected.
WARNING_FLAG = -Wl,$(if $(filter nss,$*),--no-fatal-warnings,--fatal-warnings)

# Go's cache keeps what pkg-config once said, and Go links again only if a file of its own has changed.
GO_CACHE := $(LANGUAGES)/go-cache
$(GO_CACHE)/fresh: $(wildcard src/build/*.pc.in)
	@rm -rf $(@D); mkdir -p $(@D); touch $@
GO_CC := gcc
BUILD_GO = $(call step,GO) rm -f $@ && $(IN_STAGE) GOCACHE=$(abspath $(GO_CACHE)) CGO_ENABLED=1 CC=$(GO_CC) CXX=g++ \
  GOPATH=$(abspath $(LANGUAGES))/go-path $(GO) build -tags '$*' -ldflags '-extldflags $(WARNING_FLAG)' -o $@ $< \
  >$@.log 2>&1 || { cat $@.log; false; }
$(STATIC_FORMS:%=$(LANGUAGES)/go_%): $(LANGUAGES)/go_%: fixtures/hosts/static_host.go $(STAGED) $(GO_CACHE)/fresh
	$(BUILD_GO)
$(LANGUAGES)/example_go: $(LANGUAGES)/example_%: docs/examples/go/checksum.go $(STAGED) $(GO_CACHE)/fresh
	$(BUILD_GO)

# The linker's warnings cannot be errors here: Rust's own library brings two into every static program.
RUST_FLAGS := -C target-feature=+crt-static $(if $(WERROR),-D warnings)
$(STATIC_FORMS:%=$(LANGUAGES)/rust_%): $(LANGUAGES)/rust_%: fixtures/hosts/static_host.rs $(STAGED)
	$(call step,RUSTC) MAKEFLAGS= $(RUSTC) --edition 2021 $(RUST_FLAGS) \
	  -C link-args="$(call staged,--libs $(PACKAGE_OF_$*))" $< -o $@
# In a passing copy: Cargo writes beside the sources, and its .d files must not reach make.
CRATE := $(LANGUAGES)/crate
$(LANGUAGES)/example_rust: $(wildcard docs/examples/rust/*.* docs/examples/rust/src/*) $(STAGED)
	$(call step,CARGO) rm -rf $(CRATE) && mkdir -p $(LANGUAGES) && cp -R docs/examples/rust $(CRATE) && $(IN_STAGE) \
	  MAKEFLAGS= CARGO_HOME=$(abspath $(CRATE))/home RUSTC=$(RUSTC) RUSTFLAGS='$(RUST_FLAGS)' $(CARGO) build --offline \
	  --quiet --manifest-path $(CRATE)/Cargo.toml --target-dir $(CRATE)/target && cp $(CRATE)/target/debug/checksum $@; \
	  status=$$?; rm -rf $(CRATE); exit $$status

ifeq ($(SANITIZE),)
  $(eval $(call native_suite,languages,$(foreach language,go rust,$(STATIC_FORMS:%=$(LANGUAGES)/$(language)_%) \
    $(LANGUAGES)/example_$(language)) $(call fixtures_in,hosts elf/tls_models)))
endif
