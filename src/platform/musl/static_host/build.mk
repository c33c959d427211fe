# The program and its plugins share one unwinder. Where that is LLVM's, the program's C compiler may have none that runs
# on musl, so it is installed too.
ifneq ($(HAS_LLVM_UNWINDER),)
  STATIC_HOST_FILES += lib/libdlgraft-unwind.a
$(OUT)/lib/libdlgraft-unwind.a: $(RUNTIME)/found
	$(call step,COPY) $(OBJCOPY) --strip-debug $(RUNTIME)/unwinder.a $@
endif

STATIC_HOST_ARCHIVES := $(if $(HAS_LLVM_UNWINDER),dlgraft-unwind)
COMPILERS_ARCHIVES := c $(if $(HAS_LLVM_UNWINDER),,gcc_eh) gcc
