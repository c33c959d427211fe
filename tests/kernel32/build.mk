# A cross compiler's C library comes without iconv modules.
ICONV_MODULES := $(if $(CROSS),$(OUT)/debian-libc/fetched)
$(OUT)/debian-libc/fetched: tests/glibc/fetch-packages.sh
	$(call step,FETCH) sh $< $(if $(filter aarch64,$(ARCH)),arm64,amd64) $(@D) libc6 && touch $@

$(eval $(call library_suite,kernel32,$(KERNEL32_DLLS) $(DLLS)/kernel32_host.dll $(RUN_DLL) $(ICONV_MODULES)))
