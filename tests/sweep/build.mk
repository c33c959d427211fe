# Every library of the system, by both loaders. The program has the TLS reserve of libdlgraft.so, and no libstdc++ or
# libm of its own, so that those are loaded too.
SWEEP := $(OUT)/tests/sweep-one
SWEEP_FOLDER ?= $(if $(CROSS),/usr/$(TRIPLE)/lib,/usr/lib/$(TRIPLE))
SWEEP_EMULATOR = $(EMULATOR_$(firstword $(TEST_MACHINES)))

$(SWEEP): $(call units_of,$(wildcard tests/sweep/*.cpp)) $(LIBRARY_OBJECTS) $(SMALL_TLS_RESERVE)
	$(call step,LINK) $(LINK_CXX) -static-libstdc++ -Wl,--as-needed,--gc-sections,--exclude-libs,ALL $^ -o $@

.PHONY: sweep test-sweep
ifeq ($(PLATFORM),glibc)
sweep: $(SWEEP) ## Load every library of SWEEP_FOLDER with glibc and with dlgraft, and compare; then from a static musl program
	@python3 tests/sweep/sweep.py --emulator '$(SWEEP_EMULATOR)' $(SWEEP) $(SWEEP_FOLDER)
	@if [ -n '$(ZIG)' ] || command -v zig >/dev/null || command -v micromamba >/dev/null; then $(MAKE) $(PARALLEL) sweep PLATFORM=musl; \
	  else echo '== sweep from a static musl program: left out, as it needs zig or micromamba'; fi
else
sweep: $(FIXTURES)/bridge/glibc_host $(FIXTURES)/bridge/static_host
	@python3 -B tests/sweep/bridged.py --emulator '$(SWEEP_EMULATOR)' $^ $(SWEEP_FOLDER)
endif

# The same for a few, as part of the tests.
ifeq ($(SANITIZE)$(PLATFORM_SUITES),)
  suites: test-sweep
endif
test-sweep: $(SWEEP)
	@python3 tests/sweep/sweep.py --emulator '$(SWEEP_EMULATOR)' $(SWEEP) $(SWEEP_FOLDER) \
	  --only 'libstdc++.*' 'libgomp.*' 'libm.*' 'libresolv.*' 'libcurl.*' 'libxml2.*' 'libpython3*' 'libunwind.*'
