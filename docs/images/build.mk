.PHONY: docs-images
docs-images: $(COMMAND) $(EXPLAINED_PLUGINS) ## Redraw the picture of `dlgraft explain --html`
	@$(INSTALL_PACKAGES) chromium pngquant fonts-dejavu-core
	cd $(EXPLAINED) && $(abspath $(COMMAND)) explain x86_64/plugin.so aarch64/plugin.so --html page.html
	sh tests/explain/chromium.sh --hide-scrollbars --window-size=1280,1516 --screenshot=$(EXPLAINED)/page.png \
	  file://$(abspath $(EXPLAINED))/page.html 2>$(EXPLAINED)/chromium.log
	pngquant --force --strip --nofs --output docs/images/explain.png 64 $(EXPLAINED)/page.png
