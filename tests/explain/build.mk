TEST_PACKAGES += binutils chromium llvm zlib1g-dev libsqlite3-dev
$(eval $(call native_suite,explain,$(COMMAND) $(EXPLAINED_FILES)))

.PHONY: docs-relocation
docs-relocation: $(COMMAND) $(EXPLAINED_PLUGINS) ## Bring the output in docs/relocation.md up to date
	@python3 tests/explain/transcripts.py $(COMMAND) $(EXPLAINED) docs/relocation.md --update
