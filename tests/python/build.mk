# The Python package, with the system's Python. A cross build unpacks the other architecture's, and runs it under qemu.
TEST_PACKAGES += git python3-pip python3-setuptools python3-wheel libffi8 libz-mingw-w64
PYTHON_ROOT := $(abspath $(OUT))/debian-python
ifeq ($(CROSS),)
  TESTED_PYTHON := /usr/bin/python3
  PYTHON_FILES := $(COMMAND_FILES)
else
  TESTED_PYTHON := env PYTHONHOME=$(PYTHON_ROOT)/root/usr PYTHONPYCACHEPREFIX=$(PYTHON_ROOT)/cache \
    $(EMULATOR_$(firstword $(EMULATED_MACHINES))) $(PYTHON_ROOT)/python3
  PYTHON_FILES := $(PYTHON_ROOT)/fetched
$(PYTHON_ROOT)/fetched: tests/glibc/fetch-packages.sh
	$(call step,FETCH) name=$$(basename "$$(readlink -f /usr/bin/python3)") && KEEP_ROOT=1 sh $< \
	  $(if $(filter aarch64,$(ARCH)),arm64,amd64) $(@D) $$name-minimal lib$$name-minimal lib$$name-stdlib libffi8 \
	  libexpat1 zlib1g libgcc-s1 && ln -sf root/usr/bin/$$name $(@D)/python3 && touch $@
endif

# $(1) a title, $(2) the names of the tests' files, as a pattern.
run_python_tests = @DLGRAFT_OUTPUT_DIR=$(abspath $(OUT)) LD_LIBRARY_PATH=$(abspath $(OUT))/lib$(if $(CROSS),:$(PYTHON_ROOT)/lib) \
  sh tests/python/run.sh '$(1) on $(ARCH)' $(TESTED_PYTHON) -m unittest discover -s tests/python -p '$(2)' $(if $(FILTER),-k '$(FILTER)')

.PHONY: test-python test-python-third-party
test-python: $(SHARED_LIBRARY) $(PYTHON_FIXTURES) $(PYTHON_FILES)
	$(call run_python_tests,python,test_*.py)

ifeq ($(SANITIZE)$(PLATFORM),glibc)
  suites: test-python
  third-party-suite: test-python-third-party
endif
