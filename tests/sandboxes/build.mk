# Hosts under a seccomp filter, hardened, in an empty root and under gdb, none of which an emulator passes on.
TEST_PACKAGES += gdb
SANDBOXES_SUITE_FILES := $(call fixtures_in,hosts confined) $(DLLS)/plugin.dll $(DLLS)/opener.dll \
  $(FIXTURES)/installed/static $(FIXTURES)/installed/static_pie $(SELF_CONTAINED_HOST) \
  $(call fixtures_in,hardened hardened_natively) $(FIXTURES)/hardened_natively/static_host $(HARDENED_DLLS) \
  $(DLLS)/seh_msvc_exceptions.dll $(COMMAND_FILES)
# A sanitizer's runtime makes system calls of its own.
ifeq ($(SANITIZE),)
  $(eval $(call native_suite,sandboxes,$(SANDBOXES_SUITE_FILES)))
endif
