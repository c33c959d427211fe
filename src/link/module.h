// A node of the dependency graph, of either format. A load's libraries and a report's files are both modules, so one
// walk and one binder serve them both.
#pragma once

#include <optional>
#include <span>

#include "base/arena.h"
#include "base/lifetime.h"

namespace dlgraft::platform {
struct SystemProfile;
}

namespace dlgraft::link {

struct DllImage;
struct Object;

enum class Format : uint8_t { elf, pe };
inline constexpr size_t format_count = 2;

// What a search needs to know of the module that asks for a library, and of those that asked for it in turn. It may
// outlive them all.
struct Requester {
  bool is_foreign_to(const platform::SystemProfile& host) const { return system != nullptr && system != &host; }

  arena::String name;
  arena::String origin;  // what $ORIGIN stands for; empty if the module has no folder
  arena::String rpath = {};
  std::optional<arena::String> runpath = {};
  const platform::SystemProfile* system = nullptr;  // as Object::built_for
  bool skips_default_folders = false;
  bool is_program = false;
  std::shared_ptr<const Requester> parent = {};
  uint32_t depth = 0;  // how many libraries lie above it
};
using SharedRequester = std::shared_ptr<const Requester>;

class Module : Pinned {
 public:
  Format format() const { return format_; }
  // The file's path, or the name that was given in its place. The host program's is empty.
  const arena::String& path() const { return path_; }
  // The soname, or else the file name.
  const arena::String& name() const { return name_; }
  // Whether the system loader has loaded it, or for a report would have.
  bool is_host() const { return is_host_; }
  // The module's ELF side and its PE side, of which one is null.
  Object* as_elf() const { return object_; }
  DllImage* as_dll() const { return dll_; }

  // What a search needs to know of this module. For a module of the host's it is null until a load needs it.
  const SharedRequester& requester() const { return requester_; }
  // The direct dependencies, in the image's order.
  std::span<Module* const> dependencies() const { return dependencies_; }
  void expect_dependencies(size_t count) { dependencies_.reserve(count); }
  virtual void add_dependency(Module& dependency) { dependencies_.push_back(&dependency); }

 protected:
  // An empty `soname` is none.
  Module(Format format, std::string_view path, std::string_view soname, bool is_host = false);
  // For a module whose image has yet to be read.
  enum class Owner : bool { dlgraft, host };
  Module(Format format, std::string_view path, Owner owner);
  void set_soname(std::string_view soname);
  ~Module() = default;

  // With the run paths of as_elf(), if there is one.
  SharedRequester make_requester(std::string_view origin, SharedRequester parent, bool is_program = false) const;
  void set_requester(std::string_view origin, SharedRequester parent, bool is_program = false) {
    requester_ = make_requester(origin, std::move(parent), is_program);
  }

  Object* object_ = nullptr;
  DllImage* dll_ = nullptr;
  bool is_host_;
  arena::Vector<Module*> dependencies_;

 private:
  Format format_;
  arena::String path_;
  arena::String name_;
  SharedRequester requester_;
};

// The order in which symbols are sought: the root, then breadth first.
arena::Vector<Module*> lookup_order(Module& root);

// A list of modules that are all known to be of one derived class.
template <typename Derived>
class ModulesAs {
 public:
  struct Iterator {
    Derived* operator*() const { return static_cast<Derived*>(*place); }
    void operator++() { ++place; }
    bool operator==(const Iterator&) const = default;
    Module* const* place;
  };

  ModulesAs(std::span<Module* const> modules) : modules_(modules) {}

  Iterator begin() const { return {modules_.data()}; }
  Iterator end() const { return {modules_.data() + modules_.size()}; }
  size_t size() const { return modules_.size(); }
  bool empty() const { return modules_.empty(); }
  Derived* operator[](size_t index) const { return static_cast<Derived*>(modules_[index]); }

 private:
  std::span<Module* const> modules_;
};

}  // namespace dlgraft::link
