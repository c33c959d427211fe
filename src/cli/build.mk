# The dlgraft command. A cross build has it only where the target's libraries are installed.
BUILD_PACKAGES += $(if $(CROSS),,libcli11-dev libfmt-dev nlohmann-json3-dev libelf-dev libffi-dev libcapstone-dev \
  libiberty-dev libminizip-dev zlib1g-dev)

COMMAND := $(OUT)/bin/dlgraft
# Each holds a header-only library, which a change to its neighbours should not have to wait for.
LONE_SOURCES += $(addprefix src/cli/,parse.cpp json.cpp output.cpp)
# libiberty's headers define macros and declare functions that must not reach other sources.
LONE_SOURCES += src/cli/demangle.cpp
# What `check` needs uses none of COMMAND_LIBRARIES, so tests can link it on any architecture.
CHECK_SOURCES := $(filter-out %/elf_file.cpp %/symbol_listing.cpp,$(wildcard src/inspect/*.cpp))
CHECK_OBJECTS := $(call units_of,$(CHECK_SOURCES),check)
# `load` and `call` also go into the libraries that carry them out inside a host, each with what both need.
LOAD_SOURCES := src/cli/load.cpp
CALL_SOURCES := src/cli/call.cpp src/cli/values.cpp
LOADING_SOURCES := $(patsubst %,src/cli/%.cpp,command demangle execute json loading options output)
LOAD_OBJECTS := $(call objects_of,$(LOAD_SOURCES))
CALL_OBJECTS := $(call joint_units_of,$(CALL_SOURCES),command/call)
LOADING_OBJECTS := $(call joint_units_of,$(LOADING_SOURCES),command/loading)
HOSTABLE_OBJECTS := $(LOAD_OBJECTS) $(CALL_OBJECTS) $(LOADING_OBJECTS)
COMMAND_OBJECTS := $(CHECK_OBJECTS) $(call joint_units_of,$(filter-out src/cli/probe/% src/cli/hosted/% $(CHECK_SOURCES) \
  $(LOAD_SOURCES) $(CALL_SOURCES) $(LOADING_SOURCES),$(call sources_in,src/cli src/inspect)),command/unit)
COMMAND_LIBRARIES := elf ffi capstone minizip z iberty
# libiberty is only ever an archive.
library_file = lib$(1).$(if $(filter iberty,$(1)),a,so)
is_installed = $(findstring /,$(shell $(CXX) $(TARGET_FLAGS) -print-file-name=$(call library_file,$(1))))
ABSENT_COMMAND_LIBRARIES := $(if $(CROSS),$(foreach name,$(COMMAND_LIBRARIES),$(if $(call is_installed,$(name)),,$(name))))

# The command spends its time in the library, so optimising it further would take longer than it could save.
COMMAND_FLAGS := -Og
$(COMMAND_OBJECTS) $(HOSTABLE_OBJECTS): EXTRA_FLAGS += $(COMMAND_FLAGS)

# The library is linked in, so the command runs from any folder. So is the C++ runtime: a namespace shares the
# libstdc++ and libm of its host, and `dlgraft load` would then have nothing of theirs to map.
$(COMMAND): $(COMMAND_OBJECTS) $(HOSTABLE_OBJECTS) $(STATIC_LIBRARY)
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
PROBE_OBJECTS := $(call units_of,$(filter-out %/main.cpp,$(call sources_in,src/cli/probe)))
$(PROBE): $(call objects_of,src/cli/probe/main) $(PROBE_OBJECTS) $(SHARED_LIBRARY)
	$(call step,LINK) $(LINK_CXX) $(filter %.o,$^) -L$(OUT)/lib -Wl,-z,now,--no-as-needed -ldlgraft -lm -o $@

COMMAND_FILES += $(PROBE)
INSTALLED_COMMAND += libexec/dlgraft-probe

# The libraries that the command preloads into a host, one for each job, so that a host gains nothing that the job does
# not need, such as libffi. Their names start with libdlgraft, which keeps them out of the key of a prepared image.
hosted_library = $(1:%=lib/dlgraft/libdlgraft-%.so)
hosted_object = $(call objects_of,$(1:%=src/cli/hosted/%))
LONE_SOURCES += src/cli/hosted/%
HOSTED_JOBS := probe report $(if $(strip $(ABSENT_COMMAND_LIBRARIES)),,load call)
HOSTED_OBJECTS := $(HOSTABLE_OBJECTS) $(PROBE_OBJECTS) $(call hosted_object,start $(HOSTED_JOBS))
$(HOSTED_OBJECTS): EXTRA_FLAGS += -fPIC -fvisibility=hidden
# These go into hosts that have no C++ runtime, and bring none.
$(PROBE_OBJECTS) $(call hosted_object,start probe report): EXTRA_FLAGS += -fno-exceptions
$(HOSTED_OBJECTS): src/cli/build.mk
LINK_HOSTED = $(call step,LINK) $(LINK_CXX) -shared -Wl,-soname,$(@F),--as-needed,-z,now $(filter %.o,$^)

# The constructor in start.o must be a library's last.
HOSTED_LOADER := $(FIRST_LOAD_SCRIPT) src/api/exports.map $(LIBRARY_OBJECTS) $(SHARED_ONLY_OBJECTS) $(LARGE_TLS_RESERVE) \
  $(OWN_UNWINDER) $(LOADING_OBJECTS) $(call hosted_object,start)
# A prepared image holds for one set of host libraries, and `prepare --host` adds no libgcc_s to them.
# They take the Rust demangler from libiberty's archive, and the version script hides it from the host.
LINK_HOSTED_LOADER = $(LINK_HOSTED) -liberty $(SHARED_LINK_FLAGS) $(OWN_UNWINDER_LINK_FLAGS) -Wl,--version-script,src/api/exports.map
$(OUT)/$(call hosted_library,load): $(call hosted_object,load) $(LOAD_OBJECTS) $(HOSTED_LOADER)
	$(LINK_HOSTED_LOADER) -o $@ && $(SHOW_JIT_SYMBOLS) $@
$(OUT)/$(call hosted_library,call): $(call hosted_object,call) $(CALL_OBJECTS) $(HOSTED_LOADER)
	$(LINK_HOSTED_LOADER) -lffi -o $@ && $(SHOW_JIT_SYMBOLS) $@
$(OUT)/$(call hosted_library,probe): $(call hosted_object,probe) $(PROBE_OBJECTS) $(call hosted_object,start) \
  $(SHARED_LIBRARY)
	$(LINK_HOSTED) -L$(OUT)/lib -ldlgraft -o $@
$(OUT)/$(call hosted_library,report): $(call hosted_object,report)
	$(LINK_HOSTED) -o $@

COMMAND_FILES += $(addprefix $(OUT)/,$(call hosted_library,$(HOSTED_JOBS)))
INSTALLED_COMMAND += $(call hosted_library,$(HOSTED_JOBS))
