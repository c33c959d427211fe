# ELF test libraries and host programs, built from source for the architecture under test.
#   $(eval $(call elf_library,FILE,SOURCES,COMPILER FLAGS,LINKER FLAGS,NEEDS))        has a soname; seeks NEEDS beside it
#   $(eval $(call bare_elf_library,FILE,SOURCES,COMPILER FLAGS,LINKER FLAGS,NEEDS))   no soname and no run path
#   $(eval $(call elf_program,FILE,SOURCES,COMPILER FLAGS,LINKER FLAGS,NEEDS))        no dlgraft
#   $(eval $(call shared_host,FILE,SOURCES,COMPILER FLAGS,LINKER FLAGS,NEEDS))        links libdlgraft.so
#   $(eval $(call archive_host,FILE,SOURCES,COMPILER FLAGS,LINKER FLAGS,NEEDS))       links libdlgraft.a
#   $(eval $(call elf_object,FILE,SOURCES,COMPILER FLAGS,COMPILER))                   not linked; FILE.a is an archive
#
# FILE and NEEDS are below $(FIXTURES), and SOURCES (.c, .cpp, .S, and a version script .map) below fixtures/.
# Among the LINKER FLAGS, a word that starts with -- goes to the linker as it is, @ORIGIN stands for $ORIGIN, and
# -fuse-ld= takes bfd, gold, lld or mold. $(call fixtures_in,FOLDER...) lists what has been declared below them.
FIXTURES := $(OUT)/fixtures
ELF_FIXTURES :=
fixtures_in = $(filter $(1:%=$(FIXTURES)/%/%),$(ELF_FIXTURES))

FIXTURE_FLAGS += -O1 -g -fPIC -D_GNU_SOURCE -Wall -Wextra $(if $(WERROR),-Werror) -Iinclude -Ifixtures -MMD -MP
$(BUILD)/lint/fixtures/%.ok: TIDY_FLAGS += -D_GNU_SOURCE -Ifixtures

# A cross compiler finds lld and mold only in a folder that it is told of.
LINKERS := $(OUT)/linkers
$(LINKERS)/ld.%:
	@mkdir -p $(@D); ln -sf "$$(command -v ld.$*)" $@
foreign_linker = $(patsubst -fuse-ld=%,$(LINKERS)/ld.%,$(filter -fuse-ld=lld -fuse-ld=mold,$(1)))

# No sanitizer instruments a fixture, so a build that borrows tests copies the fixtures' objects too, and only links.
FIXTURE_OBJECTS :=
ifneq ($(BORROWED_TESTS),)
$(OUT)/obj/elf/%.o: $(PLAIN_OUT)/obj/elf/%.o
	@mkdir -p $(@D); cp $< $@
$(OUT)/obj/dll/%.obj: $(PLAIN_OUT)/obj/dll/%.obj
	@mkdir -p $(@D); cp $< $@
endif

fixture_objects = $(patsubst %,$(OUT)/obj/elf/$(1)/%.o,$(filter-out %.map,$(2)))
# GCC builds the libraries whichever compiler builds dlgraft, as some need its TLS dialects and unique symbols.
fixture_cc ?= $(if $(and $(IS_CLANG),$(filter -shared,$(1))),$(CROSS)gcc,$(CC) $(TARGET_FLAGS))
fixture_cxx ?= $(if $(and $(IS_CLANG),$(filter -shared,$(1))),$(CROSS)g++,$(CXX) $(TARGET_FLAGS))
fixture_driver = $(call fixture_$(if $(filter %.cpp,$(1)),cxx,cc),$(2))
fixture_linker ?= $(fixture_driver)
fixture_link_flags = $(subst @ORIGIN,'$$ORIGIN',$(patsubst --%,-Wl$(comma)--%,$(1)))
# $(1) as a run path for the fixture $(2): the way up to $(OUT), then down.
space := $(subst ,, )
run_path_to = --rpath=@ORIGIN/$(subst $(space),,$(patsubst %,../,$(subst /, ,$(2))))$(1)

# $(1) to $(5) as above, $(6) the form of dlgraft that it links.
define elf_fixture
ELF_FIXTURES += $(FIXTURES)/$(1)
FIXTURE_OBJECTS += $(call fixture_objects,$(1),$(2))
ifeq ($(BORROWED_TESTS),)
$(OUT)/obj/elf/$(1)/%.o: fixtures/% $(FLAGS_FILE) | $(FIXTURE_TOOLCHAIN)
	$$(call step,CC) $$(call fixture_driver,$$<,$(filter -shared,$(4))) $$(if $$(filter %.cpp,$$<),-std=c++20) \
	  $(FIXTURE_FLAGS) $(3) -c $$< -o $$@
