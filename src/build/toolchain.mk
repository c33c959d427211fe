# Which compiler, which flags, and where the output goes.
HOST_ARCH := $(shell uname -m)
ARCH ?= $(HOST_ARCH)
ifeq ($(wildcard arch/$(ARCH)/native),)
  $(error ARCH must be x86_64 or aarch64, not $(ARCH))
endif
TRIPLE := $(ARCH)-linux-gnu
AARCH64_TRIPLE := aarch64-linux-gnu
# Empty in a native build.
CROSS := $(if $(filter $(ARCH),$(HOST_ARCH)),,$(TRIPLE)-)

BUILD ?= build
# What is fetched, and never committed.
THIRD_PARTY := $(BUILD)/third-party

ifeq ($(origin CXX),default)
  CXX := $(CROSS)g++
endif
CXX_MACHINE := $(shell $(CXX) -dumpmachine 2>/dev/null)
# The host's C library. It is the compiler's own, unless another is asked for.
PLATFORM := $(if $(findstring mingw,$(CXX_MACHINE)),windows,$(if $(findstring musl,$(CXX_MACHINE)),musl,glibc))
ifeq ($(wildcard src/platform/$(PLATFORM)/toolchain.mk),)
  $(error PLATFORM must be glibc, musl or windows, not $(PLATFORM))
endif
# It sets IS_CLANG, CC, TARGET_FLAGS and BUILD_NAME, and may replace CXX and add to BUILD_PACKAGES and TOOLCHAIN_FILES.
include src/platform/$(PLATFORM)/toolchain.mk
ifeq ($(origin AR),default)
  AR := $(CROSS)ar
endif

comma := ,
PLAIN_OUT := $(BUILD)/$(BUILD_NAME)
OUT := $(PLAIN_OUT)$(if $(SANITIZE),-$(subst $(comma),-,$(SANITIZE)))

# Even line numbers (-g1) slow the build, so only a sanitizer's reports get them.
CXXFLAGS ?= $(if $(SANITIZE),-Og -g1,-O2)
CFLAGS ?= $(if $(SANITIZE),-Og -g1,-O2)
WARNINGS := -Wall -Wextra -Wconversion $(if $(WERROR),-Werror)
SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
INCLUDES := -Iinclude -Isrc -I. -Isrc/platform/$(PLATFORM) -DDLGRAFT_VERSION_STRING='"$(VERSION)"'
include arch/$(ARCH)/native/build.mk

BASE_FLAGS = $(TARGET_FLAGS) $(ARCH_FLAGS) $(SANITIZE_FLAGS) $(INCLUDES) $(CPPFLAGS) $(WARNINGS) -MMD -MP
# EXTRA_FLAGS is for one target to set, and PRECOMPILED_FLAGS for precompiled.mk.
COMPILE_CXX = $(CXX) -std=c++20 $(BASE_FLAGS) $(PRECOMPILED_FLAGS) $(CXXFLAGS) $(EXTRA_FLAGS)
COMPILE_C = $(CC) $(BASE_FLAGS) $(CFLAGS) $(EXTRA_FLAGS)
LINK_CXX = $(CXX) $(TARGET_FLAGS) $(SANITIZE_FLAGS) $(LDFLAGS)
LINK_C = $(CC) $(TARGET_FLAGS) $(SANITIZE_FLAGS) $(LDFLAGS)

# A recipe starts with $(call step,LABEL): it makes the target's folder, and prints one short line unless V=1.
step = @mkdir -p $(@D); $(if $(V),set -x;,printf '  %-6s %s\n' $(1) $@;)
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
sources_in = $(sort $(shell find $(1) -type f \( -name '*.cpp' -o -name '*.S' \) 2>/dev/null))
sources_of_folders = $(sort $(wildcard $(1:%=%/*.cpp) $(1:%=%/*.S)))
# These folders and all below them, but for the code that only another CPU can run.
folders_in = $(sort $(shell find $(1) -type d \( ! -name native -o -path '*/$(ARCH)/native' \) 2>/dev/null))
objects_of = $(patsubst %,$(OUT)/obj/%.o,$(basename $(1)))

# Other flags mean other objects.
FLAGS_FILE := $(OUT)/flags
CURRENT_FLAGS := $(strip $(CC) $(CXX) $(CPPFLAGS) $(CFLAGS) $(CXXFLAGS) $(LDFLAGS) $(VERSION))
ifneq ($(CURRENT_FLAGS),$(strip $(file <$(FLAGS_FILE))))
  .PHONY: $(FLAGS_FILE)
endif
$(FLAGS_FILE): | $(TOOLCHAIN_FILES)
	@mkdir -p $(@D); printf '%s\n' '$(subst ','\'',$(CURRENT_FLAGS))' > $@

$(OUT)/obj/%.o: %.cpp $(FLAGS_FILE)
	$(call step,CXX) $(COMPILE_CXX) -c $< -o $@
$(OUT)/obj/%.o: %.c $(FLAGS_FILE)
	$(call step,CC) $(COMPILE_C) -c $< -o $@
$(OUT)/obj/%.o: %.S $(FLAGS_FILE)
	$(call step,AS) $(COMPILE_C) -c $< -o $@

INSTALL_PACKAGES := sh src/build/install-packages.sh
BUILD_PACKAGES += pkg-config python3
# $(1) the folder, $(2) the packages, $(3) further options. A recipe for a target whose presence says that it is done.
fetch_from_conda = @command -v micromamba >/dev/null || { echo 'micromamba must be on PATH, to fetch $(2).'; exit 1; }; \
  printf '  %-6s %s\n' FETCH '$(2)'; rm -rf $(1); micromamba create --quiet --yes --prefix $(abspath $(1)) \
  --override-channels --channel conda-forge $(3) $(2) >/dev/null && touch $@
# A rule for $(1), below $(THIRD_PARTY): $(2) the npm package, $(3) the file in it, $(4) its SHA-256 if a test depends on it.
define npm_file
$(THIRD_PARTY)/$(1):
	$$(call step,FETCH) work=$$$$(mktemp -d -p $$(@D)) && cd "$$$$work" && tar -xzmOf \
	  "$$$$(npm pack --silent --ignore-scripts $(2))" package/$(3) > ../$$(@F) && cd .. && rm -r "$$$${work##*/}" \
	  $(if $(4),&& echo '$(4)  $$(@F)' | sha256sum --check --quiet)
endef
