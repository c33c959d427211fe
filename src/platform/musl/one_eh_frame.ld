/* GCC and Clang give this section different types, and mold takes no object that has two. */
SECTIONS { .eh_frame 0 : { *(.eh_frame) } }
