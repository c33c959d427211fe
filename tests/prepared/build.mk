TEST_PACKAGES += mount
$(eval $(call library_suite,prepared,$(call fixtures_in,prepared) $(PE_FIXTURES)))
