# What an emulator can show of a hardened aarch64 process. tests/sandboxes has the real thing, on this machine's CPU.
ifeq ($(ARCH)$(SANITIZE),aarch64)
  $(eval $(call library_suite,hardened_aarch64,$(call fixtures_in,hardened elf/branch_protection) $(DLLS)/plugin.dll))
endif
