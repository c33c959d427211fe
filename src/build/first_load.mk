# Most of a small library's first load goes to faulting dlgraft itself in. So the code and data that such a load touches
# are kept small, and put next to pages that the system loader has touched already.
FIRST_LOAD_SOURCES := src/base/text.cpp src/os/{error,file,memory,process,thread}.cpp src/elf/*.cpp \
  src/link/{identify,ld_cache,relocate,scope,search,source,system_libraries,problems}.cpp \
  src/runtime/{address_map,host_memory,image_list,static_tls,thunks,tls,unwinder_hook}.cpp \
  src/loader/*.cpp src/loader/elf/*.cpp src/loader/prepared/{format,image_file,key,plan,replay}.cpp \
  src/api/{loading,options}.cpp arch/architecture.cpp arch/$(ARCH)/{architecture,native/cpu,native/load_address}.cpp
FIRST_LOAD_OBJECTS := $(call objects_of,$(wildcard $(shell bash -c 'echo $(FIRST_LOAD_SOURCES)')))
INNER_LOOP_OBJECTS := $(call objects_of,src/elf/symbols src/link/relocate src/link/scope src/runtime/address_map \
  src/runtime/image_list src/runtime/tls src/runtime/unwinder_hook src/loader/elf/binder src/loader/elf/elf_library \
  src/loader/elf/takeovers src/loader/prepared/replay src/loader/prepared/format src/api/loading)
FIRST_LOAD_SUPPORT := *crtbeginS.o $(addprefix *libstdc++.a:,string-inst.o new_op.o del_op*.o guard.o tree.o)

$(FIRST_LOAD_OBJECTS): EXTRA_FLAGS += -ffunction-sections -fdata-sections
ifneq ($(filter -O2,$(CXXFLAGS)),)
  $(filter-out $(INNER_LOOP_OBJECTS),$(FIRST_LOAD_OBJECTS)): EXTRA_FLAGS += -Os
endif

first_load = $(foreach file,$(FIRST_LOAD_SUPPORT) $(FIRST_LOAD_OBJECTS:$(OUT)%=*%),$(file)($(1)))
FIRST_LOAD_SCRIPT := $(OUT)/obj/first_load.ld
$(FIRST_LOAD_SCRIPT): src/build/first_load.mk $(FIRST_LOAD_OBJECTS)
	$(call step,WRITE) printf 'SECTIONS { %s } INSERT %s;\n' \
	  '.rodata.first : { $(call first_load,.rodata .rodata.*) }' 'AFTER .rela.dyn' \
	  '.text.first : { $(call first_load,.text .text._Z* .text.dlgraft_*) }' 'AFTER .init' \
	  '.data.first : { QUAD(0) $(call first_load,.data .data.rel.local* .data._Z* .bss .bss.*) }' 'AFTER .data' > $@
# Only GNU ld reads the script in this way.
FIRST_LOAD_LINK_FLAGS := $(if $(filter-out -fuse-ld=bfd,$(filter -fuse-ld=%,$(LDFLAGS) $(CXX))),,-Wl,-T,$(FIRST_LOAD_SCRIPT))