endif
$(FIXTURES)/$(1): $(call fixture_objects,$(1),$(2)) $(addprefix fixtures/,$(filter %.map,$(2))) \
  $(addprefix $(FIXTURES)/,$(5)) $(filter %.a,$(6)) | $(6) $(call foreign_linker,$(4))
	$$(call step,LINK) $(call fixture_linker,$(2),$(4)) -B$(LINKERS) $$(filter %.o %.a,$$^) -Wl,--no-as-needed \
	  $(foreach need,$(5),-L$(FIXTURES)/$(dir $(need)) -Wl,-rpath-link,$(FIXTURES)/$(dir $(need)) -l:$(notdir $(need))) \
	  $(patsubst %,-Wl$(comma)--version-script=fixtures/%,$(filter %.map,$(2))) $$(call fixture_link_flags,$(4)) -o $$@
$(patsubst %,$(BUILD)/lint/fixtures/%.ok,$(2)): FIXTURE_MACROS = $(filter -D% -I% -std=% -fexceptions -fopenmp,$(3))
endef
$(BUILD)/lint/fixtures/%.ok: TIDY_FLAGS += $(FIXTURE_MACROS)

beside = $(if $(1),--rpath=@ORIGIN)
bare_elf_library = $(call elf_fixture,$(1),$(2),$(3),-shared $(4),$(5))
elf_library = $(call bare_elf_library,$(1),$(2),$(3),--soname=$(notdir $(1)) $(call beside,$(5)) $(4),$(5))
elf_program = $(call elf_fixture,$(1),$(2),$(3),$$(SANITIZE_FLAGS) $(call beside,$(5)) $(4),$(5),$(6))
shared_host = $(call elf_program,$(1),$(2),$(3),-L$(OUT)/lib -ldlgraft $(call run_path_to,lib,$(1)) $(4),$(5),$(SHARED_LIBRARY))
archive_host = $(call elf_program,$(1),$(2),$(3),$(4) -lstdc++,$(5),$(STATIC_LIBRARY))

# Without a COMPILER it is the one for libraries.
define elf_object
ELF_FIXTURES += $(FIXTURES)/$(1)
FIXTURE_OBJECTS += $(call fixture_objects,$(1),$(2))
ifeq ($(BORROWED_TESTS),)
$(OUT)/obj/elf/$(1)/%.o: fixtures/% $(FLAGS_FILE) | $(FIXTURE_TOOLCHAIN)
	$$(call step,CC) $(or $(4),$$(call fixture_driver,$$<,-shared)) $$(if $$(filter %.cpp,$$<),-std=c++20) \
	  $(FIXTURE_FLAGS) $(3) -c $$< -o $$@
endif
$(FIXTURES)/$(1): $(call fixture_objects,$(1),$(2))
	$(if $(filter %.a,$(1)),$$(call step,AR) rm -f $$@; $(AR) qcsD $$@ $$^,$$(call step,COPY) cp $$< $$@)
$(patsubst %,$(BUILD)/lint/fixtures/%.ok,$(2)): FIXTURE_MACROS = $(filter -D%,$(3))
endef

# An installed prefix, for hosts that are linked as a user would link them.
STAGE := $(abspath $(OUT)/stage)
STAGED := $(OUT)/stage/lib/pkgconfig/dlgraft-static.pc
staged = $$(PKG_CONFIG_PATH=$(STAGE)/lib/pkgconfig pkg-config $(1))
$(STAGED): $(LIBRARY_FILES) $(EXPORT_GENERATOR) $(wildcard include/dlgraft/* src/build/*.in) | $(FIXTURE_TOOLCHAIN)
	$(call step,STAGE) $(MAKE) install-lib PREFIX=$(STAGE) DESTDIR= >/dev/null

OLD_GLIBC_VERSIONS_x86_64 := -DOLDEST_GLIBC='"GLIBC_2.2.5"' -DFINITE_MATH_GLIBC='"GLIBC_2.15"'
OLD_GLIBC_VERSIONS_aarch64 := -DOLDEST_GLIBC='"GLIBC_2.17"' -DFINITE_MATH_GLIBC='"GLIBC_2.17"'
