# Libraries inside ZIP files, as real tools write those, and the libraries that a host provides.
TEST_PACKAGES += zip unzip libarchive-tools p7zip-full,7zip
ARCHIVES_SUITE_FILES := $(ARCHIVE_FIXTURES) $(if $(CROSS),$(OUT)/debian/fetched)
$(eval $(call library_suite,archives,$(ARCHIVES_SUITE_FILES),-Xlinker --export-dynamic-symbol='counter_*'))
