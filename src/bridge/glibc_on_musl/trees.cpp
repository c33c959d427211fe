// fts, which musl lacks, and nftw on top of it, for which musl has other numbers and fewer flags. The walk goes by
// paths, as under FTS_NOCHDIR.
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>

#include "base/function_ref.h"
#include "bridge/common.h"
#include "bridge/glibc_on_musl/glibc_abi.h"

namespace dlgraft::bridge::from_glibc {
namespace {

using glibc::TreeEntry;
using glibc::TreeInfo;
using glibc::TreeInstruction;
using TreeOrder = int (*)(const TreeEntry**, const TreeEntry**);

void free_entries(TreeEntry* first) {
  while (first != nullptr) free(std::exchange(first, first->next));
}

// One block has the entry, its name, its path and its status. A root's name is the last part of its path.
TreeEntry* make_entry(TreeEntry* parent, std::string_view name) {
  const std::string_view folder = parent != nullptr ? parent->path : "";
  const std::string_view slash = folder.empty() || folder.ends_with('/') ? "" : "/";
  const size_t length = folder.size() + slash.size() + name.size();
  if (length > UINT16_MAX) return failing(ENAMETOOLONG, nullptr);
  const size_t status_at = align_up(sizeof(TreeEntry) + name.size() + length + 1, alignof(struct stat));
  char* const block = allocate<char>(status_at + sizeof(struct stat)).release();
  if (block == nullptr) return nullptr;
  auto* const entry = reinterpret_cast<TreeEntry*>(block);
  entry->parent = parent;
  entry->level = static_cast<int16_t>(parent != nullptr ? parent->level + 1 : -1);
  entry->instruction = TreeInstruction::none;
  entry->status = reinterpret_cast<struct stat*>(block + status_at);
  char* end = entry->access_path = entry->path = block + sizeof(TreeEntry) + name.size();
  for (const std::string_view part : {folder, slash, name}) end += part.copy(end, part.size());
  entry->path_length = static_cast<uint16_t>(length);
  if (name != "/") name.remove_prefix(name.rfind('/') + 1);
  entry->name_length = static_cast<uint16_t>(name.copy(block + offsetof(TreeEntry, name), name.size()));
  return entry;
}

class Tree {
 public:
  Tree(int options, TreeOrder order) : options_(options), order_(order) {}
  Tree(const Tree&) = delete;
  ~Tree() {
    free_entries(children_);
    if (current_ == nullptr) current_ = top_;
    while (current_ != nullptr) free_entries(std::exchange(current_, current_->parent));
  }

  bool open(const char* const* paths) {
    if ((top_ = make_entry(nullptr, "")) == nullptr) return false;
    for (TreeEntry** last = &children_; *paths != nullptr; ++paths, last = &(*last)->next) {
      if (**paths == '\0') return failing(ENOENT, false);
      if ((*last = make_entry(top_, *paths)) == nullptr) return false;
      examine(**last, (options_ & glibc::follows_roots) != 0);
    }
    current_ = top_;
    return sort_children();
  }

  TreeEntry* read() {
    if (current_ == nullptr) return failing(0, nullptr);
    TreeEntry& entry = *current_;
    const TreeInstruction instruction = std::exchange(entry.instruction, TreeInstruction::none);
    const bool is_link = entry.info == TreeInfo::link || entry.info == TreeInfo::dangling_link;
    if (instruction == TreeInstruction::again || (instruction == TreeInstruction::follow && is_link)) {
      return examine(entry, instruction == TreeInstruction::follow), &entry;
    }
    if (entry.info == TreeInfo::folder) {
      const bool is_elsewhere = (options_ & glibc::stays_on_device) != 0 && entry.device != root_device_;
      if (instruction == TreeInstruction::skip || is_elsewhere) {
        free_entries(std::exchange(children_, nullptr));
      } else if (children_ == nullptr && !list_children()) {
        entry.error_number = errno;
        return entry.info = TreeInfo::unreadable_folder, &entry;
      }
      if (children_ == nullptr) return entry.info = TreeInfo::folder_after, &entry;
    }
    if (children_ != nullptr || current_ == top_) return enter(std::exchange(children_, nullptr), current_);
    const Block<TreeEntry> finished(current_);
    return enter(entry.next, entry.parent);
  }

  TreeEntry* children() {
    errno = 0;
    if (current_ != nullptr && current_->info == TreeInfo::folder && list_children()) errno = 0;
    return children_;
  }

 private:
  // The first from `next` on that is not to be skipped, or else `parent` again.
  TreeEntry* enter(TreeEntry* next, TreeEntry* parent) {
    while (next != nullptr && next->instruction == TreeInstruction::skip) free(std::exchange(next, next->next));
    if (next == nullptr) {
      parent->info = TreeInfo::folder_after;
      return current_ = parent != top_ ? parent : failing(0, nullptr);
    }
    if (next->level == 0) root_device_ = next->device;
    if (std::exchange(next->instruction, TreeInstruction::none) == TreeInstruction::follow) examine(*next, true);
    return current_ = next;
  }

