# The bridge: the table for every host, and the functions for this one.
BRIDGE_CROSSINGS := newer_glibc $(filter-out $(PLATFORM)_on_%,glibc_on_musl musl_on_glibc)
BRIDGE_SOURCES := $(call sources_of_folders,$(foreach each,$(BRIDGE_CROSSINGS),src/bridge/$(each) src/bridge/$(each)/$(ARCH)))
BRIDGE_INPUTS := $(wildcard src/bridge/*.py src/bridge/*.txt src/bridge/*/*.cpp src/bridge/*/*.h)
MAKE_BRIDGE_TABLE := python3 src/bridge/make_table.py --cc '$(CXX) $(TARGET_FLAGS)'

# Most changes to a function leave the table as it is.
BRIDGE_TABLE := $(UNITS)/bridge/table.cpp
$(BRIDGE_TABLE): $(BRIDGE_TABLE).made ;
$(BRIDGE_TABLE).made: $(BRIDGE_INPUTS) $(FLAGS_FILE)
	$(call step,WRITE) $(MAKE_BRIDGE_TABLE) --native $(BRIDGE_CROSSINGS) > $@ && { cmp -s $@ $(BRIDGE_TABLE) || cp $@ $(BRIDGE_TABLE); }
# The same as text, for the generator of export tables and for tests.
BRIDGE_ROWS := $(OUT)/obj/bridge.tsv
$(BRIDGE_ROWS): $(BRIDGE_TABLE)
	$(call step,WRITE) $(MAKE_BRIDGE_TABLE) > $@

BRIDGE_OBJECTS := $(call joint_units_of,$(BRIDGE_SOURCES),bridge/unit,64) $(OUT)/obj/bridge/table.o
# A compiler must not turn one function of the C library into another, or take their errno for granted.
$(BRIDGE_OBJECTS): EXTRA_FLAGS += -fno-builtin -U_FORTIFY_SOURCE -Wno-deprecated-declarations

$(foreach folder,$(wildcard src/bridge/*/x86_64 src/bridge/*/aarch64), \
  $(eval $(BUILD)/lint/$(folder)/%.ok: TIDY_FLAGS += --target=$(notdir $(folder))-linux-gnu))
