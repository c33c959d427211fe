# Much of a small library's first load goes to faulting dlgraft itself in. Linux maps a file 64K at a time, so the
# functions that such a load runs are gathered in two such blocks, and the data that it reads and writes in few pages.
# first_load.order is the profile that names those functions. A stale one costs speed alone.
FIRST_LOAD_ORDER ?= src/build/first_load.order
FIRST_LOAD_SOURCES := $(filter-out %/archive.cpp %/files.cpp %/zlib.cpp %/support_library.cpp %/lookalikes.cpp %/foreign_files.cpp \
  %/cxx_abi.cpp %/link/listing.cpp %/stack_left.cpp %/elf_link.cpp \
  %/contents.cpp %/folder.cpp %/record.cpp %/thunk_blocks.cpp %/load_objects.cpp $(OBJECT_LINK_SOURCES), \
  $(call library_sources,src/base src/elf src/link src/runtime src/loader src/loader/elf src/loader/dl src/loader/prepared \
  $(PLATFORM_FOLDERS) arch arch/$(ARCH)) \
  $(wildcard $(patsubst %,src/os/%.cpp,arena error file memory page_copier process recursive_mutex thread) src/api/loading.cpp \
  src/api/options.cpp $(addprefix arch/$(ARCH)/native/,cpu.cpp load_address.cpp entry.S)))
INNER_LOOP_SOURCES := $(addsuffix .cpp,src/elf/symbols src/link/binder src/link/relocate src/link/scope src/runtime/address_map \
  src/runtime/image_list src/runtime/tls src/loader/elf/binder src/loader/elf/elf_library src/api/loading src/loader/prepared/replay)

# The objects of those among the sources $(1) that a first load runs, in the part $(2). Each kind has flags, and so
# units, of its own.
run_once_objects = $(call joint_units_of,$(filter-out $(INNER_LOOP_SOURCES),$(filter $(FIRST_LOAD_SOURCES),$(1))),$(2)/run-once)
first_load_objects = $(call run_once_objects,$(1),$(2)) \
  $(call joint_units_of,$(filter $(INNER_LOOP_SOURCES),$(1)),$(2)/inner-loop)
in_both_parts = $(call $(1),$(call library_sources,$(LINKER_FOLDERS)),linker) \
  $(call $(1),$(call library_sources,$(LOADER_FOLDERS)),loader)
FIRST_LOAD_OBJECTS := $(call in_both_parts,first_load_objects)
RUN_ONCE_OBJECTS := $(call in_both_parts,run_once_objects)
$(FIRST_LOAD_OBJECTS): EXTRA_FLAGS += -fdata-sections
# Code that runs once is paid for by its size.
LITTLE_INLINING := $(if $(IS_CLANG),,--param=max-inline-insns-single=16 --param=max-inline-insns-auto=6)
SMALL_CODE_FLAGS := $(LITTLE_INLINING) $(if $(IS_CLANG),$(CLANG_SMALL_CODE),-fno-ipa-sra -falign-functions=1 -falign-jumps=1 -falign-loops=1)
$(RUN_ONCE_OBJECTS): EXTRA_FLAGS += $(SMALL_CODE_FLAGS)

# The arena's data is mostly its first chunk, which must stay out of the file.
first_load = $(foreach file,$(filter-out %/arena.o,$(FIRST_LOAD_OBJECTS:$(OUT)%=*%)),$(file)($(1)))
# The link takes these from whichever object comes first.
INLINE_CONSTANTS := *(.rodata._ZN7dlgraft2os* .rodata._ZN7dlgraft3elf* .rodata.dlgraft_tls_reserve_size)
of_preload = */preload/*.o($(1)) */own_unwinder/*.o($(1))
mark = HIDDEN(dlgraft_first_$(1) = .);
MARK_ORDER := s/^END_OF_SMALL_LOAD$$/$(call mark,load_end) *(.text.startup .text.startup.*)/; \
  s/^START_OF_PREPARED_LOAD$$/$(call mark,replay_start)/; s/^END_OF_PREPARED_LOAD$$/$(call mark,replay_end)/
FIRST_LOAD_SCRIPT := $(OUT)/obj/first_load.ld
$(FIRST_LOAD_SCRIPT): src/build/first_load.mk $(FIRST_LOAD_ORDER)
	$(call step,WRITE) printf 'SECTIONS { %s } INSERT %s;\n' \
	  '.rodata.first : { $(call mark,constants_start) $(call first_load,.rodata .rodata.*) $(INLINE_CONSTANTS) $(call of_preload,.rodata .rodata.*) $(call mark,constants_end) }' 'AFTER .rela.dyn' \
	  ".text.first : { $(call mark,load_start) *crtbeginS.o(.text) $$(sed '$(MARK_ORDER); t; s/.*/*(.text.&)/' $(FIRST_LOAD_ORDER) | tr '\n' ' ') }" 'BEFORE .text' \
	  '.data.first : { QUAD(0) $(call first_load,.data .data.rel.local* .data._Z* .bss .bss.*) $(call of_preload,.bss .bss.*) }' 'AFTER .data' > $@
# Only GNU ld reads the script in this way.
FIRST_LOAD_LINK_FLAGS := $(if $(filter-out -fuse-ld=bfd,$(filter -fuse-ld=%,$(LDFLAGS) $(CXX))),,-Wl,-T,$(FIRST_LOAD_SCRIPT))
BLOCK_ALIGNMENT := -Wl,-z,max-page-size=65536

.PHONY: first-load-order
first-load-order: ## Profile a first load again, after a change to the load path (needs valgrind)
	@sed -i '/_OF_.*_LOAD$$/!d' $(FIRST_LOAD_ORDER) # valgrind names no function outside .text
	$(MAKE) $(PARALLEL) first-load-profile-of-$(PLATFORM)
