# What a -static or -static-pie program links besides libdlgraft.a. The platform's own build.mk adds its part.
STATIC_HOST_FOLDER := src/platform/$(PLATFORM)/static_host
STATIC_HOST_OBJECTS := $(call units_of,$(call sources_in,$(STATIC_HOST_FOLDER)))
$(STATIC_HOST_OBJECTS): EXTRA_FLAGS += $(LIBRARY_FLAGS) $(LIGHT_FLAGS)

# One file, as a Python zipapp.
EXPORT_GENERATOR := $(OUT)/libexec/dlgraft-static-exports
GENERATOR_MODULES := $(OUT)/obj/generator
$(EXPORT_GENERATOR): $(STATIC_HOST_FOLDER)/$(PLATFORM)_exports.py $(wildcard src/platform/static_exports/*.py) $(BRIDGE_ROWS)
	$(call step,PACK) rm -rf $(GENERATOR_MODULES) && mkdir -p $(GENERATOR_MODULES) \
	  && cp $(filter-out $<,$^) $(GENERATOR_MODULES) && cp $< $(GENERATOR_MODULES)/__main__.py \
	  && python3 -m zipapp -p '/usr/bin/env python3' $(GENERATOR_MODULES) -o $@

EXPORT_TABLES := $(OUT)/obj/static_exports
$(EXPORT_TABLES)/default.c: TABLE_FLAGS := --weak
$(EXPORT_TABLES)/name_service.c: TABLE_FLAGS := --name-service
$(EXPORT_TABLES)/default.c $(EXPORT_TABLES)/name_service.c: $(EXPORT_GENERATOR) $(FLAGS_FILE)
	$(call step,WRITE) python3 $< --cc '$(CC) $(TARGET_FLAGS)' $(TABLE_FLAGS) -o $@
$(EXPORT_TABLES)/%.o: $(EXPORT_TABLES)/%.c
	$(call step,CC) $(CC) $(TARGET_FLAGS) $(ARCH_FLAGS) $(WARNINGS) $(CFLAGS) -g0 -fno-lto -fPIE -x c -c $< -o $@

# It sets the members of STATIC_HOST_FILES, and the archives that the scripts below name.
STATIC_HOST_FILES := lib/libdlgraft-static.a
include $(STATIC_HOST_FOLDER)/build.mk

# Each table is a member of its own, so that it is left out of a program that brings one.
$(OUT)/lib/libdlgraft-static.a: $(STATIC_HOST_OBJECTS) $(EXPORT_TABLES)/default.o
$(OUT)/lib/libdlgraft-static.a $(OUT)/lib/libdlgraft-static-nss.a:
	$(call step,AR) rm -f $@ && $(AR) rcs $@ $^

# What the packages name is a linker script, as glibc's libm.a is, so that no build tool can part or reorder the
# archives. With -static the linker takes the .a, and the compiler adds the C library last, after any allocator of the
# program's. rustc ends its own libraries with -Bdynamic and adds nothing later, so it takes the .so, which has that too.
STATIC_HOST_SCRIPTS := $(foreach name,dlgraft dlgraft-elf,lib/lib$(name)-static-host.a lib/lib$(name)-static-host.so)
# gold needs quotes around a plus sign, and zig takes them for a part of the name.
quoted_if_needed = $(foreach name,$(1),$(if $(findstring +,$(name)),"$(name)",$(name)))
write_group = $(call step,WRITE) \
  echo $(2) 'GROUP ( $(call quoted_if_needed,$(patsubst %,lib%.a,dlgraft-static $* $(1))) )' > $@
$(OUT)/lib/lib%-static-host.a: src/platform/build.mk $(STATIC_HOST_FOLDER)/build.mk $(FLAGS_FILE)
	$(call write_group,$(STATIC_HOST_ARCHIVES))
$(OUT)/lib/lib%-static-host.so: src/platform/build.mk $(STATIC_HOST_FOLDER)/build.mk $(FLAGS_FILE)
	$(call write_group,$(STATIC_HOST_ARCHIVES) $(COMPILERS_ARCHIVES),$(AFTER_LIBC))

LIBRARY_FILES += $(addprefix $(OUT)/,$(STATIC_HOST_FILES) $(STATIC_HOST_SCRIPTS))
INSTALLED_LIBRARY += $(STATIC_HOST_FILES) $(STATIC_HOST_SCRIPTS) libexec/dlgraft-static-exports
STATIC_HOST_LIBS = $(STATIC_HOST_FLAGS) -ldlgraft-static-host
ELF_STATIC_HOST_LIBS = $(STATIC_HOST_FLAGS) -ldlgraft-elf-static-host

$(foreach folder,$(wildcard src/platform/*/x86_64 src/platform/*/aarch64), \
  $(eval $(BUILD)/lint/$(folder)/%.ok: TIDY_FLAGS += --target=$(notdir $(folder))-linux-gnu))
