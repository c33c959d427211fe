$(eval $(call library_suite,pe,$(PE_FIXTURES) $(RUN_DLL)))
