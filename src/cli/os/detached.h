// A process that outlasts this one's exec, and that the new program does not know of.
#pragma once

#include <initializer_list>

#include "base/function_ref.h"
#include "os/file.h"

namespace dlgraft::os {

// It is killed with this object, which an exec never destroys.
class DetachedProcess {
 public:
  // A copy of this process runs `work` with only the `kept` descriptors open. It is no child, which the program could
  // wait for, and has a session of its own, which no signal for the program's group reaches.
  static Result<DetachedProcess> start(std::initializer_list<const File*> kept, FunctionRef<void()> work);
  DetachedProcess(DetachedProcess&& other) noexcept : id_(std::exchange(other.id_, 0)) {}
  ~DetachedProcess();

  int id() const { return id_; }

 private:
  explicit DetachedProcess(int id) : id_(id) {}

  int id_;
};

// A descriptor that becomes readable when this process ends, whatever it has executed by then.
Result<File> open_this_process();
// Waits until `input` can be read or `process` has ended. False for the latter.
bool wait_for_input(const File& input, const File& process);

}  // namespace dlgraft::os
