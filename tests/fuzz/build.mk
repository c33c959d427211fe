# libFuzzer targets, under ASan and UBSan. They share one program, in which only the code that reads untrusted bytes is
# instrumented; the rest is the library as it ships.
FUZZ_PACKAGES := clang libclang-rt-dev
FUZZ_TARGETS ?= elf pe load explain unwind ld_cache prepared
FUZZ_SECONDS ?= 600
FUZZ_RUNS ?= 2000

FUZZ := $(OUT)/fuzz
FUZZ_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZED_SOURCES := $(wildcard src/elf/*.cpp src/pe/*.cpp arch/*/windows_unwind.cpp tests/fuzz/*.cpp) \
  $(addprefix src/link/,detached_image.cpp identify.cpp ld_cache.cpp relocate.cpp scope.cpp source.cpp) \
  $(addprefix src/loader/,prepared/format.cpp elf/mapping.cpp pe/mapped_image.cpp pe/page_plan.cpp) \
  $(addprefix src/loader/,elf/elf_library.cpp elf/linker.cpp pe/binder.cpp) \
  $(addprefix src/inspect/,explain/elf.cpp explain/dll.cpp explain/disassembly.cpp)
FUZZED_OBJECTS := $(FUZZED_SOURCES:%.cpp=$(FUZZ)/obj/%.o)
UNFUZZED_OBJECTS := $(LARGE_TLS_RESERVE) $(filter-out $(call objects_of,$(FUZZED_SOURCES)),\
  $(LIBRARY_OBJECTS) $(call objects_of,$(call sources_in,src/inspect)))

$(FUZZ)/obj/%.o: %.cpp
	$(call step,CXX) clang++ -std=c++20 $(ARCH_FLAGS) $(INCLUDES) -O1 -gline-tables-only -fPIC -MMD -MP $(FUZZ_FLAGS) \
	  -fsanitize=fuzzer-no-link -c $< -o $@

$(FUZZ)/fuzzer: $(FUZZED_OBJECTS) $(UNFUZZED_OBJECTS)
	$(call step,LINK) clang++ $(FUZZ_FLAGS) -fsanitize=fuzzer -Wl,--wrap=open $^ $(COMMAND_LIBRARIES:%=-l%) -o $@

FUZZ_SEEDS := $(filter %.so %.dll,$(FAULT_FIXTURES)) \
  $(addprefix $(DLLS)/,delayed.dll seh_structured.dll seh_every_instruction.dll)
$(FUZZ)/seeds/made: tests/fuzz/seed.sh $(FUZZ_SEEDS) | $(FUZZ)/fuzzer
	$(call step,SEED) sh $< $(@D) $(FIXTURES)/faults $(filter %.so %.dll,$^) && touch $@

.PHONY: fuzz fuzz-short fuzz-deps
fuzz-deps:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(FUZZ_PACKAGES)

fuzz: fuzz-deps ## Run each of FUZZ_TARGETS for FUZZ_SECONDS, and keep what it learns
	@$(MAKE) $(PARALLEL) $(FUZZ)/fuzzer $(FUZZ)/seeds/made
	@sh tests/fuzz/run.sh $(FUZZ) $(FUZZ)/corpus '$(FUZZ_TARGETS)' -max_total_time=$(FUZZ_SECONDS)

fuzz-short: fuzz-deps ## Run each of FUZZ_TARGETS on FUZZ_RUNS inputs, from a fixed seed
	@$(MAKE) $(PARALLEL) $(FUZZ)/fuzzer $(FUZZ)/seeds/made
	@rm -rf $(FUZZ)/short
	@sh tests/fuzz/run.sh $(FUZZ) $(FUZZ)/short '$(FUZZ_TARGETS)' -runs=$(FUZZ_RUNS) -seed=1
