# MinGW-w64's GCC, for x64.
ifneq ($(ARCH),x86_64)
  $(error PLATFORM=windows is only for ARCH=x86_64)
endif
CROSS := x86_64-w64-mingw32-
ifeq ($(findstring mingw,$(CXX_MACHINE)),)
  override CXX := $(CROSS)g++-posix
endif
override CC := $(subst g++,gcc,$(CXX))
IS_CLANG :=
# Windows 8 is the first to have every call that dlgraft makes.
TARGET_FLAGS := -D_WIN32_WINNT=0x0602
BUILD_NAME := $(ARCH)-windows
WINDOWS_BUILD_PACKAGES := g++-mingw-w64-x86-64-posix libz-mingw-w64-dev
BUILD_PACKAGES := $(WINDOWS_BUILD_PACKAGES)
