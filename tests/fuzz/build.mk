# libFuzzer targets, under ASan and UBSan. They share one program, in which the code that reads untrusted bytes is
# instrumented; the rest, chiefly the Windows runtime, is the library as it ships.
FUZZ_PACKAGES := clang libclang-rt-dev
FUZZ_TARGETS ?= elf pe load objects caching large explain unwind ld_cache zip prepared
FUZZ_SECONDS ?= 600
FUZZ_RUNS ?= 1000

# The short run is over before the optimiser would have paid for itself, so it has a build of its own.
FUZZ_IS_LONG := $(filter fuzz fuzz-ready fuzz-seeds,$(MAKECMDGOALS))
FUZZ := $(OUT)/fuzz$(if $(FUZZ_IS_LONG),,-short)
FUZZ_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZED_SOURCES := $(call sources_in,$(addprefix src/,base elf pe zip link objects loader/elf loader/pe loader/prepared inspect)) \
  $(wildcard arch/*.cpp arch/*/*.cpp src/win32/arch/*/*.cpp src/loader/*.cpp src/cli/explain/*.cpp) \
  src/bridge/bridge.cpp src/cli/json.cpp src/api/listing.cpp src/win32/static_tls.cpp src/os/arena_on_heap.cpp \
  $(addprefix src/runtime/,address_map.cpp image_list.cpp static_tls.cpp tls.cpp)
FUZZED_OBJECTS := $(patsubst $(OUT)/%,$(FUZZ)/%, \
  $(call units_of,$(filter %.cpp,$(FUZZED_SOURCES)) $(wildcard tests/fuzz/*_targets.cpp) tests/faults/verdicts.cpp,fuzzed))
# The library's own units hold instrumented sources too, so the rest is compiled again.
UNFUZZED_REST := $(call joint_units_of,$(filter-out $(FUZZED_SOURCES) $(ARENA_SOURCE), \
  $(call library_sources,$(LINKER_FOLDERS) $(LOADER_FOLDERS) $(PE_LOADER_FOLDERS))),unfuzzed/unit)
$(filter-out $(LIBRARY_OBJECTS),$(UNFUZZED_REST)): EXTRA_FLAGS += $(LIBRARY_FLAGS)
UNFUZZED_OBJECTS := $(LARGE_TLS_RESERVE) $(UNFUZZED_REST) $(BRIDGE_OBJECTS) \
  $(filter-out $(call objects_of,$(FUZZED_SOURCES)),$(WIN32_OBJECTS)) \
  $(call objects_of,tests/fuzz/main src/cli/output src/cli/explain/page_files) \
  $(call units_of,src/cli/command.cpp src/cli/report_file.cpp,unfuzzed)
$(call objects_of,tests/fuzz/main): EXTRA_FLAGS += -O2

# ASan knows no bounds within a mapped image, so libstdc++ checks each index into a view.
COMPILE_FUZZED = clang++ -std=c++20 $(ARCH_FLAGS) $(INCLUDES) -Itests -gline-tables-only -MMD -MP $(FUZZ_FLAGS) \
  $(if $(FUZZ_IS_LONG),-O1,-O0) -fsanitize=fuzzer-no-link -D_GLIBCXX_ASSERTIONS
$(FUZZ)/standard_headers.pch: src/build/precompiled.mk
	$(call step,CXX) printf '#include <%s>\n' $(STANDARD_HEADERS) functional variant \
	  > $(@:.pch=.h) && $(COMPILE_FUZZED) -fpch-instantiate-templates -x c++-header $(@:.pch=.h) -o $@
$(FUZZ)/obj/%.o: %.cpp $(FUZZ)/standard_headers.pch
	$(call step,CXX) $(COMPILE_FUZZED) -include-pch $(FUZZ)/standard_headers.pch -c $< -o $@
$(FUZZ)/obj/%.o: $(UNITS)/%.cpp $(FUZZ)/standard_headers.pch
	$(call step,CXX) $(COMPILE_FUZZED) -include-pch $(FUZZ)/standard_headers.pch -c $< -o $@

# At a fixed address, since a kernel that randomises widely may put the program where ASan wants its heap.
$(FUZZ)/fuzzer: $(FUZZED_OBJECTS) $(UNFUZZED_OBJECTS)
	$(call step,LINK) clang++ $(FUZZ_FLAGS) -fsanitize=fuzzer -no-pie $^ \
	  -Wl,--wrap=open,--wrap=fsync,--wrap=nanosleep $(COMMAND_LIBRARIES:%=-l%) -o $@

FUZZ_SEH_DLLS := $(addprefix fixtures/windows/,seh_structured.dll seh_every_instruction.dll)
FUZZ_OTHER_ARCH := $(filter-out $(ARCH),x86_64 aarch64)
FUZZ_FOREIGN_SEEDS := $(FUZZ_SEH_DLLS:%=$(BUILD)/$(FUZZ_OTHER_ARCH)/%)
FUZZ_LARGE := $(FIXTURES)/fuzz/liblarge.so
FUZZ_SEEDS := $(addprefix $(FIXTURES)/,faults/libbase.so faults/libplugin.so faults/libtrapping.so \
  elf/tls_models/libdescriptor.so \
  elf/link_options/libtiny_pages.so elf/text_relocations/libtext.so elf/symbol_versions/release2/libprovider.so) \
  $(addprefix $(DLLS)/,faults_plugin.dll basic.dll forwarder.dll delayed.dll) $(FUZZ_SEH_DLLS:%=$(OUT)/%) \
  $(call for_both,libmixer.so liblegacy.so plugin.so guarded.so mixer.dll plugin.dll relay.dll relayed.dll) \
  $(filter %/whole_tls.a %/whole_tls_pie.a,$(ELF_FIXTURES)) $(OBJECTS)/counter.o $(OBJECTS)/two_variables.o $(OBJECTS)/helpers.o \
  $(foreach cpu,$(OBJECT_CPUS),$(patsubst %,$(FIXTURES)/objects/$(cpu)/gcc_pie_O2/%.a,c cxx))

.PHONY: fuzz fuzz-short fuzz-short-run fuzz-deps fuzz-ready fuzz-seeds fuzz-foreign-seeds
fuzz-foreign-seeds:
	@$(MAKE) -s ARCH=$(FUZZ_OTHER_ARCH) $(FUZZ_FOREIGN_SEEDS)

fuzz-seeds: $(FUZZ)/fuzzer $(FUZZ_LARGE) $(FUZZ_SEEDS) fuzz-foreign-seeds
	@sh tests/fuzz/seed.sh $(FUZZ) $(ARCH) $(FUZZ_LARGE) $(FUZZ_SEEDS) $(FUZZ_FOREIGN_SEEDS)

fuzz-deps:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(FUZZ_PACKAGES)

fuzz-ready: fuzz-deps
	@$(MAKE) $(PARALLEL) fuzz-seeds

fuzz: fuzz-ready ## Run each of FUZZ_TARGETS for FUZZ_SECONDS, and keep what it learns
	@sh tests/fuzz/run.sh $(FUZZ) corpus '$(FUZZ_TARGETS)' -max_total_time=$(FUZZ_SECONDS) -timeout=60

fuzz-short: fuzz-deps ## Run each of FUZZ_TARGETS on FUZZ_RUNS inputs, the same ones each time
	@$(MAKE) $(PARALLEL) fuzz-short-run

# LeakSanitizer still checks at the exit. libFuzzer's own search for leaks would run some inputs twice.
# A hang meets a limit on processor time, which a busy machine does not use up.
# Weighing the corpus (-entropic) would double the time, and these inputs do not come from it.
fuzz-short-run: fuzz-seeds
	@rm -rf $(FUZZ)/short
	@ulimit -t $$((60 + $(FUZZ_RUNS) / 5)); \
	  DLGRAFT_FUZZ_FIXED=1 sh tests/fuzz/run.sh $(FUZZ) short '$(FUZZ_TARGETS)' -runs=$(FUZZ_RUNS) \
	  -seed=1 -reload=0 -detect_leaks=0 -timeout=0 -entropic=0 -print_funcs=0
