$(eval $(call library_suite,seh,$(RUN_DLL) $(SEH_DLLS)))

# For tests/third_party/duckdb_test.cpp: a large DLL of MSVC's C++, with its runtime linked in.
DUCKDB_PACKAGE := @duckdb/node-bindings-win32-x64@1.5.5-r.5
DUCKDB_SHA256 := 2b7468a4ad844429e6af2fde0b5f91893e8130a5686a88f11442ab547c7ede46
DUCKDB_DLL := $(BUILD)/third-party/duckdb/duckdb.dll
THIRD_PARTY_PACKAGES += $(if $(shell command -v npm),,npm)
THIRD_PARTY_FILES += $(DUCKDB_DLL)

$(DUCKDB_DLL):
	$(call step,FETCH) cd $(@D) && archive=$$(npm pack --silent --ignore-scripts $(DUCKDB_PACKAGE)) \
	  && tar -xzmf "$$archive" --strip-components=1 package/duckdb.dll && rm "$$archive" \
	  && echo '$(DUCKDB_SHA256)  duckdb.dll' | sha256sum --check --quiet
