# First loads beside musl's dlopen. Debian has no libraries for musl, so these are from their makers' npm packages.
ifeq ($(PLATFORM),glibc)
.PHONY: bench-musl
bench-musl: ## Time first loads in a musl program, beside musl's dlopen (x86-64; needs zig or micromamba, and npm)
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) musl-tools $(THIRD_PARTY_PACKAGES)
	@$(MAKE) $(PARALLEL) PLATFORM=musl musl-timings
else
$(eval $(call npm_file,musl/crc32.so,@node-rs/crc32-linux-x64-musl@1.10.8,crc32.linux-x64-musl.node))
$(eval $(call npm_file,musl/xxhash.so,@node-rs/xxhash-linux-x64-musl@1.7.8,xxhash.linux-x64-musl.node))
$(eval $(call npm_file,musl/lzma.so,@napi-rs/lzma-linux-x64-musl@1.4.5,lzma.linux-x64-musl.node))
$(eval $(call npm_file,musl/sodium.so,sodium-native@5.2.0,prebuilds/linux-x64-musl/sodium-native.node))
$(eval $(call npm_file,musl/rollup.so,@rollup/rollup-linux-x64-musl@5.2.1,rollup.linux-x64-musl.node))
$(eval $(call npm_file,musl/oxide.so,@tailwindcss/oxide-linux-x64-musl@4.3.5,tailwindcss-oxide.linux-x64-musl.node))
$(eval $(call npm_file,musl/fff.so,@ff-labs/fff-bin-linux-x64-musl@0.11.0,libfff_c.so))
$(eval $(call npm_file,musl/skia.so,@napi-rs/canvas-linux-x64-musl@1.2.1,skia.linux-x64-musl.node))
MUSL_TIMED := $(patsubst %,$(THIRD_PARTY)/musl/%.so,vector crc32 xxhash lzma sodium rollup oxide opentui fff skia)
MUSL_BENCH := $(OUT)/bench/first-load

# The program stands in for Node.js, whose functions most of them import and no initialiser needs. Debian's musl
# lacks statx.
$(OUT)/bench/node.c: $(MUSL_TIMED)
	$(call step,WRITE) nm -Du $^ | sed -nE 's/.* ((napi|node_api|uv)_\w+|statx).*/int \1(void) { return 0; }/p' | sort -u > $@
$(MUSL_BENCH): bench/musl/first_load.c $(OUT)/bench/node.c $(SHARED_LIBRARY)
	$(call step,LINK) musl-gcc -O2 -Iinclude -rdynamic -Wl,-z,now,--hash-style=gnu $(filter %.c,$^) -L$(OUT)/lib -ldlgraft -o $@

.PHONY: musl-timings first-load-profile-of-musl
first-load-profile-of-musl: $(MUSL_BENCH) $(MUSL_TIMED)
	sh bench/musl/profile-first-load.sh $(abspath $(SHARED_LIBRARY) $^) > $(FIRST_LOAD_ORDER)

musl-timings: $(MUSL_BENCH) $(MUSL_TIMED)
	@sync
	@python3 bench/musl/compare_with_musl.py $(SHARED_LIBRARY) $^
endif
