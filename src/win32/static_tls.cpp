#include "win32/static_tls.h"

#include <algorithm>

#include "base/arena.h"
#include "os/thread.h"
#include "win32/thread.h"
#include "win32/thread_list.h"

namespace dlgraft::win32 {
namespace {

// In the arena, since a malloc that loaded a DLL under the locks here would wait for itself.
class ThreadBlocks : public ThreadState {
 public:
  ~ThreadBlocks() override {
    if (tables_.empty()) return;
    for (size_t index = 0; index < tables_.back().size(); ++index) destroy(index);
  }

  void create(Teb& teb, size_t index, const TlsTemplate& contents) {
    if (tables_.empty() || index >= tables_.back().size()) grow(teb, 2 * index + 8);
    if (tables_.back()[index] != nullptr) return;
    const size_t alignment = std::max(contents.alignment, alignof(std::max_align_t));
    std::byte* const block = arena::allocate_aligned(contents.data.size() + contents.zero_fill, alignment);
    std::fill_n(std::copy_n(contents.data.data(), contents.data.size(), block), contents.zero_fill, std::byte{});
    tables_.back()[index] = block;
  }

  void destroy(size_t index) {
    if (tables_.empty() || index >= tables_.back().size()) return;
    if (void* block = std::exchange(tables_.back()[index], nullptr))
      arena::release_aligned(static_cast<std::byte*>(block));
  }

 private:
  void grow(Teb& teb, size_t size) {
    arena::Vector<void*> table(size);
    if (!tables_.empty()) std::copy(tables_.back().begin(), tables_.back().end(), table.begin());
    tables_.push_back(std::move(table));
    std::atomic_ref(teb.static_tls).store(tables_.back().data(), std::memory_order_release);
  }

  // The last is the current one. The thread may be in the middle of reading an older one.
  arena::Vector<arena::Vector<void*>> tables_;
};

// By index.
arena::Vector<std::optional<TlsTemplate>>& templates() {
  static Immortal<arena::Vector<std::optional<TlsTemplate>>> templates;
  return *templates;
}

void destroy_blocks(size_t index) {
  for_each_thread([&](Thread& thread) {
    if (auto* blocks = thread.find<ThreadBlocks>()) blocks->destroy(index);
  });
}

}  // namespace

StaticTls::StaticTls(const TlsTemplate& contents) {
  const os::Locked locked(tls_templates_mutex);
  while (index_ < templates().size() && templates()[index_]) ++index_;
  if (index_ == templates().size()) templates().emplace_back();
  ScopeExit undo([&] { destroy_blocks(index_); });
  for_each_thread([&](Thread& thread) {
    if (auto* blocks = thread.find<ThreadBlocks>()) blocks->create(thread.teb, index_, contents);
  });
  undo.dismiss();
  templates()[index_] = contents;
}

StaticTls::~StaticTls() {
  const os::Locked locked(tls_templates_mutex);
  destroy_blocks(index_);
  templates()[index_].reset();
}

void create_static_tls_blocks() {
  auto& blocks = per_thread<ThreadBlocks>();
  const os::Locked locked(tls_templates_mutex);
  for (size_t index = 0; index < templates().size(); ++index) {
    if (const auto& contents = templates()[index]) blocks.create(current_teb(), index, *contents);
  }
}

}  // namespace dlgraft::win32
