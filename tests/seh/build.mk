$(eval $(call library_suite,seh,$(RUN_DLL) $(SEH_DLLS)))