  void examine(TreeEntry& entry, bool follows) const {
    struct stat& status = *entry.status;
    follows |= (options_ & glibc::is_logical) != 0;
    if ((follows ? stat(entry.path, &status) : lstat(entry.path, &status)) != 0) {
      const int cause = errno;
      entry.info = follows && lstat(entry.path, &status) == 0 ? TreeInfo::dangling_link : TreeInfo::no_status;
      if (entry.info == TreeInfo::no_status) entry.error_number = cause;
      return;
    }
    entry.inode = status.st_ino;
    entry.device = status.st_dev;
    entry.link_count = status.st_nlink;
    entry.info = S_ISLNK(status.st_mode) ? TreeInfo::link : S_ISREG(status.st_mode) ? TreeInfo::file : TreeInfo::other;
    if (!S_ISDIR(status.st_mode)) return;
    entry.info = entry.level > 0 && is_dots(entry.name) ? TreeInfo::dot : TreeInfo::folder;
    for (TreeEntry* above = entry.parent; above != top_ && entry.info == TreeInfo::folder; above = above->parent) {
      if (above->inode == entry.inode && above->device == entry.device)
        entry.cycle = above, entry.info = TreeInfo::cycle;
    }
  }

  static bool is_dots(std::string_view name) { return name == "." || name == ".."; }

  bool list_children() {
    free_entries(std::exchange(children_, nullptr));
    DIR* const folder = opendir(current_->path);
    if (folder == nullptr) return false;
    TreeEntry** last = &children_;
    const dirent* found = nullptr;
    while ((found = readdir(folder)) != nullptr) {
      if (is_dots(found->d_name) && (options_ & glibc::sees_dots) == 0) continue;
      if ((*last = make_entry(current_, found->d_name)) == nullptr) break;
      examine(**last, false);
      last = &(*last)->next;
    }
    const int cause = errno;
    closedir(folder);
    if (found == nullptr && sort_children()) return true;
    free_entries(std::exchange(children_, nullptr));
    return failing(found != nullptr ? cause : ENOMEM, false);
  }

  bool sort_children() {
    if (order_ == nullptr) return true;
    size_t count = 0;
    for (const TreeEntry* entry = children_; entry != nullptr; entry = entry->next) ++count;
    const auto all = allocate<TreeEntry*>(count + 1);
    if (!all) return false;
    for (size_t index = 0; index < count; ++index) all[index] = std::exchange(children_, children_->next);
    qsort(all.get(), count, sizeof(void*), pointer_to<int(const void*, const void*)>(address_of(order_)));
    for (size_t index = 0; index < count; ++index) all[index]->next = all[index + 1];
    children_ = all[0];
    return true;
  }

