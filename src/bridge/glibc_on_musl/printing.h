#pragma once

#include <cstdarg>
#include <cstdio>

namespace dlgraft::bridge::from_glibc {

// vfprintf and vasprintf, for a format of glibc's.
int print_to_stream(FILE* stream, int fortify_level, const char* format, va_list arguments);
int print_to_heap(char** text, int fortify_level, const char* format, va_list arguments);

}  // namespace dlgraft::bridge::from_glibc
