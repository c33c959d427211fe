# The test programs of a build for Windows. build.mk starts it, with LINUX_OUT as the folder that has the plugins.
GTEST_SOURCE := /usr/src/googletest/googletest
GTEST := $(OUT)/obj/gtest-all.o
$(GTEST): $(GTEST_SOURCE)/src/gtest-all.cc $(FLAGS_FILE)
	$(call step,CXX) $(CXX) -Wa,-mbig-obj -I$(GTEST_SOURCE) -I$(GTEST_SOURCE)/include -c $< -o $@

# Wine has the root as drive Z.
TEST_FLAGS := -O0 -Wa,-mbig-obj -Itests -isystem $(GTEST_SOURCE)/include -DDLGRAFT_SOURCE_DIR='"Z:$(CURDIR)"' \
  -DDLGRAFT_OUTPUT_DIR='"Z:$(LINUX_OUT)"'
SUPPORT := $(call objects_of,tests/windows/support/support)
# The rest of tests/seh is about signals, or runs the DLLs that test-same-output compares.
SHARED_SUITES := $(call joint_units_of,$(wildcard tests/pe/*.cpp) tests/seh/escape_test.cpp,tests/shared)
HOST_SUITE := $(call units_of,$(wildcard tests/windows/*.cpp))
REFERENCE := $(call objects_of,tests/windows/reference/over_load_library)
$(SUPPORT) $(SHARED_SUITES) $(HOST_SUITE) $(REFERENCE): EXTRA_FLAGS += $(TEST_FLAGS)
LINK_TEST = $(call step,LINK) $(LINK_CXX) -static -s $^ -o $@

# One program runs the shared suites. The DLL that it finds on its PATH is dlgraft, or the same calls over LoadLibrary.
$(OUT)/tests/shared.exe: $(SHARED_SUITES) $(SUPPORT) $(GTEST) $(IMPORT_LIBRARY)
	$(LINK_TEST)
$(OUT)/tests/reference/$(SONAME): $(REFERENCE)
	$(LINK_TEST) -shared -Wl,--exclude-libs,ALL
$(OUT)/tests/run-dll.exe: fixtures/windows/run_dll.c $(IMPORT_LIBRARY)
	$(call step,CC) $(LINK_C) -s -Iinclude -DTHROUGH_DLGRAFT $^ -o $@
# The other has the archive.
$(OUT)/tests/hosts.exe: $(HOST_SUITE) $(SUPPORT) $(GTEST) $(STATIC_LIBRARY)
	$(LINK_TEST)

.PHONY: test-programs suites test-shared test-same-output test-hosts test-install
test-programs: $(addprefix $(OUT)/tests/,shared.exe hosts.exe run-dll.exe reference/$(SONAME)) $(LIBRARY_FILES)
suites: test-shared test-same-output test-hosts test-install

test-shared: test-programs
	@python3 tests/windows/both_loaders.py $(OUT)/tests/shared.exe $(OUT)/bin $(OUT)/tests/reference \
	  tests/windows/differences.txt
test-same-output: test-programs
	@WINEPATH='Z:$(abspath $(OUT))/bin' sh tests/wine/compare.sh $(LINUX_OUT)/fixtures/windows/run-dll.exe \
	  $(abspath $(OUT))/tests/run-dll.exe $(COMPARED)
test-hosts: test-programs
	@sh tests/windows/run-hosts.sh $(abspath $(OUT))/tests $(abspath $(THIRD_PARTY))/vc-runtime '$(or $(FILTER),*)'
test-install: test-programs
	+@MAKE='$(MAKE)' sh tests/windows/install.sh $(abspath $(OUT))/stage $(LINUX_OUT)/fixtures
