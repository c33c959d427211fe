#include "platform/host_notes.h"

DLGRAFT_HOST_NOTE(DLGRAFT_NOTE_NO_PE_BACKEND, "0");
