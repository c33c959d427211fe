/* What the hosts of these examples ask of a plugin. */
#ifndef GREETER_H
#define GREETER_H

/* Version 2 added `farewell`. Members are only ever appended, and `version` says how many there are. */
typedef struct greeter {
  int version;
  const char* (*greeting)(void);
  const char* (*farewell)(void);
} greeter;

/* Required. It returns the newest version that both sides know. */
typedef const greeter* greeter_open_function(int host_version);
/* Optional. */
typedef void greeter_close_function(void);

#endif
