// The system's lists of protocols, networks, services, hosts and users. musl has few of the reentrant functions, and
// has most of these lists empty. They come from the files, as where nsswitch.conf says "files".
#include <arpa/inet.h>
#include <grp.h>
#include <netdb.h>
#include <pwd.h>
#include <shadow.h>
#include <strings.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "base/function_ref.h"
#include "bridge/common.h"
#include "os/thread.h"

namespace dlgraft::bridge::from_glibc {
namespace {

// The caller's room for what an entry points to.
class EntryBuffer {
 public:
  EntryBuffer(char* start, size_t size) : next_(start), left_(size) {}

  template <typename T>
  T* take(size_t count) {
    void* const place = std::align(alignof(T), count * sizeof(T), next_, left_);
    if (place == nullptr) return is_short = true, nullptr;
    next_ = static_cast<T*>(place) + count;
    left_ -= count * sizeof(T);
    return static_cast<T*>(place);
  }

  char* copy(const char* text) {
    char* const place = take<char>(std::strlen(text) + 1);
    return place != nullptr ? std::strcpy(place, text) : nullptr;
  }

  char** copy_list(char* const* texts) {
    size_t count = 0;
    while (texts[count] != nullptr) ++count;
    char** const list = take<char*>(count + 1);
    for (size_t index = 0; list != nullptr && index <= count; ++index)
      list[index] = index < count ? copy(texts[index]) : nullptr;
    return list;
  }

  bool is_short = false;

 private:
  void* next_;
  size_t left_;
};

// A line of one of the network's lists: two words, and then aliases.
struct Line {
  bool read(FILE* file) {
    while (fgets(text, sizeof text, file) != nullptr) {
      *strchrnul(text, '#') = '\0';
      size_t count = 0;
      for (char* rest = text; count + 1 < std::size(words) && (words[count] = strtok_r(rest, " \t\r\n", &rest));)
        ++count;
      words[count] = nullptr;
      if (count >= 2) return true;
    }
    return false;
  }

  char text[1024];
  char* words[36];
};

// These give false for a line that is no entry.
bool fill_entry(Line& line, protoent& entry, EntryBuffer& buffer) {
  entry = {buffer.copy(line.words[0]), buffer.copy_list(line.words + 2), atoi(line.words[1])};
  return true;
}

bool fill_entry(Line& line, netent& entry, EntryBuffer& buffer) {
  uint32_t number = inet_network(line.words[1]);
  for (auto dots = std::ranges::count(std::string_view(line.words[1]), '.'); dots < 3; ++dots) number <<= 8;
  entry = {buffer.copy(line.words[0]), buffer.copy_list(line.words + 2), AF_INET, number};
  return true;
}

bool fill_entry(Line& line, servent& entry, EntryBuffer& buffer) {
  const char* const slash = std::strchr(line.words[1], '/');
  if (slash == nullptr) return false;
  const int port = htons(static_cast<uint16_t>(atoi(line.words[1])));
  entry = {buffer.copy(line.words[0]), buffer.copy_list(line.words + 2), port, buffer.copy(slash + 1)};
  return true;
}

bool fill_entry(Line& line, hostent& entry, EntryBuffer& buffer) {
  in_addr address{htonl(INADDR_LOOPBACK)};
  if (std::strcmp(line.words[0], "::1") != 0 && inet_pton(AF_INET, line.words[0], &address) != 1) return false;
  entry = {buffer.copy(line.words[1]), buffer.copy_list(line.words + 2), AF_INET, sizeof address,
           buffer.take<char*>(2)};
  if (auto* const stored = buffer.take<in_addr>(1); !buffer.is_short) {
    entry.h_addr_list[0] = reinterpret_cast<char*>(&(*stored = address));
    entry.h_addr_list[1] = nullptr;
  }
  return true;
}

template <typename Entry>
bool read_entry(FILE* file, Entry& entry, EntryBuffer& buffer) {
  for (Line line; line.read(file);) {
    if (fill_entry(line, entry, buffer)) return true;
  }
  return false;
}

bool read_entry(FILE* file, passwd& entry, EntryBuffer& buffer) {
  const passwd* const found = fgetpwent(file);
  if (found == nullptr) return false;
  entry = *found;
  for (char** text : {&entry.pw_name, &entry.pw_passwd, &entry.pw_gecos, &entry.pw_dir, &entry.pw_shell})
    *text = buffer.copy(*text);
  return true;
}

bool read_entry(FILE* file, group& entry, EntryBuffer& buffer) {
  const group* const found = fgetgrent(file);
  if (found != nullptr)
    entry = {buffer.copy(found->gr_name), buffer.copy(found->gr_passwd), found->gr_gid,
             buffer.copy_list(found->gr_mem)};
  return found != nullptr;
}

bool read_entry(FILE* file, spwd& entry, EntryBuffer& buffer) {
  const spwd* const found = fgetspent(file);
  if (found == nullptr) return false;
  entry = *found;
  for (char** text : {&entry.sp_namp, &entry.sp_pwdp}) *text = buffer.copy(*text);
  return true;
}

constinit os::Mutex database_mutex;

template <typename Entry>
class Database {
 public:
  void rewind() {
    const os::Locked locked(database_mutex);
    if (cursor_ != nullptr) fclose(std::exchange(cursor_, nullptr));
  }

