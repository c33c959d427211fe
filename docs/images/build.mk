.PHONY: docs-images
docs-images: $(COMMAND) $(EXPLAINED_PLUGINS) ## Redraw the picture of `dlgraft explain --html`
	@$(INSTALL_PACKAGES) chromium pngquant fonts-dejavu-core
	cd $(EXPLAINED) && $(abspath $(COMMAND)) explain x86_64/scale.o aarch64/scale.o --html page.html \
	  --need libmixer.so --search x86_64 --search aarch64
	sh tests/explain/chromium.sh --hide-scrollbars --window-size=1280,1420 --screenshot=$(EXPLAINED)/page.png \
	  file://$(abspath $(EXPLAINED))/page.html 2>$(EXPLAINED)/chromium.log
	pngquant --force --strip --nofs --output docs/images/explain.png 64 $(EXPLAINED)/page.png
