// Each of these macros makes a row of the table. The folder that it is in says which crossing that is for, and the rows
// of newer_glibc/ also serve the other two. make_table.py reads the sources with its own forms of the macros.
#pragma once

#define BRIDGE_LABEL(name, since) asm("dlgraft.bridge." #name "." #since)

// BRIDGED(int, name, (int parameter)) { ... } defines bridged_name, for every version of that name.
#define BRIDGED(Returned, name, parameters)                   \
  Returned bridged_##name parameters BRIDGE_LABEL(name, 2.0); \
  Returned bridged_##name parameters
// The same for that version of glibc and later ones.
#define BRIDGED_SINCE(version, Returned, name, parameters)        \
  Returned bridged_##name parameters BRIDGE_LABEL(name, version); \
  Returned bridged_##name parameters
// An initial value follows.
#define BRIDGED_VARIABLE(Type, name)                  \
  extern Type bridged_##name BRIDGE_LABEL(name, 2.0); \
  Type bridged_##name
// The body of a function follows, which gives the variable's address when an import is bound to it.
#define BRIDGED_ADDRESS(name) BRIDGED(void*, name, ())
// For names that the folder of each CPU defines.
#define BRIDGED_FOR_EACH_CPU(...)
#define BRIDGED_FOR_THIS_CPU(Returned, name, parameters) BRIDGED(Returned, name, parameters)

// The name means what `target` does without a version: the bridge's function if it has one, or else the host's.
#define BRIDGE_ALIAS(name, target)
#define BRIDGE_ALIAS_SINCE(version, name, target)

// The reason follows "...leaves it out: ".
#define LEFT_OUT(reason, ...)
#define LEFT_OUT_BEFORE(version, reason, ...)
