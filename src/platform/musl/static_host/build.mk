# The program and its plugins share one unwinder. The program's C compiler may have none that runs on musl, so it is
# installed too.
STATIC_HOST_FILES += lib/libdlgraft-unwind.a
$(OUT)/lib/libdlgraft-unwind.a: $(RUNTIME)/found
	$(call step,COPY) $(OBJCOPY) --strip-debug $(RUNTIME)/unwinder.a $@

STATIC_HOST_ARCHIVES := dlgraft-unwind
COMPILERS_ARCHIVES := c gcc
# dl_iterate_phdr draws the export table in, unless libc.a comes first, as with rustc. zig takes no flag for that.
AFTER_LIBC := 'EXTERN ( dlgraft_static_exports )'
