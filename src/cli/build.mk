# The dlgraft command. A cross build has it only where the target's libraries are installed.
BUILD_PACKAGES += $(if $(CROSS),,libcli11-dev libfmt-dev nlohmann-json3-dev libelf-dev libffi-dev libcapstone-dev)

COMMAND := $(OUT)/bin/dlgraft
# Each holds a header-only library, which a change to its neighbours should not have to wait for.
LONE_SOURCES += $(addprefix src/cli/,parse.cpp json.cpp output.cpp)
# What `check` needs uses none of COMMAND_LIBRARIES, so tests can link it on any architecture.
CHECK_SOURCES := $(filter-out %/elf_file.cpp %/symbol_listing.cpp,$(wildcard src/inspect/*.cpp))
CHECK_OBJECTS := $(call units_of,$(CHECK_SOURCES),check)
COMMAND_OBJECTS := $(CHECK_OBJECTS) \
  $(call joint_units_of,$(filter-out src/cli/probe/% $(CHECK_SOURCES),$(call sources_in,src/cli src/inspect)),command/unit)
COMMAND_LIBRARIES := elf ffi capstone
is_installed = $(findstring /,$(shell $(CXX) $(TARGET_FLAGS) -print-file-name=lib$(1).so))
ABSENT_COMMAND_LIBRARIES := $(if $(CROSS),$(foreach name,$(COMMAND_LIBRARIES),$(if $(call is_installed,$(name)),,$(name))))

# The command spends its time in the library, so optimising it further would take longer than it could save.
COMMAND_FLAGS := -Og
$(COMMAND_OBJECTS): EXTRA_FLAGS += $(COMMAND_FLAGS)

# The library is linked in, so the command runs from any folder. So is the C++ runtime: a namespace shares the
# libstdc++ and libm of its host, and `dlgraft load` would then have nothing of theirs to map.
$(COMMAND): $(COMMAND_OBJECTS) $(STATIC_LIBRARY)
	$(call step,LINK) $(LINK_CXX) -static-libstdc++ -Wl,--as-needed,--gc-sections,--exclude-libs,ALL $^ \
	  $(COMMAND_LIBRARIES:%=-l%) -o $@

ifeq ($(strip $(ABSENT_COMMAND_LIBRARIES)),)
  COMMAND_FILES += $(COMMAND)
  INSTALLED_COMMAND += bin/dlgraft
endif

$(call objects_of,src/cli/explain/page_files.S): $(wildcard src/cli/explain/page/*)

# The command writes its own manual page and completion script, which takes a machine that can run it.
MANUAL_PAGE := share/man/man1/dlgraft.1
BASH_COMPLETION := share/bash-completion/completions/dlgraft
$(OUT)/$(MANUAL_PAGE): $(COMMAND)
	$(call step,WRITE) $< --man-page > $@
$(OUT)/$(BASH_COMPLETION): $(COMMAND)
	$(call step,WRITE) $< --bash-completion > $@

ifeq ($(CROSS),)
  COMMAND_FILES += $(OUT)/$(MANUAL_PAGE) $(OUT)/$(BASH_COMPLETION)
  INSTALLED_COMMAND += $(MANUAL_PAGE) $(BASH_COMPLETION)
endif

# The program that `dlgraft bench` starts for each measurement. Like most hosts it links libstdc++ and libm. It has no
# run path, which every search would have to try: its caller preloads libdlgraft.so instead.
PROBE := $(OUT)/libexec/dlgraft-probe
$(PROBE): $(call units_of,$(call sources_in,src/cli/probe)) $(SHARED_LIBRARY)
	$(call step,LINK) $(LINK_CXX) $(filter %.o,$^) -L$(OUT)/lib -Wl,-z,now,--no-as-needed -ldlgraft -lm -o $@

COMMAND_FILES += $(PROBE)
INSTALLED_COMMAND += libexec/dlgraft-probe
