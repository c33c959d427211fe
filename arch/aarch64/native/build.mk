# Windows code keeps its TEB in x18.
ARCH_FLAGS := -mbranch-protection=standard -ffixed-x18

# Where the tests run when they are cross-built. The first CPU enforces BTI and signs return addresses; qemu's
# default CPU crashes at larger page sizes, whatever the program.
EMULATED_MACHINES := qemu-4k-bti qemu-16k qemu-64k
QEMU := qemu-aarch64 -L /usr/$(TRIPLE)
EMULATOR_qemu-4k-bti := $(QEMU) -cpu max,pauth-impdef=on
EMULATOR_qemu-16k := $(QEMU) -cpu cortex-a72 -p 16384
EMULATOR_qemu-64k := $(QEMU) -cpu cortex-a72 -p 65536
