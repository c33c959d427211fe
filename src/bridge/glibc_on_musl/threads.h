#pragma once

#include <pthread.h>

namespace dlgraft::bridge::from_glibc {

// With glibc's size of stack. They need not be destroyed.
pthread_attr_t usual_thread_attributes();

}  // namespace dlgraft::bridge::from_glibc
