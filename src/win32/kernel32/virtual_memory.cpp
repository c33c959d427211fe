#include "win32/kernel32/virtual_memory.h"

#include <algorithm>
#include <cerrno>
#include <map>

#include "os/address_space.h"
#include "os/thread.h"
#include "win32/arch/windows_processor.h"
#include "win32/kernel32/process.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/module_loader.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD MEM_COMMIT = 0x1000, MEM_RESERVE = 0x2000, MEM_DECOMMIT = 0x4000, MEM_RELEASE = 0x8000,
                MEM_FREE = 0x10000, MEM_PRIVATE = 0x20000, MEM_MAPPED = 0x40000, MEM_RESET = 0x80000,
                MEM_TOP_DOWN = 0x100000, MEM_WRITE_WATCH = 0x200000, MEM_IMAGE = 0x1000000,
                MEM_LARGE_PAGES = 0x20000000;
constexpr DWORD PAGE_GUARD = 0x100;
constexpr DWORD only_reserved = 0;

struct MemoryInformation {
  Address start;
  Address allocation;
  DWORD first_protection;
  SIZE_T size;
  DWORD state;
  DWORD protection;
  DWORD type;
};
static_assert(sizeof(MemoryInformation) == 48);

// Whole pages.
struct Pages {
  Address start;
  Address end;

  static std::optional<Pages> covering(const void* address, size_t size) {
    const Address first = address_of(address);
    if (!fits(first.value, size, INT64_MAX)) return failure(ERROR_INVALID_PARAMETER);
    return Pages{align_down(first, os::page_size()), align_up(first + size, os::page_size())};
  }
  os::MemoryRange range() const { return {pointer_to<std::byte>(start), end - start}; }
};

class Allocation {
 public:
  Allocation(os::Mapping mapping, DWORD type, DWORD protection)
      : mapping_(std::move(mapping)), type_(type), first_protection_(protection) {
    runs_[pages().start] = is_view() ? protection : only_reserved;
    runs_[pages().end] = only_reserved;
  }

  Pages pages() const { return {address_of(mapping_.data()), address_of(mapping_.data()) + mapping_.size()}; }
  bool is_view() const { return type_ == MEM_MAPPED; }
  DWORD protection_at(Address page) const { return std::prev(runs_.upper_bound(page))->second; }

  bool is_committed(Pages asked) const {
    return std::none_of(std::prev(runs_.upper_bound(asked.start)), runs_.lower_bound(asked.end),
                        [](const auto& run) { return run.second == only_reserved; });
  }

  bool commit(Pages changed, DWORD protection) {
    const auto wanted = host_protection(protection);
    if (!wanted) return false;
    const bool copies = (protection & (PAGE_WRITECOPY | PAGE_EXECUTE_WRITECOPY)) != 0;
    if (is_view()) {
      const auto most = host_protection(first_protection_);
      if ((wanted->write && !most->write) || (wanted->execute && !most->execute))
        return failure(ERROR_INVALID_PARAMETER);
    }
    if (copies && !(is_view() && (first_protection_ & (PAGE_WRITECOPY | PAGE_EXECUTE_WRITECOPY)))) {
      return failure(ERROR_INVALID_PARAMETER);
    }
    if (!succeeded(os::protect(changed.range(), *wanted))) return false;
    record(changed, protection);
    return true;
  }

  bool decommit(Pages changed) {
    if (!succeeded(os::map_zeros_over(changed.range(), os::no_access))) return false;
    record(changed, only_reserved);
    return true;
  }

  MemoryInformation describe(Address page) const {
    const DWORD protection = protection_at(page);
    return {page,
            pages().start,
            first_protection_,
            runs_.upper_bound(page)->first - page,
            protection == only_reserved ? MEM_RESERVE : MEM_COMMIT,
            protection,
            type_};
  }