  // After ERANGE the same entry comes again.
  int next(const char* path, Entry* entry, char* room, size_t size, Entry** result) {
    const os::Locked locked(database_mutex);
    const os::CancellationBlocked blocked;
    *result = nullptr;
    if (cursor_ == nullptr && (cursor_ = fopen(path, "re")) == nullptr) return errno;
    const long place = ftell(cursor_);
    EntryBuffer buffer(room, size);
    if (!read_entry(cursor_, *entry, buffer)) return ENOENT;
    if (buffer.is_short) return fseek(cursor_, place, SEEK_SET), failing(ERANGE, ERANGE);
    *result = entry;
    return 0;
  }

  // To find nothing is no error.
  static int find(const char* path, FunctionRef<bool(const Entry&)> is_wanted, Entry* entry, char* room, size_t size,
                  Entry** result) {
    Database search;
    int status = 0;
    while ((status = search.next(path, entry, room, size, result)) == 0 && !is_wanted(*entry)) continue;
    search.rewind();
    return status == ENOENT ? 0 : status;
  }

  // For the functions that are not reentrant: calls one that is, with room that lasts until the next call.
  Entry* with_own_room(FunctionRef<int(Entry*, char*, size_t, Entry**)> call) {
    Entry* result = nullptr;
    while (size_ == 0 || call(&entry_, room_, size_, &result) == ERANGE) {
      void* const larger = realloc(room_, size_ * 2 + 1024);
      if (larger == nullptr) break;
      room_ = static_cast<char*>(larger);
      size_ = size_ * 2 + 1024;
    }
    return result;
  }

