// The additive generator of 4.3BSD. musl seeds it otherwise, and has another for rand, so a seed would give other
// numbers.
#include <algorithm>
#include <cstdint>

#include "base/function_ref.h"
#include "bridge/common.h"
#include "bridge/glibc_on_musl/glibc_abi.h"
#include "os/thread.h"

namespace dlgraft::bridge::from_glibc {
namespace {

using glibc::RandomData;

struct Generator {
  size_t least_size;
  int degree;
  int separation;
};
constexpr Generator generators[] = {{8, 0, 0}, {32, 7, 3}, {64, 15, 1}, {128, 31, 3}, {256, 63, 1}};
constexpr int generator_count = std::size(generators);

// The word before the state has its type and its place, for a later setstate.
void note_place(const RandomData& data) {
  if (data.state == nullptr) return;
  data.state[-1] = data.type == 0 ? 0 : static_cast<int32_t>(data.rear - data.state) * generator_count + data.type;
}

void use_state(RandomData& data, char* buffer, int type, int place) {
  const auto [size, degree, separation] = generators[type];
  int32_t* const state = reinterpret_cast<int32_t*>(buffer) + 1;
  data = {type == 0 ? state : state + (place + separation) % degree,
          state + place,
          state,
          type,
          degree,
          separation,
          state + degree};
}

}  // namespace

BRIDGED(int, random_r, (RandomData * data, int32_t* result)) {
  if (data == nullptr || result == nullptr) return failing(EINVAL, -1);
  if (data->type == 0) {
    *result = data->state[0] =
        static_cast<int32_t>((static_cast<uint32_t>(data->state[0]) * 1103515245 + 12345) & INT32_MAX);
    return 0;
  }
  const uint32_t sum = static_cast<uint32_t>(*data->front) + static_cast<uint32_t>(*data->rear);
  *data->front = static_cast<int32_t>(sum);
  *result = static_cast<int32_t>(sum >> 1);
  for (int32_t** place : {&data->front, &data->rear}) {
    if (++*place == data->end) *place = data->state;
  }
  return 0;
}

BRIDGED(int, srandom_r, (unsigned seed, RandomData* data)) {
  if (data == nullptr || data->type < 0 || data->type >= generator_count) return -1;
  data->state[0] = static_cast<int32_t>(std::max(seed, 1U));
  for (int index = 1; index < data->degree; ++index) {
    const int64_t next = int64_t{data->state[index - 1]} * 16807 % INT32_MAX;
    data->state[index] = static_cast<int32_t>(next < 0 ? next + INT32_MAX : next);
  }
  data->front = data->state + data->separation;
  data->rear = data->state;
  for (int32_t unused = 0, round = 0; round < data->degree * 10; ++round) bridged_random_r(data, &unused);
  return 0;
}

BRIDGED(int, initstate_r, (unsigned seed, char* buffer, size_t size, RandomData* data)) {
  const auto count = std::ranges::count_if(generators, [&](const Generator& one) { return size >= one.least_size; });
  if (data == nullptr || count == 0) return failing(EINVAL, -1);
  note_place(*data);
  use_state(*data, buffer, static_cast<int>(count) - 1, 0);
  bridged_srandom_r(seed, data);
  note_place(*data);
  return 0;
}

BRIDGED(int, setstate_r, (char* buffer, RandomData* data)) {
  if (buffer == nullptr || data == nullptr) return failing(EINVAL, -1);
  note_place(*data);
  const int32_t note = *reinterpret_cast<int32_t*>(buffer);
  if (note < 0) return failing(EINVAL, -1);
  use_state(*data, buffer, note % generator_count, note / generator_count);
  return 0;
}

// The generator that all bridged code shares. It gives `use` that one, and returns the state that it had before.
static char* with_shared_generator(FunctionRef<int(RandomData*)> use) {
  static constinit os::Mutex mutex;
  static constinit int32_t first_state[32]{};
  static constinit RandomData data{};
  const os::Locked locked(mutex);
  if (data.state == nullptr) bridged_initstate_r(1, reinterpret_cast<char*>(first_state), sizeof first_state, &data);
  char* const before = reinterpret_cast<char*>(data.state - 1);
  return use(&data) == 0 ? before : nullptr;
}

BRIDGED(long, random, ()) {
  int32_t result = 0;
  with_shared_generator([&](RandomData* data) { return bridged_random_r(data, &result); });
  return result;
}
BRIDGED(void, srandom, (unsigned seed)) {
  with_shared_generator([&](RandomData* data) { return bridged_srandom_r(seed, data); });
}
BRIDGED(char*, initstate, (unsigned seed, char* buffer, size_t size)) {
  return with_shared_generator([&](RandomData* data) { return bridged_initstate_r(seed, buffer, size, data); });
}
BRIDGED(char*, setstate, (char* buffer)) {
  return with_shared_generator([&](RandomData* data) { return bridged_setstate_r(buffer, data); });
}
BRIDGE_ALIAS(rand, random)
BRIDGE_ALIAS(srand, srandom)

BRIDGED(int, rand_r, (unsigned* seed)) {
  unsigned result = 0;
  for (const unsigned bits : {11U, 10U, 10U}) {
    *seed = *seed * 1103515245 + 12345;
    result = result << bits | (*seed >> 16 & ((1U << bits) - 1));
  }
  return static_cast<int>(result);
}

// ---- The reentrant forms of POSIX's generator of 48 bits. ----

static uint64_t next_of_48(uint16_t* state) {
  const uint64_t next = (state[0] | uint64_t{state[1]} << 16 | uint64_t{state[2]} << 32) * 0x5deece66d + 11;
  for (const int part : {0, 1, 2}) state[part] = static_cast<uint16_t>(next >> 16 * part);
  return next << 16 >> 16;
}

BRIDGED(int, srand48_r, (long seed, glibc::Random48Data* data)) {
  *data = {{0x330e, static_cast<uint16_t>(seed), static_cast<uint16_t>(seed >> 16)}, {}, 11, 1, 0x5deece66d};
  return 0;
}
BRIDGED(int, drand48_r, (glibc::Random48Data * data, double* result)) {
  return *result = static_cast<double>(next_of_48(data->state)) * 0x1p-48, 0;
}
BRIDGED(int, lrand48_r, (glibc::Random48Data * data, long* result)) {
  return *result = static_cast<long>(next_of_48(data->state) >> 17), 0;
}
BRIDGED(int, mrand48_r, (glibc::Random48Data * data, long* result)) {
  return *result = static_cast<int32_t>(next_of_48(data->state) >> 16), 0;
}

}  // namespace dlgraft::bridge::from_glibc
