# The dlgraft command. A cross build has it only where the target's libraries are installed.
BUILD_PACKAGES += $(if $(CROSS),,libcli11-dev libfmt-dev nlohmann-json3-dev libelf-dev libffi-dev libcapstone-dev)

COMMAND := $(OUT)/bin/dlgraft
COMMAND_OBJECTS := $(call objects_of,$(call sources_in,src/cli src/inspect))
COMMAND_LIBRARIES := elf ffi capstone
is_installed = $(findstring /,$(shell $(CXX) $(TARGET_FLAGS) -print-file-name=lib$(1).so))
ABSENT_COMMAND_LIBRARIES := $(if $(CROSS),$(foreach name,$(COMMAND_LIBRARIES),$(if $(call is_installed,$(name)),,$(name))))

# Optimising these would take far longer than it could ever save.
$(call objects_of,src/cli/parse.cpp): EXTRA_FLAGS += -O0

# The library is linked in, so the command runs from any folder. So is the C++ runtime: a namespace shares the
# libstdc++ and libm of its host, and `dlgraft load` would then have nothing of theirs to map.
$(COMMAND): $(COMMAND_OBJECTS) $(if $(wildcard src/api/*.cpp),$(STATIC_LIBRARY),$(filter-out %/entry.o,$(LIBRARY_OBJECTS)))
	$(call step,LINK) $(LINK_CXX) -static-libstdc++ -Wl,--as-needed,--gc-sections,--exclude-libs,ALL $^ \
	  $(COMMAND_LIBRARIES:%=-l%) -o $@

ifeq ($(strip $(ABSENT_COMMAND_LIBRARIES)),)
  COMMAND_FILES += $(COMMAND)
  INSTALLED_COMMAND += bin/dlgraft
endif

$(call objects_of,src/cli/explain/page_files.S): $(wildcard src/cli/explain/page/*)
