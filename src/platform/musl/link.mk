# How the library is linked for musl. Every form has a hidden C++ runtime and unwinder of its own, so that a host needs
# only a C compiler, and may have another runtime. zig's driver cannot link in this way, so GNU ld is run directly.
RUNTIME := $(OUT)/runtime
$(RUNTIME)/found: src/platform/musl/find-runtime.sh $(FLAGS_FILE)
	$(call step,FIND) sh $< $(RUNTIME) $(CXX) $(TARGET_FLAGS) \
	  && $(OBJCOPY) --redefine-sym dl_iterate_phdr=dlgraft_unwinder_iterate_phdr $(RUNTIME)/unwinder.a $(RUNTIME)/own-unwinder.a \
	  && $(OBJCOPY) --wildcard --keep-global-symbol='__*' $(RUNTIME)/builtins.a && touch $@

OWN_UNWINDER := $(call own_unwinder,iterate_phdr)
$(OWN_UNWINDER): EXTRA_FLAGS += $(LIBRARY_FLAGS) $(if $(HAS_LLVM_UNWINDER),-DDLGRAFT_LLVM_UNWINDER)
# inflate only computes, so the system's archive serves whichever C library it was built for.
ZLIB_ARCHIVE ?= $(wildcard $(filter /%,$(shell $(CROSS)gcc -print-file-name=libz.a 2>/dev/null)))
LINKED_ZLIB := $(if $(ZLIB_ARCHIVE),$(call objects_of,src/api/linked_zlib/zlib))
$(LINKED_ZLIB): EXTRA_FLAGS += $(LIBRARY_FLAGS)
OWN_RUNTIME_INPUTS := $(SHARED_ONLY_OBJECTS) $(OWN_UNWINDER) $(LINKED_ZLIB) $(LARGE_TLS_RESERVE) $(RUNTIME)/found
LINK_WITH_OWN_RUNTIME = $(LD) -z noexecstack $(UNWINDER_WRAPPED:%=--wrap=%) $(if $(filter -g%,$(CXXFLAGS)),,--strip-debug) \
  $(filter %.o,$^) --start-group $(RUNTIME)/cxx*.a $(RUNTIME)/own-unwinder.a $(ZLIB_ARCHIVE) --end-group

$(OUT)/lib/$(SONAME): $(FIRST_LOAD_SCRIPT) $(LIBRARY_OBJECTS) $(OWN_RUNTIME_INPUTS) src/api/exports.map
	$(call step,LINK) $(LINK_WITH_OWN_RUNTIME) -L$(RUNTIME) -lc $(RUNTIME)/builtins.a -shared -soname $(SONAME) \
	  --version-script src/api/exports.map -T $(FIRST_LOAD_SCRIPT) --eh-frame-hdr --gc-sections --hash-style=gnu \
	  -Bsymbolic-functions -z now -z relro -z defs -z max-page-size=65536 -o $@ && $(SHOW_JIT_SYMBOLS) $@

# One member. Groups are dissolved, or the program's copy of an inline function would take the place of a local one.
$(STATIC_LIBRARY): $(LIBRARY_OBJECTS) src/platform/musl/code_marks.ld
$(ELF_ONLY_LIBRARY): $(LINKER_OBJECTS) $(LOADER_OBJECTS) $(NO_PE_OBJECTS)
$(STATIC_LIBRARY) $(ELF_ONLY_LIBRARY): $(OUT)/lib/lib%.a: $(OWN_RUNTIME_INPUTS) src/platform/musl/one_eh_frame.ld
	$(call step,AR) $(LINK_WITH_OWN_RUNTIME) -r --force-group-allocation $(addprefix -T ,$(filter %.ld,$^)) \
	  -o $(OUT)/obj/$*.o \
	  && $(OBJCOPY) --wildcard --keep-global-symbol='dlgraft_*' --keep-global-symbol='__jit_debug_*' \
	  --remove-section=.llvm_addrsig $(OUT)/obj/$*.o \
	  && rm -f $@ && $(AR) rcs $@ $(OUT)/obj/$*.o
