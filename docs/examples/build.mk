# The guide's examples, built as their reader would: against an installed prefix.
# tests/hosts and tests/sandboxes run them.
EXAMPLES := $(OUT)/examples
EXAMPLE_COMPILE_FLAGS := -O1 -Wall -Wextra $(if $(WERROR),-Werror)
EXAMPLE_FLAGS := $(EXAMPLE_COMPILE_FLAGS) -Wl,--fatal-warnings
WITH_DLGRAFT = $(call staged,--cflags --libs dlgraft) -Wl,-rpath,$(STAGE)/lib
GREETERS := $(EXAMPLES)/plugins/libgreeter1.so $(EXAMPLES)/plugins/libgreeter2.so

$(GREETERS): $(EXAMPLES)/plugins/libgreeter%.so: docs/examples/greeter.c docs/examples/greeter.h | $(FIXTURE_TOOLCHAIN)
	$(call step,LINK) $(LINK_C) $(EXAMPLE_FLAGS) -shared -fPIC -DVERSION=$* $< -o $@
$(EXAMPLES)/plugin_host: docs/examples/plugin_host.c $(STAGED) $(GREETERS)
	$(call step,LINK) $(LINK_C) -std=c99 $(EXAMPLE_FLAGS) $< $(WITH_DLGRAFT) -o $@
$(EXAMPLES)/embedded: docs/examples/embedded.c $(STAGED) $(GREETERS)
	$(call step,LINK) $(LINK_C) $(EXAMPLE_FLAGS) -static -DPLUGIN='"$(lastword $(GREETERS))"' $< \
	  $(call staged,--cflags --libs dlgraft-static) -o $@
$(EXAMPLES)/sandboxed: docs/examples/sandboxed.c $(STAGED) $(GREETERS)
	$(call step,LINK) $(LINK_C) $(EXAMPLE_FLAGS) $< $(WITH_DLGRAFT) -lseccomp -o $@
$(EXAMPLES)/hot_reload: docs/examples/hot_reload.cpp $(STAGED) $(GREETERS)
	$(call step,LINK) $(CXX) $(TARGET_FLAGS) -std=c++17 -fno-exceptions -fPIE $(EXAMPLE_COMPILE_FLAGS) $(call staged,--cflags dlgraft) \
	  -c $< -o $@.o && $(LINK_CXX) $(EXAMPLE_FLAGS) $@.o $(WITH_DLGRAFT) -o $@

$(BUILD)/lint/docs/examples/%.ok: TIDY_FLAGS += -DVERSION=2 -DPLUGIN='"plugin"'

ifeq ($(SANITIZE),)
  $(TEST_MACHINES:%=test-hosts-on-%): $(addprefix $(EXAMPLES)/,plugin_host embedded hot_reload)
  test-sandboxes-on-native: $(EXAMPLES)/sandboxed
endif
