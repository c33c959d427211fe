PE_BENCH := $(OUT)/bench/pe-first-load

$(PE_BENCH): $(OUT)/obj/bench/pe/first_load.o $(SHARED_LIBRARY)
	$(call step,LINK) $(LINK_C) $< $(LINK_DLGRAFT) -o $@

$(PE_BENCH).exe: bench/pe/first_load.c
	$(call step,CC) $(MINGW_CC) -O2 -s -Iinclude $< -o $@

WINDOWS_ARCHIVE := $(BUILD)/$(ARCH)-windows/lib/libdlgraft.a
$(WINDOWS_ARCHIVE): always
	@$(MAKE) PLATFORM=windows $@
$(PE_BENCH)-dlgraft.exe: bench/pe/first_load.c $(WINDOWS_ARCHIVE)
	$(call step,CC) $(MINGW_CC) -O2 -s -static -Iinclude -DTHROUGH_DLGRAFT $^ -lstdc++ -o $@

.PHONY: bench-pe pe-timings

bench-pe: ## Time first loads of DLLs, in Linux and Windows hosts, beside LoadLibraryA inside Wine (x86-64)
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(WINE_PACKAGES)
	@$(MAKE) $(PARALLEL) pe-timings

pe-timings: $(PE_BENCH) $(PE_BENCH).exe $(PE_BENCH)-dlgraft.exe $(WINE_READY) \
  $(if $(shell command -v micromamba),$(MSVC_DLLS_FETCHED)) \
  $(if $(shell command -v npm),$(DUCKDB_DLL))
	@$(START_WINE) python3 bench/pe/compare.py $(PE_BENCH) $(MSVC_DLLS) $(DUCKDB_DLL)
