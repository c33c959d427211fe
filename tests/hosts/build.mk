# Loads from memory, namespaces, import policies, plugin folders, the C++ layer, and static hosts.
HOSTS_SUITE_FILES := $(call fixtures_in,hosts run/tls) $(DLLS)/plugin.dll
ifeq ($(SANITIZE),)
  HOSTS_SUITE_FILES += $(INSTALLED_HOSTS) $(CXX_HOSTS) $(if $(CROSS),$(OUT)/debian/fetched)
endif
$(eval $(call library_suite,hosts,$(HOSTS_SUITE_FILES),-Xlinker --export-dynamic-symbol=host_note))
