ifeq ($(CROSS),)
  $(eval $(call library_suite,adapter,$(DLLS)/python_kinds.dll))
endif
