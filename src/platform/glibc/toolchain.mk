# GCC or Clang, as the system has them.
IS_CLANG := $(findstring clang,$(CXX))
ifeq ($(origin CC),default)
  CC := $(if $(IS_CLANG),$(subst clang++,clang,$(CXX)),$(CROSS)gcc)
endif
TARGET_FLAGS := $(if $(and $(CROSS),$(IS_CLANG)),--target=$(TRIPLE))
BUILD_NAME := $(ARCH)$(if $(IS_CLANG),-clang)
BUILD_PACKAGES := g++ $(if $(CROSS),g++-$(subst _,-,$(TRIPLE)))

OWN_TLS_FLAGS := -ftls-model=initial-exec
OWN_RUNTIME_SOURCES := $(wildcard src/api/shared/*.cpp)
HAS_COMMAND := yes
