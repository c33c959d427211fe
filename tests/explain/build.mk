TEST_PACKAGES += binutils chromium libsqlite3-0 llvm zlib1g
$(eval $(call native_suite,explain,$(COMMAND) $(EXPLAINED_FILES)))

.PHONY: docs-relocation
docs-relocation: $(COMMAND) $(EXPLAINED_PLUGINS) ## Bring the output in docs/relocation.md up to date
	@python3 tests/explain/transcripts.py $(COMMAND) $(EXPLAINED) docs/relocation.md --update
