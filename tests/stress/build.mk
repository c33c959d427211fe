# Everything at once, from a seed. qemu's own locks do not survive the forks.
$(OUT)/obj/tests/stress/%.o: EXTRA_FLAGS += $(if $(SANITIZE),-DDLGRAFT_SANITIZED)
$(eval $(call native_suite,stress,$(FAULT_FIXTURES) $(call fixtures_in,elf/link_options elf/tls_models elf/plain_dlfcn elf/unloading),-rdynamic))
