TEST_PACKAGES += binutils bsdutils golang-go groff-base jq libz-mingw-w64 rustc
COMMAND_STATIC_HOSTS := $(if $(SANITIZE),,$(addprefix $(FIXTURES)/,installed/static installed/static_pie \
  installed/not_static static_check/no_table))
$(eval $(call native_suite,command,$(COMMAND_FILES) $(COMMAND_FIXTURES) $(COMMAND_STATIC_HOSTS) \
  $(COMMAND_LANGUAGE_FILES) $(ARCHIVE_FIXTURES) $(MUSL_FILES) $(VENDOR_FIXTURES)))
