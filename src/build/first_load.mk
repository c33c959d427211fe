# Most of a small library's first load goes to faulting dlgraft itself in. Linux maps a file 64K at a time, so the
# functions that such a load runs are gathered in two such blocks, and the data that it reads and writes in few pages.
# first_load.order is the profile that names those functions. A stale one costs speed alone.
FIRST_LOAD_ORDER := src/build/first_load.order
FIRST_LOAD_OBJECTS := $(filter-out %/dll_search.o %/lookalikes.o %/foreign_files.o %/folder.o %/record.o, \
  $(call objects_of,$(wildcard $(addsuffix /*.cpp,src/base src/elf src/link src/runtime src/loader src/loader/elf \
  src/loader/prepared arch arch/$(ARCH)) $(patsubst %,src/os/%.cpp,error file memory page_copier process thread) \
  src/api/loading.cpp src/api/options.cpp $(addprefix arch/$(ARCH)/native/,cpu.cpp load_address.cpp entry.S))))
SMALL_CODE_FLAGS := --param=max-inline-insns-single=16 --param=max-inline-insns-auto=6 -falign-functions=1 -falign-jumps=1
$(FIRST_LOAD_OBJECTS): EXTRA_FLAGS += -ffunction-sections -fdata-sections
# Code that runs once is paid for by its size.
INNER_LOOP_OBJECTS := $(call objects_of,src/elf/symbols src/link/relocate src/link/scope src/runtime/address_map \
  src/runtime/image_list src/runtime/tls src/loader/elf/binder src/loader/elf/elf_library src/api/loading src/loader/prepared/replay)
$(filter-out $(INNER_LOOP_OBJECTS),$(FIRST_LOAD_OBJECTS)): EXTRA_FLAGS += $(if $(IS_CLANG),,$(SMALL_CODE_FLAGS))

first_load = $(foreach file,$(FIRST_LOAD_OBJECTS:$(OUT)%=*%),$(file)($(1)))
mark = HIDDEN(dlgraft_first_$(1) = .);
FIRST_LOAD_END := *(.text.startup .text.startup.*) $(call mark,load_end)
FIRST_LOAD_SCRIPT := $(OUT)/obj/first_load.ld
$(FIRST_LOAD_SCRIPT): src/build/first_load.mk $(FIRST_LOAD_ORDER)
	$(call step,WRITE) printf 'SECTIONS { %s } INSERT %s;\n' \
	  '.rodata.first : { $(call mark,constants_start) $(call first_load,.rodata .rodata.*) $(call mark,constants_end) }' 'AFTER .rela.dyn' \
	  ".text.first : { $(call mark,load_start) *crtbeginS.o(.text) $$(sed 's/^END_OF_SMALL_LOAD$$/$(FIRST_LOAD_END)/; t; s/.*/*(.text.&)/' $(FIRST_LOAD_ORDER) | tr '\n' ' ') }" 'BEFORE .text' \
	  '.data.first : { QUAD(0) $(call first_load,.data .data.rel.local* .data._Z* .bss .bss.*) }' 'AFTER .data' > $@
# Only GNU ld reads the script in this way.
FIRST_LOAD_LINK_FLAGS := -Wl,-z,max-page-size=65536 \
  $(if $(filter-out -fuse-ld=bfd,$(filter -fuse-ld=%,$(LDFLAGS) $(CXX))),,-Wl,-T,$(FIRST_LOAD_SCRIPT))

.PHONY: first-load-order
first-load-order: ## Profile a first load again, after a change to the load path (needs valgrind)
	echo END_OF_SMALL_LOAD > $(FIRST_LOAD_ORDER) # valgrind names no function outside .text
	$(MAKE) $(PARALLEL) $(OUT)/libexec/dlgraft-probe
	sh src/build/profile-first-load.sh $(abspath $(OUT)) > $(FIRST_LOAD_ORDER)
