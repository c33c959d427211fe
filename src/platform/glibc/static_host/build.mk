# What a -static or -static-pie program links besides libdlgraft.a.
STATIC_HOST_OBJECTS := $(call units_of,$(call sources_in,src/platform/glibc/static_host))
$(STATIC_HOST_OBJECTS): EXTRA_FLAGS += $(LIBRARY_FLAGS) $(LIGHT_FLAGS)

EXPORT_GENERATOR := $(OUT)/libexec/dlgraft-static-exports
$(EXPORT_GENERATOR): src/platform/glibc/static_host/generate_exports.py
	$(call step,COPY) install -m 755 $< $@

EXPORT_TABLES := $(OUT)/obj/static_exports
$(EXPORT_TABLES)/default.c: TABLE_FLAGS := --weak
$(EXPORT_TABLES)/name_service.c: TABLE_FLAGS := --name-service
$(EXPORT_TABLES)/default.c $(EXPORT_TABLES)/name_service.c: $(EXPORT_GENERATOR) $(FLAGS_FILE)
	$(call step,WRITE) python3 $< --cc '$(CC) $(TARGET_FLAGS)' $(TABLE_FLAGS) -o $@
$(EXPORT_TABLES)/%.o: $(EXPORT_TABLES)/%.c
	$(call step,CC) $(CC) $(TARGET_FLAGS) $(ARCH_FLAGS) $(WARNINGS) $(CFLAGS) -g0 -fno-lto -fPIE -c $< -o $@

# Each table is a member of its own, so that it is left out of a program that brings one.
STATIC_HOST_FILES := lib/libdlgraft-static.a lib/libdlgraft-static-nss.a
$(OUT)/lib/libdlgraft-static.a: $(STATIC_HOST_OBJECTS) $(EXPORT_TABLES)/default.o
$(OUT)/lib/libdlgraft-static-nss.a: $(EXPORT_TABLES)/name_service.o
$(STATIC_HOST_FILES:%=$(OUT)/%):
	$(call step,AR) rm -f $@ && $(AR) rcs $@ $^

# What the packages name is a linker script, as glibc's libm.a is, so that no build tool can part or reorder the
# archives. With -static the linker takes the .a, and the compiler adds the C library last, after any allocator of the
# program's. rustc ends its own libraries with -Bdynamic and adds nothing later, so it takes the .so, which has that too.
STATIC_HOST_SCRIPTS := $(foreach name,dlgraft dlgraft-elf,lib/lib$(name)-static-host.a lib/lib$(name)-static-host.so)
write_group = $(call step,WRITE) echo 'GROUP ( $(patsubst %,"lib%.a",dlgraft-static $* stdc++ resolv m $(1)) )' > $@
$(OUT)/lib/lib%-static-host.a: src/platform/glibc/static_host/build.mk
	$(call write_group)
$(OUT)/lib/lib%-static-host.so: src/platform/glibc/static_host/build.mk
	$(call write_group,c gcc_eh gcc)

LIBRARY_FILES += $(addprefix $(OUT)/,$(STATIC_HOST_FILES) $(STATIC_HOST_SCRIPTS))
INSTALLED_LIBRARY += $(STATIC_HOST_FILES) $(STATIC_HOST_SCRIPTS) libexec/dlgraft-static-exports \
  lib/pkgconfig/dlgraft-static.pc lib/pkgconfig/dlgraft-static-nss.pc lib/pkgconfig/dlgraft-elf-static.pc
