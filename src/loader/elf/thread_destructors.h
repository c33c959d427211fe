#pragma once

namespace dlgraft::loader {

// __cxa_thread_atexit for loaded code. The library that `owner` lies in stays loaded until the destructor has run.
int add_thread_destructor(void (*destructor)(void*), void* object, void* owner) noexcept;

}  // namespace dlgraft::loader
