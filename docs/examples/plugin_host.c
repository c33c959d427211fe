/* plugin_host FOLDER: loads every plugin there, whichever version of the interface it has. */
#include <dlgraft/plugins.h>
#include <stdio.h>

#include "greeter.h"

static bool use_plugin(const char* path, dlgraft_library* plugin, const dlgraft_error* failure, void* context) {
  (void)context;
  greeter_open_function* open_greeter;
  greeter_close_function* close_greeter;
  const dlgraft_entry_point points[] = {{"greeter_open", &open_greeter, true},
                                        {"greeter_close", &close_greeter, false}};
  if (plugin == NULL) {
    printf("cannot load %s\n", dlgraft_error_message(failure));
  } else if (dlgraft_get_entry_points(plugin, points, 2, NULL) != DLGRAFT_OK) {
    printf("%s is no greeter\n", path);
  } else {
    const greeter* api = open_greeter(2);
    printf("%s: %s\n", dlgraft_library_name(plugin), api->greeting());
    if (api->version >= 2) printf("%s: %s\n", dlgraft_library_name(plugin), api->farewell());
    if (close_greeter != NULL) close_greeter();
  }
  return true;
}

int main(int count, char** arguments) {
  dlgraft_error* error;
  if (dlgraft_load_folder(count > 1 ? arguments[1] : "plugins", NULL, use_plugin, NULL, &error) == DLGRAFT_OK) return 0;
  fprintf(stderr, "%s\n", dlgraft_error_message(error));
  dlgraft_error_free(error);
  return 1;
}
