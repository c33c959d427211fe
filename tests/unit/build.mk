$(eval $(call unit_suite,unit,$(call fixtures_in,elf/canonical_entries elf/link_options elf/symbol_versions)))