  int options_;
  TreeOrder order_;
  TreeEntry* top_ = nullptr;  // the parent of the roots
  TreeEntry* current_ = nullptr;
  TreeEntry* children_ = nullptr;  // of the current entry, if they have been read
  dev_t root_device_ = 0;
};

using WalkVisitor = int (*)(const char*, const struct stat*, glibc::WalkType, FTW*);

// Nothing if nftw does not report it.
std::optional<glibc::WalkType> walk_type_of(const TreeEntry& entry, int flags) {
  using enum glibc::WalkType;
  const bool is_depth_first = (flags & FTW_DEPTH) != 0;
  switch (entry.info) {
    case TreeInfo::folder:
      if (faccessat(AT_FDCWD, entry.path, R_OK, AT_EACCESS) != 0) return std::nullopt;
      return is_depth_first ? std::nullopt : std::optional(folder);
    case TreeInfo::folder_after:
      return is_depth_first ? std::optional(folder_after) : std::nullopt;
    case TreeInfo::cycle:
      return std::nullopt;
    case TreeInfo::unreadable_folder:
      return unreadable_folder;
    case TreeInfo::no_status:
      return no_status;
    case TreeInfo::link:
      return link;
    case TreeInfo::dangling_link:
      return dangling_link;
    default:
      return file;
  }
}

int visit_in_folder(const TreeEntry& entry, FunctionRef<int()> visit) {
  const int home = open(".", O_PATH | O_CLOEXEC);
  if (home < 0) return -1;
  const size_t length = entry.path_length - (entry.info == TreeInfo::folder_after ? 0 : entry.name_length);
  const Block<char> folder(strndup(entry.path, length));
  int outcome = folder && (length == 0 || chdir(folder.get()) == 0) ? visit() : -1;
  if (fchdir(home) != 0) outcome = -1;
  close(home);
  return outcome;
}

}  // namespace

BRIDGED(void*, fts_open, (char* const* paths, int options, TreeOrder order)) {
  if ((options & ~glibc::every_tree_option) != 0) return failing(EINVAL, nullptr);
  Block<void> block(malloc(sizeof(Tree)));
  if (!block) return nullptr;
  Tree* const tree = new (block.get()) Tree(options, order);
  if (tree->open(paths)) return block.release();
  tree->~Tree();
  return nullptr;
}
BRIDGED(TreeEntry*, fts_read, (void* tree)) { return static_cast<Tree*>(tree)->read(); }
BRIDGED(TreeEntry*, fts_children, (void* tree, int options)) {
  return (options & ~glibc::names_only) != 0 ? failing(EINVAL, nullptr) : static_cast<Tree*>(tree)->children();
}
BRIDGED(int, fts_set, (void* /*tree*/, TreeEntry* entry, int instruction)) {
  if (instruction < 0 || instruction > static_cast<int>(TreeInstruction::skip)) return failing(EINVAL, 1);
  entry->instruction = static_cast<TreeInstruction>(instruction);
  return 0;
}
BRIDGED(int, fts_close, (void* tree)) {
  static_cast<Tree*>(tree)->~Tree();
  free(tree);
  return 0;
}
BRIDGE_ALIAS(fts64_open, fts_open)
BRIDGE_ALIAS(fts64_read, fts_read)
BRIDGE_ALIAS(fts64_children, fts_children)
BRIDGE_ALIAS(fts64_set, fts_set)
BRIDGE_ALIAS(fts64_close, fts_close)

BRIDGED(int, nftw, (const char* path, WalkVisitor visit, int /*most_descriptors*/, int flags)) {
  size_t length = std::strlen(path);
  while (length > 1 && path[length - 1] == '/') --length;
  const Block<char> root(strndup(path, length));
  const char* const roots[] = {root.get(), nullptr};
  Tree tree((flags & FTW_PHYS) != 0 ? glibc::is_physical : glibc::is_logical, nullptr);
  if (!root || !tree.open(roots)) return -1;
  dev_t device = 0;
  while (TreeEntry* const entry = tree.read()) {
    if (entry->level == 0 && entry->info == TreeInfo::no_status) return failing(entry->error_number, -1);
    if (entry->level == 0) device = entry->status->st_dev;
    if ((flags & FTW_MOUNT) != 0 && entry->info != TreeInfo::no_status && entry->status->st_dev != device) {
      entry->instruction = TreeInstruction::skip;
      continue;
    }
    const auto type = walk_type_of(*entry, flags);
    if (!type) continue;
    FTW place{entry->path_length - entry->name_length, entry->level};
    const auto call = [&] { return visit(entry->path, entry->status, *type, &place); };
    const int outcome = (flags & FTW_CHDIR) != 0 ? visit_in_folder(*entry, call) : call();
    const bool skips = outcome == glibc::skip_subtree || outcome == glibc::skip_siblings;
    if (outcome != 0 && !(skips && (flags & glibc::walk_takes_actions) != 0)) return outcome;
    if (skips) entry->instruction = TreeInstruction::skip;
    if (outcome == glibc::skip_siblings) free_entries(std::exchange(entry->next, nullptr));
  }
  return 0;
}

// Its visitor takes no place, and knows of no links.
BRIDGED(int, ftw, (const char* path, WalkVisitor visit, int most_descriptors)) {
  static constinit thread_local WalkVisitor current = nullptr;
  const ScopedValue visiting(current, visit);
  const WalkVisitor without_links = [](const char* name, const struct stat* status, glibc::WalkType type, FTW* place) {
    return current(name, status, type == glibc::WalkType::dangling_link ? glibc::WalkType::no_status : type, place);
  };
  return bridged_nftw(path, without_links, most_descriptors, 0);
}

BRIDGED(int, scandirat,
        (int folder, const char* path, dirent*** list, int (*wants)(const dirent*),
         int (*order)(const void*, const void*))) {
  const int descriptor = openat(folder, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR* const stream = descriptor >= 0 ? fdopendir(descriptor) : nullptr;
  if (stream == nullptr) return descriptor >= 0 ? (close(descriptor), -1) : -1;
  const ScopeExit close_stream([&] { closedir(stream); });
  dirent** entries = nullptr;
  size_t count = 0;
  while (const dirent* const found = readdir(stream)) {
    if (wants != nullptr && wants(found) == 0) continue;
    auto* const longer = static_cast<dirent**>(reallocarray(entries, std::bit_ceil(count + 1), sizeof(void*)));
    void* const copy = longer != nullptr ? (entries = longer, malloc(found->d_reclen)) : nullptr;
    if (copy == nullptr) {
      std::for_each_n(entries, count, free);
      return free(entries), -1;
    }
    entries[count++] = static_cast<dirent*>(std::memcpy(copy, found, found->d_reclen));
  }
  if (order != nullptr) qsort(entries, count, sizeof(void*), order);
  *list = entries;
  return static_cast<int>(count);
}

}  // namespace dlgraft::bridge::from_glibc
