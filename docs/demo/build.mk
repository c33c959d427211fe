DEMO_PACKAGES := zlib1g libsqlite3-0 libz-mingw-w64

.PHONY: demo
demo: ## Install what is missing, build, then load a library, a DLL and an object file, link a static host, and more
	@$(if $(CROSS),$(error The demo runs on this machine: leave ARCH out))
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(DEMO_PACKAGES)
	@$(MAKE) $(PARALLEL) all $(STAGED)
	@sh docs/demo/demo.sh $(OUT) $(ARCH)
