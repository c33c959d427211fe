TEST_PACKAGES += libz-mingw-w64 libgcrypt-mingw-w64-dev
ifneq ($(HAS_MINGW),)
  $(eval $(call library_suite,mingw,$(MINGW_PE_FIXTURES)))
endif
