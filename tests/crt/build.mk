$(eval $(call unit_suite,crt,$(RUN_DLL) $(CRT_COMPARED_DLLS) $(patsubst %,$(DLLS)/crt_%.dll,scenarios late_use old_start_up)))
$(OUT)/obj/tests/crt/%.o $(BUILD)/lint/tests/crt/%.ok: CPPFLAGS += $(if $(HAS_MINGW),-DHAS_MINGW)
