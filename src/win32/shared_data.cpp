#include "win32/shared_data.h"

#include "os/clock.h"
#include "os/process.h"
#include "os/thread.h"
#include "os/thread_facts.h"
#include "pe/shared_data.h"
#include "win32/arch/windows_processor.h"
#include "win32/kernel32/file_time.h"
#include "win32/kernel32/version.h"
#include "win32/os/faults.h"
#include "win32/os/scheduling.h"

namespace dlgraft::win32 {
namespace {

// KSYSTEM_TIME. A reader takes `high`, `low` and `high_again`, and starts anew unless the two agree. Or it takes the
// first eight bytes at once, which is atomic though they are not aligned: they lie within 16 bytes that are.
struct [[gnu::packed, gnu::aligned(4)]] SharedClock {
  volatile uint64_t low_and_high;
  volatile uint32_t high_again;

  // Readers cannot be instrumented.
  __attribute__((no_sanitize("thread"))) void set(uint64_t value) {
    high_again = high_half(value);
    __asm__ volatile("" ::: "memory");
    low_and_high = value;
  }
};

struct SharedData {
  uint32_t unused;
  uint32_t tick_count_multiplier;  // milliseconds for each tick, above 24 bits of fraction
  SharedClock interrupt_time;
  SharedClock system_time;
  std::byte unnamed_20[0x30 - 0x20];
  WCHAR system_root[MAX_PATH];
  std::byte unnamed_238[0x260 - 0x238];
  uint32_t build_number;
  uint32_t product_type;
  uint32_t is_product_type_valid;
  uint32_t major_version;
  uint32_t minor_version;
  BOOLEAN processor_features[64];
  std::byte unnamed_2b4[0x320 - 0x2b4];
  SharedClock tick_count;
};
static_assert(offsetof(SharedData, interrupt_time) == pe::interrupt_time_offset &&
              offsetof(SharedData, system_time) == pe::system_time_offset &&
              offsetof(SharedData, tick_count) == pe::tick_count_offset &&
              offsetof(SharedData, major_version) == 0x26c);

// Both are written under the loader's lock.
constinit bool has_sought_shared_data = false;
constinit SharedData* shared_data = nullptr;

// The count of those who need the clocks, above the id of the process in which the thread runs, or zero. A forked child
// has no such thread.
constinit std::atomic<uint64_t> ticker_state{0};
constexpr uint64_t one_reader = uint64_t{1} << 32;

constinit std::atomic<bool> is_setting_clocks{false};

void update_clocks() {
  if (is_setting_clocks.exchange(true)) return;
  const uint64_t uptime = os::uptime_ns();
  shared_data->interrupt_time.set(uptime / 100);
  shared_data->system_time.set(static_cast<uint64_t>(file_time_of(os::wall_clock()).ticks()));
  shared_data->tick_count.set(uptime / 1'000'000);
  is_setting_clocks = false;
}

void* keep_time(void*) {
  os::block_all_signals();
  (void)os::set_thread_name(os::kernel_thread_id(), "dlgraft-clocks");
  const uint64_t process = os::process_id();
  for (uint64_t unneeded = process; !ticker_state.compare_exchange_strong(unneeded, 0); unneeded = process) {
    update_clocks();
    os::sleep_ns(1'000'000);
  }
  return nullptr;
}

class ClockReader final : public windows::Registration {
 public:
  ClockReader() { ticker_state += one_reader; }
  ~ClockReader() override { ticker_state -= one_reader; }
};

}  // namespace

void map_shared_data() {
  if (std::exchange(has_sought_shared_data, true)) return;
  static Immortal<os::Mapping> page(
      os::Mapping::if_free(Address(pe::shared_data_address), os::page_size(), os::read_write));
  if (page->size() == 0) return;
  shared_data = new (page->data()) SharedData{};
  shared_data->tick_count_multiplier = 1 << 24;
  std::u16string_view(u"C:\\Windows").copy(shared_data->system_root, MAX_PATH);
  shared_data->build_number = build_number;
  shared_data->product_type = workstation;
  shared_data->is_product_type_valid = TRUE;

  shared_data->major_version = major_version;
  shared_data->minor_version = minor_version;
  for (uint32_t feature = 0; feature < std::size(shared_data->processor_features); ++feature) {
    shared_data->processor_features[feature] = arch::has_windows_processor_feature(feature);
  }
  update_clocks();
}

void catch_up_shared_clocks() {
  if (shared_data != nullptr) update_clocks();
}

Result<std::unique_ptr<windows::Registration>> run_shared_clocks() {
  if (shared_data == nullptr) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "it reads Windows' clocks at ", Hex{pe::shared_data_address},
                ", and the host has something else there");
  }
  auto reader = std::make_unique<ClockReader>();
  const uint64_t process = os::process_id();
  uint64_t state = ticker_state;
  while (!ticker_state.compare_exchange_weak(state, state - state % one_reader + process)) continue;
  if (state % one_reader == process) return reader;
  if (state % one_reader != 0) is_setting_clocks = false;  // by the thread of the parent
  update_clocks();
  auto started = os::start_detached_thread(keep_time, nullptr, 0);
  if (started) return reader;
  ticker_state -= process;
  return started.take_error().about("it reads Windows' clocks, which need a thread");
}

}  // namespace dlgraft::win32
