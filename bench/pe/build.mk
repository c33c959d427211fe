PE_BENCH := $(OUT)/bench/pe-first-load

$(PE_BENCH): $(OUT)/obj/bench/pe/first_load.o $(SHARED_LIBRARY)
	$(call step,LINK) $(LINK_C) $< $(LINK_DLGRAFT) -o $@

$(PE_BENCH).exe: bench/pe/first_load.c
	$(call step,CC) $(MINGW_CC) -O2 -s $< -o $@

.PHONY: bench-pe pe-timings

bench-pe: ## Time first loads of DLLs, plain and prepared, beside LoadLibraryA inside Wine (x86-64)
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(WINE_PACKAGES)
	@$(MAKE) $(PARALLEL) pe-timings

pe-timings: $(PE_BENCH) $(PE_BENCH).exe $(WINE_READY) $(if $(shell command -v micromamba),$(MSVC_DLLS_FETCHED)) \
  $(if $(shell command -v npm),$(DUCKDB_DLL))
	@$(WINE_ENVIRONMENT) python3 bench/pe/compare.py $(PE_BENCH) $(MSVC_DLLS) $(DUCKDB_DLL)