 private:
  void record(Pages changed, DWORD protection) {
    const DWORD following = runs_[changed.end] = protection_at(changed.end);
    runs_.erase(runs_.lower_bound(changed.start), runs_.find(changed.end));
    if (changed.start == pages().start || protection_at(changed.start) != protection) runs_[changed.start] = protection;
    if (changed.end != pages().end && following == protection) runs_.erase(changed.end);
  }

  os::Mapping mapping_;
  DWORD type_;
  DWORD first_protection_;
  std::map<Address, DWORD> runs_;  // the protection from each address on, and an entry for the end
};

constinit os::Mutex regions_mutex;

// By their starts, and under the mutex.
std::map<Address, Allocation>& allocations() {
  static Immortal<std::map<Address, Allocation>> all;
  return *all;
}

Allocation* allocation_at(Address address) {
  const auto after = allocations().upper_bound(address);
  if (after == allocations().begin() || address >= std::prev(after)->second.pages().end) return nullptr;
  return &std::prev(after)->second;
}

Allocation* allocation_holding(Pages pages) {
  Allocation* allocation = allocation_at(pages.start);
  if (allocation == nullptr || pages.end > allocation->pages().end) return failure(ERROR_INVALID_ADDRESS);
  return allocation;
}

Allocation& add(os::Mapping mapping, DWORD type, DWORD protection) {
  const Address start = address_of(mapping.data());
  return allocations().try_emplace(start, std::move(mapping), type, protection).first->second;
}

DWORD windows_protection(os::Protection protection) {
  if (protection.execute)
    return protection.write ? PAGE_EXECUTE_READWRITE : protection.read ? PAGE_EXECUTE_READ : PAGE_EXECUTE;
  return protection.write ? PAGE_READWRITE : protection.read ? PAGE_READONLY : PAGE_NOACCESS;
}

// Memory that no DLL allocated: an image, a stack, or anything of the host's.
std::optional<MemoryInformation> describe_foreign(Address address) {
  const Address page = align_down(address, os::page_size());
  auto region = has_loader() ? loader().region_around(page) : std::nullopt;
  if (!region) region = os::region_around(page);
  if (!region) return failure(ERROR_NOT_SUPPORTED);
  const Address end = std::min(region->end, Address(arch::windows_processor().highest_address + 1));
  if (!region->mapped) return MemoryInformation{page, {}, 0, end - page, MEM_FREE, PAGE_NOACCESS, 0};

  const DWORD protection = windows_protection(region->protection);
  MemoryInformation found{page,
                          region->start,
                          protection,
                          end - page,
                          MEM_COMMIT,
                          protection,
                          region->file_backed ? MEM_MAPPED : MEM_PRIVATE};
  // With large pages, an image may start in the middle of one.
  if (const auto module = has_loader() ? loader().module_at(address) : std::nullopt) {
    found.allocation = address_of(module->image.data());
    found.size = std::min(found.size, align_up(found.allocation + module->image.size(), os::page_size()) - page);
    found.first_protection = PAGE_EXECUTE_WRITECOPY;
    found.type = MEM_IMAGE;
  }
  return found;
}

std::optional<MemoryInformation> describe(Address address) {
  if (address.value > arch::windows_processor().highest_address) return failure(ERROR_INVALID_PARAMETER);
  const Address page = align_down(address, os::page_size());
  Address next_allocation(UINT64_MAX);
  {
    const os::Locked locked(regions_mutex);
    if (const Allocation* allocation = allocation_at(page)) return allocation->describe(page);
    if (const auto next = allocations().upper_bound(page); next != allocations().end()) next_allocation = next->first;
  }
  const Address stack_low = address_of(current_teb().deallocation_stack);
  const Address stack_high = align_up(address_of(current_teb().stack_base), os::page_size());
  if (stack_low != Address() && page >= stack_low && page < stack_high) {
    return MemoryInformation{page,       stack_low,      PAGE_READWRITE, stack_high - page,
                             MEM_COMMIT, PAGE_READWRITE, MEM_PRIVATE};
  }
  auto found = describe_foreign(address);
  if (found) found->size = std::min(found->size, next_allocation - page);
  return found;
}

