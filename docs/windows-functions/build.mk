FUNCTION_LISTER := $(OUT)/docs/list-windows-functions
FUNCTION_LIST := $(OUT)/docs/windows-functions.md

$(FUNCTION_LISTER): $(OUT)/obj/docs/windows-functions/generate.o $(STATIC_LIBRARY)
	$(call step,LINK) $(LINK_CXX) $^ -o $@

$(FUNCTION_LIST): $(FUNCTION_LISTER)
	$(call step,GEN) $< > $@

.PHONY: windows-functions test-windows-functions

windows-functions: $(FUNCTION_LIST) ## Write docs/windows-functions.md from the runtime's table
	@cp $< docs/windows-functions.md

test-windows-functions: $(FUNCTION_LIST)
	@diff -u docs/windows-functions.md $< || { echo 'docs/windows-functions.md is stale: run make windows-functions'; exit 1; }

ifeq ($(ARCH)$(CROSS)$(PLATFORM_SUITES),x86_64)
  suites: test-windows-functions
endif
