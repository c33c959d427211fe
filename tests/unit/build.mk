$(eval $(call unit_suite,unit))
