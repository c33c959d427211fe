#pragma once

#include "os/posix_threads.h"