void* reserve(const void* address, size_t size, DWORD protection, bool commit) {
  const Address start = align_down(address_of(address), allocation_granularity);
  if (address != nullptr && start == Address()) return failure(ERROR_INVALID_PARAMETER);
  auto mapping = reserve_addresses(pointer_to(start), size + (address_of(address) - start));
  if (!mapping) return nullptr;
  const os::Locked locked(regions_mutex);
  Allocation& allocation = add(std::move(*mapping), MEM_PRIVATE, protection);
  const Pages pages = allocation.pages();
  if (!commit || allocation.commit(pages, protection)) return pointer_to(pages.start);
  allocations().erase(pages.start);
  return nullptr;
}

// Older versions of MinGW's start-up code ask for execution too when they patch a DLL's constants, and abort if that is
// refused. So where the system forbids writable code, an image's constants become writable alone.
Result<void> protect_foreign(Pages pages, os::Protection wanted, const MemoryInformation& before) {
  auto changed = os::protect(pages.range(), wanted);
  const bool are_constants =
      before.type == MEM_IMAGE && before.protection == PAGE_READONLY && pages.end - pages.start <= before.size;
  if (!changed && changed.error().code == DLGRAFT_ERROR_PERMISSION_DENIED && wanted.write && are_constants) {
    wanted = os::read_write;
    changed = os::protect(pages.range(), wanted);
  }
  if (changed && has_loader()) loader().note_protection(pages.range(), wanted);
  return changed;
}

template <bool Writing>
BOOL is_bad_pointer(const void* pointer, SIZE_T size) {
  const auto pages = Pages::covering(pointer, size);
  if (size == 0 || !pages) return size != 0;
  for (Address at = pages->start; at < pages->end;) {
    const auto found = describe(at);
    const auto rights = found && found->state == MEM_COMMIT ? host_protection(found->protection) : std::nullopt;
    if (!rights || !(Writing ? rights->write : rights->read)) return TRUE;
    at = at + found->size;
  }
  return FALSE;
}

// The form of `function` that first takes a handle to a process.
template <auto function>
struct InThisProcess;
template <typename Returned, typename... Arguments, Returned (*function)(Arguments...)>
struct InThisProcess<function> {
  static Returned call(HANDLE process, Arguments... arguments) {
    return is_this_process(process) ? function(arguments...) : Returned();
  }
};

}  // namespace

std::optional<os::Protection> host_protection(DWORD protection) {
  constexpr DWORD PAGE_TARGETS_INVALID = 0x40000000;  // concerns control flow guard, which is off
  protection &= ~PAGE_TARGETS_INVALID;
  if (protection & PAGE_GUARD) return failure(ERROR_NOT_SUPPORTED);
  if (!is_power_of_two(protection) || protection > PAGE_EXECUTE_WRITECOPY) return failure(ERROR_INVALID_PARAMETER);
  constexpr DWORD writable = PAGE_READWRITE | PAGE_WRITECOPY | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
  return os::Protection{protection != PAGE_NOACCESS, (protection & writable) != 0, protection >= PAGE_EXECUTE};
}

std::optional<os::Mapping> reserve_addresses(const void* wanted, size_t size) {
  if (size > arch::windows_processor().highest_address) return failure(ERROR_INVALID_PARAMETER);
  auto mapping = wanted != nullptr ? os::Mapping::anonymous_at(address_of(wanted), size, os::no_access)
                                   : os::Mapping::anonymous(size, os::no_access, allocation_granularity);
  if (mapping) return std::move(*mapping);
  return failure(mapping.error().system_error == EEXIST ? ERROR_INVALID_ADDRESS : ERROR_NOT_ENOUGH_MEMORY);
}

void* add_view(os::Mapping view, DWORD protection) {
  const os::Locked locked(regions_mutex);
  return pointer_to(add(std::move(view), MEM_MAPPED, protection).pages().start);
}

size_t size_of_allocation_at(const void* address) {
  const os::Locked locked(regions_mutex);
  const Allocation* allocation = allocation_at(address_of(address));
  return allocation != nullptr ? allocation->pages().range().size() : 0;
}

