#include "loader/prepared/contents.h"

#include "base/digest.h"
#include "loader/state.h"
#include "os/clock.h"
#include "os/memory.h"
#include "os/system.h"

namespace dlgraft::loader::prepared {
namespace {

constexpr int64_t second_ns = 1'000'000'000;
constexpr int64_t kernel_tick_ns = 12'000'000;
constexpr int64_t coarsest_file_time_ns = 2 * second_ns;

}  // namespace

uint64_t ImageContents::file_size() const {
  uint64_t size = align_up(metadata.size(), os::page_size());
  for (const Member& member : members) size += member.pages_size;
  return size;
}

void ImageContents::finish() {
  uint64_t end = align_up(metadata.size(), os::page_size());
  for (Member& member : members) member.pages_offset = std::exchange(end, end + member.pages_size);
  Digest pages_digest;
  for (const Bytes run : pages) {
    for (const uint64_t word : run.as_array<uint64_t>()) pages_digest.add(word);
  }
  magic.copy(header.magic, sizeof header.magic);
  header.version = format_version;
  header.metadata_size = static_cast<uint32_t>(metadata.size());
  header.pages_checksum = pages_digest.value();
  header.file_size = end;
  // The image's time is set further back than any file system rounds.
  header.modified_seconds = (os::realtime_ns() - 2 * coarsest_file_time_ns) / coarsest_file_time_ns * 2;
  header.page_size = static_cast<uint32_t>(os::page_size());
  header.member_count = static_cast<uint32_t>(members.size());
  std::memcpy(metadata.data(), &header, sizeof header);
  std::memcpy(metadata.data() + sizeof header, members.data(), members.size() * sizeof(Member));
  header.metadata_checksum = metadata_checksum(Bytes(metadata));
  std::memcpy(metadata.data(), &header, sizeof header);
  metadata.resize(members.front().pages_offset);
}

Address random_address(uint64_t key, uint64_t draw) {
  uint64_t& secret = state.address_secret;
  if (secret == 0 && !os::random_bytes(std::as_writable_bytes(std::span(&secret, 1)))) return {};
  const uint64_t quarter = std::bit_floor(address_of(&key).value) / 2;
  return Address(quarter + Digest().add(secret).add(key).add(draw).add(secret).value() % quarter);
}

Result<void> check_stamp_is_settled(const link::FileStamp& file) {
  if (file.changed_ns % second_ns != 0 || os::realtime_ns() - file.changed_ns >= coarsest_file_time_ns) return {};
  return fail(DLGRAFT_ERROR_UNSUPPORTED, "has only just changed, on a file system that keeps whole seconds");
}

void outwait_clock_tick(const link::FileStamp& file) {
  const int64_t age_ns = os::realtime_ns() - file.changed_ns;
  if (age_ns < kernel_tick_ns) os::sleep_ns(static_cast<uint64_t>(kernel_tick_ns - std::max<int64_t>(age_ns, 0)));
}

}  // namespace dlgraft::loader::prepared
