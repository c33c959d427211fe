# Each installed file is a target below $(DESTDIR)$(PREFIX), listed in INSTALLED_LIBRARY or INSTALLED_COMMAND.
PREFIX ?= /usr/local
DEST := $(DESTDIR)$(abspath $(PREFIX))

INSTALLED_LIBRARY += $(wildcard include/dlgraft/*) lib/libdlgraft.a lib/libdlgraft-elf.a \
  $(patsubst src/build/%.in,lib/pkgconfig/%,$(wildcard src/build/*.pc.in)) \
  lib/cmake/dlgraft/dlgraft-config.cmake lib/cmake/dlgraft/dlgraft-config-version.cmake

.PHONY: install install-lib uninstall dist always

install: install-lib $(addprefix $(DEST)/,$(INSTALLED_COMMAND)) ## Install the library and the command under PREFIX

install-lib: $(addprefix $(DEST)/,$(INSTALLED_LIBRARY)) ## Install the library alone

uninstall: ## Remove what `make install` put under PREFIX
	rm -f $(addprefix $(DEST)/,$(INSTALLED_LIBRARY) $(INSTALLED_COMMAND))
	@for folder in $(addprefix $(DEST)/,include/dlgraft lib/cmake/dlgraft $(PLATFORM_NAMES:%=lib/dlgraft/%) \
	  lib/dlgraft share/dlgraft); do \
	  [ ! -d $$folder ] || rmdir --ignore-fail-on-non-empty $$folder; done

DIST_NAME := dlgraft-$(VERSION)
DIST_ARCHIVE := $(BUILD)/$(DIST_NAME).tar.gz
# For find: what Python and pip leave in the tree.
SKIP_GENERATED := \( -name __pycache__ -o -name '*.egg-info' -o -path src/python/build \) -prune -o
# An unpacked archive has no repository to ask.
LIST_SOURCES := $(if $(wildcard .git),git ls-files -z,\
  find Makefile README.md .ci .clang-* .eslintrc.json .gitignore arch bench docs fixtures include src tests \
    $(SKIP_GENERATED) -type f -print0)

dist: $(DIST_ARCHIVE) ## Pack the source as build/dlgraft-VERSION.tar.gz
$(DIST_ARCHIVE): always
	$(call step,TAR) $(LIST_SOURCES) > $@.list && LC_ALL=C sort -z $@.list | tar -czf $@ --owner=0 --group=0 \
	  --numeric-owner --transform 's|^|$(DIST_NAME)/|S' --null -T - && rm $@.list

FILL_TEMPLATE = sed -e 's|@PREFIX@|$(abspath $(PREFIX))|g' $(foreach name,VERSION SONAME CXX_RUNTIME_LIBS \
  STATIC_HOST_LIBS ELF_STATIC_HOST_LIBS NAME_SERVICE_LIBS SHARED_LIBRARY_PLACE, \
  -e 's|@$(name)@|$($(name))|g') $< > $@ && chmod 644 $@

$(DEST)/include/%: include/% always
	$(call step,COPY) install -m 644 $< $@
$(DEST)/lib/libdlgraft.so: always
	$(call step,LINK) ln -sf $(SONAME) $@
$(PRELOAD_LINKS:%=$(DEST)/%): always
	$(call step,LINK) ln -sf ../$(@F) $@
$(DEST)/lib/pkgconfig/%: src/build/%.in always
	$(call step,WRITE) $(FILL_TEMPLATE)
$(DEST)/lib/cmake/dlgraft/%: src/build/%.in always
	$(call step,WRITE) $(FILL_TEMPLATE)
$(DEST)/lib/%: $(OUT)/lib/% always
	$(call step,COPY) install -m 644 $< $@
$(DEST)/libexec/%: $(OUT)/libexec/% always
	$(call step,COPY) install -m 755 $< $@
$(DEST)/bin/%: $(OUT)/bin/% always
	$(call step,COPY) install -m 755 $< $@
$(DEST)/share/%: $(OUT)/share/% always
	$(call step,COPY) install -m 644 $< $@