void* allocate_pages(void* address, SIZE_T size, DWORD type, DWORD protection) {
  if (type & MEM_LARGE_PAGES) return failure(ERROR_PRIVILEGE_NOT_HELD);
  if (type & MEM_WRITE_WATCH) return failure(ERROR_NOT_SUPPORTED);
  type &= ~MEM_TOP_DOWN;
  const auto pages = Pages::covering(address, size);
  if (!pages || !host_protection(protection)) return nullptr;
  if (size == 0 || type == 0 || (type != MEM_RESET && (type & ~(MEM_COMMIT | MEM_RESERVE)))) {
    return failure(ERROR_INVALID_PARAMETER);
  }
  if ((type & MEM_RESERVE) || (address == nullptr && type == MEM_COMMIT)) {
    return reserve(address, size, protection, type & MEM_COMMIT);
  }
  const os::Locked locked(regions_mutex);
  Allocation* allocation = allocation_holding(*pages);
  if (allocation == nullptr) return nullptr;
  if (type == MEM_COMMIT) return allocation->commit(*pages, protection) ? pointer_to(pages->start) : nullptr;
  // A reset spares the pages that it covers only in part.
  const Pages whole{align_up(address_of(address), os::page_size()),
                    align_down(address_of(address) + size, os::page_size())};
  if (whole.start < whole.end && !succeeded(os::discard_contents(whole.range()))) return nullptr;
  return pointer_to(pages->start);
}

BOOL free_pages(void* address, SIZE_T size, DWORD type) {
  const auto pages = Pages::covering(address, size);
  if (!pages || (type != MEM_DECOMMIT && (type != MEM_RELEASE || size != 0))) return failure(ERROR_INVALID_PARAMETER);
  const os::Locked locked(regions_mutex);
  Allocation* allocation = allocation_at(pages->start);
  if (allocation == nullptr || (size == 0 && pages->start != allocation->pages().start)) {
    return failure(ERROR_INVALID_ADDRESS);
  }
  if (allocation->is_view() || pages->end > allocation->pages().end) return failure(ERROR_INVALID_PARAMETER);
  if (type == MEM_DECOMMIT) return allocation->decommit(size == 0 ? allocation->pages() : *pages);
  allocations().erase(pages->start);
  return TRUE;
}

BOOL protect_pages(void* address, SIZE_T size, DWORD protection, DWORD* previous) {
  if (previous == nullptr) return failure(ERROR_NOACCESS);
  const auto pages = Pages::covering(address, size);
  const auto wanted = pages ? host_protection(protection) : std::nullopt;
  if (!wanted) return FALSE;
  if (size == 0) return failure(ERROR_INVALID_PARAMETER);
  const auto before = describe(pages->start);
  if (!before) return FALSE;
  {
    const os::Locked locked(regions_mutex);
    if (allocation_at(pages->start) != nullptr) {
      Allocation* allocation = allocation_holding(*pages);
      if (allocation == nullptr || !allocation->is_committed(*pages)) return failure(ERROR_INVALID_ADDRESS);
      if (!allocation->commit(*pages, protection)) return FALSE;
    } else if (const auto changed = protect_foreign(*pages, *wanted, *before); !changed) {
      return changed.error().system_error == ENOMEM ? failure(ERROR_INVALID_ADDRESS) : failure(changed.error());
    }
  }
  *previous = before->protection;
  return TRUE;
}

SIZE_T query_pages(const void* address, void* information, SIZE_T size) {
  if (size < sizeof(MemoryInformation)) return failure(ERROR_BAD_LENGTH);
  const auto found = describe(address_of(address));
  if (!found) return 0;
  std::memcpy(information, &*found, sizeof *found);
  return sizeof *found;
}

BOOL unmap_view(const void* address) {
  const os::Locked locked(regions_mutex);
  const Allocation* view = allocation_at(address_of(address));
  if (view == nullptr || !view->is_view()) return failure(ERROR_INVALID_ADDRESS);
  allocations().erase(view->pages().start);
  return TRUE;
}

