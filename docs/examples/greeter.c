/* The plugin: cc -shared -fPIC -DVERSION=2 greeter.c -o libgreeter2.so */
#include "greeter.h"

static const char* greeting(void) { return VERSION == 1 ? "hello" : "good morning"; }
static const char* farewell(void) { return "good night"; }

const greeter* greeter_open(int host_version) {
  static const greeter versions[] = {{1, greeting, 0}, {2, greeting, farewell}};
  return &versions[VERSION >= 2 && host_version >= 2];
}
