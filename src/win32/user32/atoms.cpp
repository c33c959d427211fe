// The names of window classes, messages and clipboard formats. They can be registered without a desktop.
#include <algorithm>
#include <mutex>
#include <vector>

#include "base/lifetime.h"
#include "base/units.h"
#include "os/thread.h"
#include "win32/answers.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD ERROR_CLASS_ALREADY_EXISTS = 1410, ERROR_CLASS_DOES_NOT_EXIST = 1411;
constexpr size_t first_atom = 0xc000, atom_count = 0x4000;

struct Atom {
  std::u16string name;
  std::vector<HMODULE> class_owners = {};
};

constinit os::Mutex atoms_mutex;

std::vector<Atom>& atoms() {
  static Immortal<std::vector<Atom>> all;
  return *all;
}

WORD number_of_atom(const Atom& atom) {
  return static_cast<WORD>(first_atom + static_cast<size_t>(&atom - atoms().data()));
}

// `name` may be an atom's number. Null, with the last error set, if there is none such.
template <typename Char>
Atom* find_atom(const Char* name, bool adds) {
  if (const uint64_t number = address_of(name).value; number <= 0xffff) {
    return number - first_atom < atoms().size() ? &atoms()[number - first_atom]
                                                : failure<Atom*>(ERROR_INVALID_PARAMETER);
  }
  const std::u16string text = to_utf16(narrow(name));
  for (Atom& atom : atoms()) {
    if (compare_ignoring_case(atom.name, text) == 0) return &atom;
  }
  if (!adds || text.empty()) return failure(ERROR_INVALID_NAME);
  return atoms().size() < atom_count ? &atoms().emplace_back(Atom{text}) : failure<Atom*>(ERROR_NOT_ENOUGH_MEMORY);
}

template <typename Char>
UINT register_atom(const Char* name) {
  const std::lock_guard lock(atoms_mutex);
  const Atom* atom = find_atom(name, true);
  return atom != nullptr ? number_of_atom(*atom) : 0;
}

// WNDCLASS and WNDCLASSEX have these at the same places.
template <typename Char>
struct WindowClass {
  std::byte before[24];
  HMODULE owner;
  std::byte between[32];
  const Char* name;
};

template <typename Char>
WORD register_class(const WindowClass<Char>* window_class) {
  if (window_class == nullptr) return failure(ERROR_NOACCESS);
  const std::lock_guard lock(atoms_mutex);
  Atom* atom = find_atom(window_class->name, true);
  if (atom == nullptr) return 0;
  if (std::ranges::count(atom->class_owners, window_class->owner) != 0) return failure(ERROR_CLASS_ALREADY_EXISTS);
  atom->class_owners.push_back(window_class->owner);
  return number_of_atom(*atom);
}

template <typename Char>
BOOL unregister_class(const Char* name, HMODULE owner) {
  const std::lock_guard lock(atoms_mutex);
  Atom* atom = find_atom(name, false);
  return atom != nullptr && std::erase(atom->class_owners, owner) != 0 ? TRUE
                                                                       : failure(ERROR_CLASS_DOES_NOT_EXIST, FALSE);
}

}  // namespace

WIN32_EXPORT_A_AND_W(user32, RegisterClass, register_class);
WIN32_EXPORT_A_AND_W(user32, RegisterClassEx, register_class);
WIN32_EXPORT_A_AND_W(user32, UnregisterClass, unregister_class);
WIN32_EXPORT_A_AND_W(user32, RegisterWindowMessage, register_atom);
WIN32_EXPORT_A_AND_W(user32, RegisterClipboardFormat, register_atom);

}  // namespace dlgraft::win32
