// Doing something at a given time. One thread rings all alarms, and exists only while any is set.
#pragma once

#include "win32/kernel32/waitable.h"

namespace dlgraft::win32 {

// Every member is used under wait_mutex. Its owner unsets it before destroying it.
class Alarm {
 public:
  // Deadline::never unsets it.
  void set_alarm(os::Deadline time);

 protected:
  ~Alarm() = default;
  // The thread that calls it has no TEB, so it must not run a DLL's code or set the last error.
  virtual void ring() = 0;

 private:
  static void* keep_time(void*);
  os::Deadline time_ = os::Deadline::never;
};

// The first of the times `due`, `due` + period... that is still to come. Never, if the period is zero.
os::Deadline next_period(os::Deadline due, DWORD period_ms);

}  // namespace dlgraft::win32
