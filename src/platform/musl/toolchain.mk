# CXX if that compiles for musl, and otherwise zig: from PATH, or fetched.
ZIG_PACKAGE := zig=0.15.2
FETCHED_ZIG := $(THIRD_PARTY)/zig
ifeq ($(and $(findstring musl,$(CXX_MACHINE)),$(filter $(ARCH)-%,$(CXX_MACHINE))),)
  ZIG ?= $(shell command -v zig)
  ifeq ($(ZIG),)
    ZIG := $(abspath $(FETCHED_ZIG))/bin/zig
    TOOLCHAIN_FILES := $(FETCHED_ZIG)/fetched
    export ZIG_GLOBAL_CACHE_DIR ?= $(abspath $(FETCHED_ZIG))/cache
  endif
  override CXX := $(ZIG) c++ -target $(ARCH)-linux-musl
  override CC := $(ZIG) cc -target $(ARCH)-linux-musl
  IS_CLANG := yes
  HAS_LLVM_UNWINDER := yes
  BUILD_NAME := $(ARCH)-musl
else
  CXX_MACROS := $(shell echo '$(subst ,,\#)include <version>' | $(CXX) -x c++ -E -dM - 2>/dev/null | cut -d' ' -f2)
  IS_CLANG := $(filter __clang__,$(CXX_MACROS))
  HAS_LLVM_UNWINDER := $(filter _LIBCPP_VERSION,$(CXX_MACROS))
  ifeq ($(origin CC),default)
    CC := $(CXX)
  endif
  BUILD_NAME := $(ARCH)-musl-$(if $(IS_CLANG),clang,gcc)
endif
# zig would add debugging information, and at -O0 a sanitizer.
TARGET_FLAGS := $(if $(IS_CLANG),-g0 -fno-sanitize=undefined)
BUILD_PACKAGES := $(if $(CROSS),binutils-$(subst _,-,$(TRIPLE)),binutils zlib1g-dev)
ifeq ($(origin LD),default)
  LD := $(CROSS)ld
endif
OBJCOPY ?= $(CROSS)objcopy

$(FETCHED_ZIG)/fetched:
	$(call fetch_from_conda,$(@D),$(ZIG_PACKAGE))

# musl's dlopen refuses a library with initial-exec TLS, and so would refuse dlgraft.
OWN_TLS_FLAGS := -DDLGRAFT_DYNAMIC_TLS
OWN_RUNTIME_SOURCES := src/api/shared/operator_new.cpp
HAS_COMMAND :=
# Its names are those that Clang gives with libc++.
ifneq ($(HAS_LLVM_UNWINDER),)
  FIRST_LOAD_ORDER := src/platform/musl/first_load.order
endif
CLANG_SMALL_CODE = $(if $(filter -O2,$(CXXFLAGS)),-Os)
