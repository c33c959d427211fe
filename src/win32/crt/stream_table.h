// All the streams of the process.
#pragma once

#include "base/function_ref.h"
#include "win32/crt/stream.h"

namespace dlgraft::win32::crt {

// Zero to two are stdin, stdout and stderr.
Stream* standard_stream(size_t index);
// A stream that is not open, which is the caller's until it is released. Null, with errno set, if there are too many.
Stream* reserve_stream();
void release_stream(Stream& stream);
// It visits those that were open a moment ago, unlocked.
void for_each_open_stream(FunctionRef<void(Stream&)> visit);
// False if any of them failed.
bool flush_all_streams();

// Needed before anything is left waiting in a buffer.
void flush_streams_at_exit();
// True once the streams have been flushed for the last time, after which nothing may wait in a buffer.
bool is_process_ending();

}  // namespace dlgraft::win32::crt
