TEST_PACKAGES += binutils bsdutils groff-base jq libz-mingw-w64
$(eval $(call native_suite,command,$(COMMAND) $(COMMAND_FIXTURES)))
