$(eval $(call library_suite,machine,$(MACHINE_DLLS) $(RUN_DLL)))
