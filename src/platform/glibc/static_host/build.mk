STATIC_HOST_FILES += lib/libdlgraft-static-nss.a
$(OUT)/lib/libdlgraft-static-nss.a: $(EXPORT_TABLES)/name_service.o

STATIC_HOST_ARCHIVES := stdc++ resolv m
COMPILERS_ARCHIVES := c gcc_eh gcc
