DEMO_PACKAGES := zlib1g libsqlite3-0 libz-mingw-w64

.PHONY: demo
demo: ## Install what is missing, build, then load a library and a DLL, explain a relocation and time a load
	@$(if $(CROSS),$(error The demo runs on this machine: leave ARCH out))
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(DEMO_PACKAGES)
	@$(MAKE) $(PARALLEL) all
	@sh docs/demo/demo.sh $(OUT)/bin $(ARCH)
