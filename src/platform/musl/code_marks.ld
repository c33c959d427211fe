/* In a program, only these marks tell the Windows runtime's frames from those of the host's callbacks. */
SECTIONS {
  .text.dlgraft 0 : { HIDDEN(dlgraft_code_start = .); *(.text .text.*) HIDDEN(dlgraft_code_end = .); }
}