WIN32_EXPORT_AS(kernel32, VirtualAlloc, allocate_pages);
WIN32_EXPORT_AS(kernel32, VirtualFree, free_pages);
WIN32_EXPORT_AS(kernel32, VirtualProtect, protect_pages);
WIN32_EXPORT_AS(kernel32, VirtualQuery, query_pages);
WIN32_EXPORT_AS(kernel32, VirtualAllocEx, InThisProcess<allocate_pages>::call);
WIN32_EXPORT_AS(kernel32, VirtualFreeEx, InThisProcess<free_pages>::call);
WIN32_EXPORT_AS(kernel32, VirtualProtectEx, InThisProcess<protect_pages>::call);
WIN32_EXPORT_AS(kernel32, VirtualQueryEx, InThisProcess<query_pages>::call);
WIN32_EXPORT_AS(kernel32, UnmapViewOfFile, unmap_view);
WIN32_EXPORT_AS(kernel32, UnmapViewOfFileEx, unmap_view);

// Unlike its siblings, it returns the error.
WIN32_EXPORT(kernel32, DWORD, DiscardVirtualMemory, (void* address, SIZE_T size)) {
  if ((address_of(address).value | size) % 0x1000 != 0 || is_bad_pointer<true>(address, size)) {
    return ERROR_INVALID_PARAMETER;
  }
  return allocate_pages(address, size, MEM_RESET, PAGE_NOACCESS) != nullptr ? ERROR_SUCCESS : last_error();
}

WIN32_EXPORT(kernel32, BOOL, ReadProcessMemory,
             (HANDLE process, const void* address, void* buffer, SIZE_T size, SIZE_T* copied)) {
  constexpr DWORD ERROR_PARTIAL_COPY = 299;
  store_if_wanted(copied, 0);
  if (!is_this_process(process)) return FALSE;
  if (is_bad_pointer<false>(address, size)) return failure(ERROR_PARTIAL_COPY);
  if (size != 0) std::memmove(buffer, address, size);
  store_if_wanted(copied, size);
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, VirtualLock, (void* address, SIZE_T size)) {
  const auto pages = Pages::covering(address, size);
  if (!pages) return FALSE;
  if (os::lock_in_memory(pages->range())) return TRUE;
  return failure(is_bad_pointer<false>(address, size) ? ERROR_NOACCESS : ERROR_WORKING_SET_QUOTA);
}

WIN32_EXPORT(kernel32, BOOL, VirtualUnlock, (void* address, SIZE_T size)) {
  const auto pages = Pages::covering(address, size);
  return pages && os::unlock_from_memory(pages->range()) ? TRUE : failure(ERROR_NOT_LOCKED, FALSE);
}

WIN32_EXPORT(kernel32, BOOL, FlushViewOfFile, (const void* address, SIZE_T size)) {
  const auto pages = Pages::covering(address, size);
  const os::Locked locked(regions_mutex);
  const Allocation* view = pages ? allocation_holding(*pages) : nullptr;
  if (view == nullptr || !view->is_view()) return failure(ERROR_INVALID_ADDRESS);
  return succeeded(os::flush_mapping(Pages{pages->start, size == 0 ? view->pages().end : pages->end}.range()));
}

WIN32_EXPORT(kernel32, BOOL, FlushInstructionCache, (HANDLE process, char* code, SIZE_T size)) {
  if (!is_this_process(process)) return FALSE;
  if (code != nullptr) __builtin___clear_cache(code, code + size);
  return TRUE;
}

WIN32_EXPORT_AS(kernel32, IsBadReadPtr, is_bad_pointer<false>);
WIN32_EXPORT_AS(kernel32, IsBadWritePtr, is_bad_pointer<true>);
WIN32_EXPORT(kernel32, SIZE_T, GetLargePageMinimum, ()) { return 0; }

}  // namespace dlgraft::win32
