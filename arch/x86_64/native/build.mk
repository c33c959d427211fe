ARCH_FLAGS :=

# Where the tests run when they are cross-built.
EMULATED_MACHINES := qemu
EMULATOR_qemu := qemu-x86_64 -L /usr/$(TRIPLE)
