# Unity builds. Much of a compiler's time goes to parsing headers and instantiating their templates, so C++ sources are
# compiled together, as units: generated files that include them.
#   $(call units_of,SOURCES,NAME)          the objects for SOURCES. A folder's units are called NAME-1, NAME-2 and so on,
#                                          so two different choices from one folder need two names
#   $(call joint_units_of,SOURCES,PATH)    the same, for units PATH-1, PATH-2 and so on that span folders. A third
#                                          argument stands for UNIT_SIZE
# File-local names must differ across a namespace, and each source must still include what it uses.

# UNITY= compiles each source alone.
UNITY ?= yes
# The most sources in a unit, which bounds the time that a change to one of them costs.
UNIT_SIZE := 20
# Sources, or % patterns, that are always compiled alone. Add to it above the units_of that would take them.
LONE_SOURCES :=

UNITS := $(OUT)/units
units_of = $(call objects_of,$(call unite,$(1),$(or $(2),unit),$(UNIT_SIZE)))
joint_units_of = $(call objects_of,$(call split_sources,$(call unitable,$(1)),$(2),$(or $(3),$(UNIT_SIZE)),x) \
  $(filter-out $(call unitable,$(1)),$(1)))

# $(1) sources, $(2) name, $(3) size. Gives the sources that stay alone, and the units as paths below $(UNITS).
unite = $(foreach folder,$(sort $(dir $(call unitable,$(1)))), \
  $(call split_sources,$(call directly_in,$(folder),$(call unitable,$(1))),$(folder)$(2),$(3),x)) \
  $(filter-out $(call unitable,$(1)),$(1))
unitable = $(if $(UNITY),$(filter-out $(LONE_SOURCES),$(filter %.cpp,$(1))))
directly_in = $(sort $(filter $(addprefix $(1),$(notdir $(2))),$(2)))
# $(1) sources, $(2) folder and name, $(3) size, $(4) a word for each unit so far.
split_sources = $(if $(1),$(call unit,$(2)-$(words $(4)).cpp,$(wordlist 1,$(3),$(1))) \
  $(call split_sources,$(filter-out $(wordlist 1,$(3),$(1)),$(1)),$(2),$(3),$(4) x))
# $(1) the unit, $(2) its sources. A single source needs no unit.
unit = $(if $(word 2,$(2)),$(eval $(call unit_rule,$(1),$(2)))$(1),$(2))

hash := \#
unit_line = $(hash)include "$(1)" // NOLINT(bugprone-suspicious-include)
# A unit is written again only when its list has changed.
define unit_rule
ifneq ($(SOURCES_OF_$(1)),$(2))
SOURCES_OF_$(1) := $(2)
$(UNITS)/$(1): $(if $(call same_words,$(2),$(filter %.cpp,$(subst ",,$(file <$(UNITS)/$(1))))),,always)
	@mkdir -p $$(@D); printf '$$(call unit_line,%s)\n' $(2) > $$@
endif
endef
same_words = $(if $(filter-out $(1),$(2))$(filter-out $(2),$(1)),,yes)

# GCC takes an included source for a header, where a class should not hold a type of an unnamed namespace.
UNIT_FLAGS := $(if $(IS_CLANG),,-Wno-subobject-linkage)
$(OUT)/obj/%.o: $(UNITS)/%.cpp $(FLAGS_FILE)
	$(call step,CXX) $(COMPILE_CXX) $(UNIT_FLAGS) -c $< -o $@
