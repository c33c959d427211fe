# What the chosen platform builds besides its part of the library.
include $(wildcard src/platform/$(PLATFORM)/*/build.mk)

$(foreach cpu,x86_64 aarch64,$(eval $(BUILD)/lint/src/platform/glibc/$(cpu)/%.ok: TIDY_FLAGS += --target=$(cpu)-linux-gnu))
