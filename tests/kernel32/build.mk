$(eval $(call library_suite,kernel32,$(KERNEL32_DLLS) $(DLLS)/kernel32_host.dll $(RUN_DLL)))
