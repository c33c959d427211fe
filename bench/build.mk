# make bench. Its program is Google Benchmark; FILTER picks benchmarks by a regular expression. Their names
# start with system/, folder/, first_load/, mesa/, generated/, archive/, program/, throw/, tls/, lookup/,
# ten_thousand_plugins and namespaces/.
BENCH_PACKAGES += libbenchmark-dev python3-numpy zlib1g libsqlite3-0 libssl3 libxml2 libpython3.11 libcurl4 libllvm14 \
  libclang-cpp14 libosmesa6 gstreamer1.0-plugins-base zlib1g-dev libsqlite3-dev libssl-dev lld
BENCH := $(OUT)/bench/dlgraft-benchmarks
BENCH_FILES := $(OUT)/bench/files
BENCH_OBJECTS := $(call units_of,$(wildcard bench/elf/*.cpp))

# It measures libdlgraft.so, and links beside it only what the command's measuring code needs.
$(BENCH): $(BENCH_OBJECTS) \
  $(call objects_of,src/cli/bench/measure src/cli/bench/prober src/cli/os/programs src/cli/output) \
  $(LINKER_OBJECTS) $(SMALL_TLS_RESERVE) $(SHARED_LIBRARY)
	$(call step,LINK) $(LINK_CXX) $(filter %.o,$^) -Wl,--gc-sections $(LINK_DLGRAFT) -lbenchmark -lfmt -o $@

TLS_DIALECTS := $(if $(filter x86_64,$(ARCH)),gnu gnu2,trad desc)
BENCH_PLUGINS := $(addprefix $(BENCH_FILES)/,plugin.so throw.so tls_call.so tls_descriptor.so)
BUILD_BENCH_PLUGIN = $(call step,LINK) $(1) -O2 -fPIC -shared $(WARNINGS) $< -o $@
$(BENCH_FILES)/plugin.so: bench/elf/plugins/plugin.c
	$(call BUILD_BENCH_PLUGIN,$(CC))
$(BENCH_FILES)/throw.so: bench/elf/plugins/throw.cpp
	$(call BUILD_BENCH_PLUGIN,$(CXX))
$(BENCH_FILES)/tls_call.so: bench/elf/plugins/tls.c
	$(call BUILD_BENCH_PLUGIN,gcc -mtls-dialect=$(word 1,$(TLS_DIALECTS)))
$(BENCH_FILES)/tls_descriptor.so: bench/elf/plugins/tls.c
	$(call BUILD_BENCH_PLUGIN,gcc -mtls-dialect=$(word 2,$(TLS_DIALECTS)))

$(BENCH_FILES)/generated/done: bench/elf/generate.py
	$(call step,WRITE) python3 $< $(CC) $(@D) && touch $@

.PHONY: bench bench-elf bench-programs bench-build chart

bench: ## Time dlgraft beside glibc and musl, and DLL loads beside Wine
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(BENCH_PACKAGES)
	@$(MAKE) $(PARALLEL) bench-programs
	@$(MAKE) bench-elf
	@$(if $(FILTER),,$(if $(filter x86_64,$(ARCH)),$(MAKE) bench-pe && $(MAKE) bench-musl))

# For CI, which times nothing.
bench-build: $(BENCH) $(BENCH_PLUGINS)

bench-programs: $(BENCH) $(BENCH_PLUGINS) $(BENCH_FILES)/generated/done $(COMMAND_FILES)

# Writing a build back to disk would disturb the times.
bench-elf: bench-programs
	@sync
	@$(BENCH) $(abspath $(OUT)) $(SWEEP_FOLDER) $(if $(FILTER),--benchmark_filter='$(FILTER)') \
	  --benchmark_out=$(abspath $(OUT))/bench/results.json

chart: ## Redraw the chart of docs/performance.md from the last `make bench`
	python3 bench/elf/chart.py $(OUT)/bench/results.json docs/images/speed.svg
