# How tests and fixtures are built for musl. Debian has no C++ compiler for it, and zig takes few of a linker's options.
# So CXX compiles C++, and Debian's GCC compiles the C fixtures and does all the linking, against a root of its own.
MUSL_ROOT := $(abspath $(OUT))/root
MUSL_ROOT_MADE := $(OUT)/root.made
DEBIAN_MUSL := $(if $(CROSS),$(abspath $(OUT))/debian-musl/root)

$(OUT)/debian-musl/fetched: tests/glibc/fetch-packages.sh
	$(call step,FETCH) KEEP_ROOT=1 sh $< $(if $(filter aarch64,$(ARCH)),arm64,amd64) $(@D) musl musl-dev zlib1g-dev \
	  && touch $@
$(MUSL_ROOT_MADE): $(wildcard tests/musl/root/*) $(RUNTIME)/found $(if $(CROSS),$(OUT)/debian-musl/fetched)
	$(call step,ROOT) sh tests/musl/root/make-root.sh $(MUSL_ROOT) $(ARCH) '$(CROSS)' $(abspath $(RUNTIME)) '$(DEBIAN_MUSL)' \
	  && ln -sfn root $(OUT)/debian && touch $@ $(OUT)/debian/fetched
# Tests seek the system's libraries there in any cross build.
$(OUT)/debian/fetched: $(MUSL_ROOT_MADE) ;

FIXTURE_TOOLCHAIN := $(MUSL_ROOT_MADE)
LINK_C = $(CROSS)gcc -specs $(MUSL_ROOT)/gcc.specs
LINK_CXX = $(CROSS)g++ -specs $(MUSL_ROOT)/gcc.specs
fixture_cc = $(LINK_C)
fixture_cxx = $(CXX) $(TARGET_FLAGS)
fixture_linker = $(if $(filter %.cpp,$(1)),$(LINK_CXX),$(LINK_C))
BUILDS_GTEST := yes
# At larger page sizes qemu leaves a part of a program's last page unmapped, and musl's loader writes there.
EMULATED_MACHINES := $(firstword $(EMULATED_MACHINES))
$(OUT)/obj/fixtures/%.o: EXTRA_FLAGS += -fPIE
$(OUT)/obj/tests/%.o: EXTRA_FLAGS += -isystem $(GTEST_SOURCE)/include -Wno-sign-conversion
# Most scenarios load a sampler, and musl's loader refuses IFUNCs. pthread_exit runs no destructors, there are no
# symbol versions, and a TZ without rules has no summer time. LLVM's unwinder takes no bias below zero.
FIXTURE_FLAGS := -DWITHOUT_IFUNC -DWITHOUT_FORCED_UNWINDING -DWITHOUT_OLD_VERSIONS
DLL_FLAGS := -DWITHOUT_DEFAULT_ZONE_RULES
HIGH_BASE := 0x1000000000

# The suites that run for musl. Those of the public interface are static programs; build.mk runs some as dynamic ones too.
PLATFORM_SUITES := bridge musl musl_third_party hosts archives objects prepared pe seh kernel32 crt machine mingw
# What is about glibc alone, and cannot be built here.
FOREIGN_FILES := $(addprefix %/,spare_tls_test.cpp elf/allocator/archive elf/allocator/shared libsum.so \
  libcleanups.so libno_cleanups.so libsymbolizer.so cxx_host_llvm_unwinder c_host_without_libgcc libold_abi.so \
  counting_host name_service) $(OUT)/fixtures/elf/unmodified/% $(OUT)/fixtures/elf/wrappers/% $(OUT)/fixtures/run/% \
  $(OUT)/debian-libc/%
# A PIE can export what its plugins call, and have a run path.
STATIC_SUITE_FLAGS := -static-pie -L$(OUT)/lib -ldlgraft-static-host -Wl,-rpath,$(MUSL_ROOT)/lib
library_suite = $(call any_suite,$(1),$(2),$(3),$(LIBRARY_FILES),$$(STATIC_SUITE_FLAGS))
# The archive hides the internals.
unit_suite = $(call any_suite,$(1),$(2),$(3),$(LIBRARY_OBJECTS) $(LARGE_TLS_RESERVE),)
