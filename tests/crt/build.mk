$(eval $(call unit_suite,crt,$(RUN_DLL) $(CRT_COMPARED_DLLS) $(DLLS)/crt_scenarios.dll $(DLLS)/crt_old_start_up.dll))
$(OUT)/obj/tests/crt/%.o $(BUILD)/lint/tests/crt/%.ok: CPPFLAGS += $(if $(HAS_MINGW),-DHAS_MINGW)