 private:
  FILE* cursor_ = nullptr;
  Entry entry_{};
  char* room_ = nullptr;
  size_t size_ = 0;
};

bool is_called(const char* wanted, const char* name, char* const* aliases, int (*compare)(const char*, const char*)) {
  while (name != nullptr && compare(name, wanted) != 0) name = *aliases++;
  return name != nullptr;
}

int with_cause(int status, const void* result, int* cause) {
  if (result == nullptr) *cause = status == ERANGE ? -1 : HOST_NOT_FOUND;
  return status;
}

}  // namespace

#define ENTRY_PARAMETERS(Entry) Entry *entry, char *room, size_t size, Entry **result
#define BRIDGED_DATABASE(name, Entry, path)                                                                         \
  static constinit Database<Entry> name##_database;                                                                 \
  [[maybe_unused]] static constexpr char name##_path[] = path;                                                      \
  static int next_##name(ENTRY_PARAMETERS(Entry)) { return name##_database.next(path, entry, room, size, result); } \
  BRIDGED(void, set##name##ent, ()) { name##_database.rewind(); }                                                   \
  BRIDGE_ALIAS(end##name##ent, set##name##ent)                                                                      \
  BRIDGED(Entry*, get##name##ent, ()) {                                                                             \
    return name##_database.with_own_room([](auto... all) { return next_##name(all...); });                          \
  }
#define BRIDGED_NEXT(name, Entry) \
  BRIDGED(int, get##name##ent_r, (ENTRY_PARAMETERS(Entry))) { return next_##name(entry, room, size, result); }
#define BRIDGED_NEXT_WITH_CAUSE(name, Entry)                              \
  BRIDGED(int, get##name##ent_r, (ENTRY_PARAMETERS(Entry), int* cause)) { \
    const int status = next_##name(entry, room, size, result);            \
    return with_cause(status, *result, cause);                            \
  }
BRIDGED_DATABASE(proto, protoent, "/etc/protocols")
BRIDGED_DATABASE(net, netent, "/etc/networks")
BRIDGED_DATABASE(serv, servent, "/etc/services")
BRIDGED_DATABASE(host, hostent, "/etc/hosts")
BRIDGED_DATABASE(pw, passwd, "/etc/passwd")
BRIDGED_DATABASE(gr, group, "/etc/group")
BRIDGED_DATABASE(sp, spwd, "/etc/shadow")
BRIDGED_NEXT(proto, protoent)
BRIDGED_NEXT(serv, servent)
BRIDGED_NEXT(pw, passwd)
BRIDGED_NEXT(gr, group)
BRIDGED_NEXT(sp, spwd)
BRIDGED_NEXT_WITH_CAUSE(net, netent)
BRIDGED_NEXT_WITH_CAUSE(host, hostent)

// The caller's buffer has room for eight letters.
BRIDGED(char*, cuserid, (char* buffer)) {
  static constinit char own[9]{};
  char whole[L_cuserid] = "";
  if (cuserid(whole) == nullptr || *whole == '\0') return buffer != nullptr ? std::strcpy(buffer, "") : nullptr;
  snprintf(buffer != nullptr ? buffer : own, sizeof own, "%.8s", whole);
  return buffer != nullptr ? buffer : own;
}

BRIDGED(int, getprotobyname_r, (const char* name, ENTRY_PARAMETERS(protoent))) {
  const auto is_wanted = [&](const protoent& one) { return is_called(name, one.p_name, one.p_aliases, strcmp); };
  return Database<protoent>::find(proto_path, is_wanted, entry, room, size, result);
}
BRIDGED(int, getprotobynumber_r, (int number, ENTRY_PARAMETERS(protoent))) {
  const auto is_wanted = [&](const protoent& one) { return one.p_proto == number; };
  return Database<protoent>::find(proto_path, is_wanted, entry, room, size, result);
}
BRIDGED(int, getnetbyname_r, (const char* name, ENTRY_PARAMETERS(netent), int* cause)) {
  const auto is_wanted = [&](const netent& one) { return is_called(name, one.n_name, one.n_aliases, strcasecmp); };
  const int status = Database<netent>::find(net_path, is_wanted, entry, room, size, result);
  return with_cause(status, *result, cause);
}
BRIDGED(int, getnetbyaddr_r, (uint32_t number, int family, ENTRY_PARAMETERS(netent), int* cause)) {
  const auto is_wanted = [&](const netent& one) {
    return one.n_net == number && (family == AF_INET || family == AF_UNSPEC);
  };
  const int status = Database<netent>::find(net_path, is_wanted, entry, room, size, result);
  return with_cause(status, *result, cause);
}
BRIDGED(netent*, getnetbyname, (const char* name)) {
  return net_database.with_own_room([&](auto... rest) { return bridged_getnetbyname_r(name, rest..., &h_errno); });
}
BRIDGED(netent*, getnetbyaddr, (uint32_t number, int family)) {
  return net_database.with_own_room(
      [&](auto... rest) { return bridged_getnetbyaddr_r(number, family, rest..., &h_errno); });
}

}  // namespace dlgraft::bridge::from_glibc
