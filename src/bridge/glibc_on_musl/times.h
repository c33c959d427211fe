#pragma once

#include <ctime>

namespace dlgraft::bridge::from_glibc {

// localtime_r, with a name of the zone that lasts.
tm* local_time(const time_t* moment, tm* time);

}  // namespace dlgraft::bridge::from_glibc
