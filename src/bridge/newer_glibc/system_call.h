#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include "bridge/rows.h"

// Calls from 424 on have one number on every CPU, which older headers lack. The kernel reads only what a call takes.
#define BRIDGED_SYSTEM_CALL(version, name, number)                                                     \
  BRIDGED_SINCE(version, long, name, (long first, long second, long third, long fourth, long fifth)) { \
    return syscall(number, first, second, third, fourth, fifth);                                       \
  }
