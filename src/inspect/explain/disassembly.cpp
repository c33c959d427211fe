#include "inspect/explain/disassembly.h"

#include <capstone/capstone.h>

#include <algorithm>

#include "arch/architecture.h"
#include "base/function_ref.h"
#include "base/lifetime.h"
#include "base/text.h"

namespace dlgraft::inspect::explain {
namespace {

// Decoding all of a large library would take seconds. So a quick scan names suspects, and only the bytes around each
// are decoded. x86-64 code that is entered at a wrong byte soon falls into step, except in a table of stubs, which
// repeats. So each start within one stub's length is tried.
constexpr uint64_t longest_stub = 16;
constexpr uint64_t window_lead = 96;
constexpr uint64_t window_size = 192;

// A reference, among the instructions around it.
struct Sighting {
  Listing window;
  size_t at = 0;  // the instruction that refers

  bool starts_with(size_t index, std::string_view text) const {
    return index < window.size() && window[index].text.starts_with(text);
  }
  Listing cut(size_t from, size_t to) const {
    return {window.begin() + static_cast<ptrdiff_t>(from),
            window.begin() + static_cast<ptrdiff_t>(std::min(to + 1, window.size()))};
  }
};

// What differs between the instruction sets.
struct InstructionSet {
  cs_arch capstone_architecture;
  cs_mode capstone_mode;
  uint64_t step;
  bool (*is_suspect)(const Code& code, uint64_t offset, LinkAddress target);
  std::optional<LinkAddress> (*target_of)(const Code& code, const cs_insn& instruction);
  Listing (*stub_at)(const Sighting& sighting);
  Listing (*use_at)(const Sighting& sighting);
};

namespace x86 {

// A displacement counts from the end of its instruction, where an immediate of up to four bytes may follow it.
bool is_suspect(const Code& code, uint64_t offset, LinkAddress target) {
  const auto displacement = code.bytes.read<int32_t>(offset);
  return displacement && target - (code.address + offset + 4 + static_cast<uint64_t>(*displacement)) <= 4;
}

std::optional<LinkAddress> target_of(const Code&, const cs_insn& instruction) {
  const cs_detail& detail = *instruction.detail;
  const bool is_branch = std::ranges::count(std::span(detail.groups, detail.groups_count), CS_GRP_BRANCH_RELATIVE) != 0;
  for (const cs_x86_op& operand : std::span(detail.x86.operands, detail.x86.op_count)) {
    if (operand.type == X86_OP_IMM && is_branch) return LinkAddress(static_cast<uint64_t>(operand.imm));
    if (operand.type == X86_OP_MEM && operand.mem.base == X86_REG_RIP) {
      return LinkAddress(instruction.address + instruction.size + static_cast<uint64_t>(operand.mem.disp));
    }
  }
  return std::nullopt;
}

// No ordinary code leads up to the jump of a stub: that would be a tail call.
Listing stub_at(const Sighting& sighting) {
  if (!sighting.starts_with(sighting.at, "jmp qword") && !sighting.starts_with(sighting.at, "bnd jmp qword")) {
    return {};
  }
  size_t first = sighting.at;
  if (sighting.starts_with(first - 1, "mov r11d")) --first;  // mold passes the slot's number there
  if (sighting.starts_with(first - 1, "endbr64")) --first;
  constexpr std::string_view ends[] = {"jmp", "bnd jmp", "ret", "nop", "int3", "ud2", "add byte ptr [rax], al"};
  if (first != 0 && std::ranges::none_of(ends, [&](auto end) { return sighting.starts_with(first - 1, end); })) {
    return {};
  }
  const bool has_lazy_part =
      sighting.starts_with(sighting.at + 1, "push") && sighting.starts_with(sighting.at + 2, "jmp 0x");
  return sighting.cut(first, sighting.at + (has_lazy_part ? 2 : 0));
}

// After a load, the next instruction usually shows what it was for.
Listing use_at(const Sighting& sighting) {
  const bool is_load = sighting.starts_with(sighting.at, "mov") || sighting.starts_with(sighting.at, "lea");
  return sighting.cut(sighting.at, sighting.at + (is_load ? 1 : 0));
}

}  // namespace x86

namespace arm64 {

constexpr uint64_t step = 4;
constexpr uint64_t longest_pair = 16 * step;  // from an adrp to the instruction that completes its address

constexpr uint64_t sign_extend(uint64_t field, unsigned bits) {
  const uint64_t sign = uint64_t{1} << (bits - 1);
  return ((field & (2 * sign - 1)) ^ sign) - sign;
}

uint32_t word_at(const Code& code, uint64_t offset) { return code.bytes.read<uint32_t>(offset).value_or(0); }

// The offset of the adrp that gives the instruction at `offset` its base register.
std::optional<uint64_t> adrp_before(const Code& code, uint64_t offset) {
  const uint32_t base = word_at(code, offset) >> 5 & 31;
  for (uint64_t back = step; back <= std::min(offset, longest_pair); back += step) {
    if ((word_at(code, offset - back) & 0x9f00001f) == (0x90000000 | base)) return offset - back;
  }
  return std::nullopt;
}

std::optional<LinkAddress> target_at(const Code& code, uint64_t offset) {
  const uint32_t word = word_at(code, offset);
  if ((word & 0x7c000000) == 0x14000000) return code.address + offset + sign_extend(word, 26) * step;  // b, bl
  const bool is_load = (word & 0xffc00000) == 0xf9400000;                                              // ldr Xt
  const bool is_add = (word & 0xffc00000) == 0x91000000;
  const auto adrp = is_load || is_add ? adrp_before(code, offset) : std::nullopt;
  if (!adrp) return std::nullopt;
  const uint32_t high = word_at(code, *adrp);
  const uint64_t pages = sign_extend((high >> 5 & 0x7ffff) << 2 | (high >> 29 & 3), 21);
  return align_down(code.address + *adrp, 4096) + pages * 4096 + (word >> 10 & 0xfff) * (is_load ? 8 : 1);
}

bool is_suspect(const Code& code, uint64_t offset, LinkAddress target) { return target_at(code, offset) == target; }

std::optional<LinkAddress> target_of(const Code& code, const cs_insn& instruction) {
  return target_at(code, LinkAddress(instruction.address) - code.address);
}

// The ABI sets x16 and x17 aside for stubs.
Listing stub_at(const Sighting& sighting) {
  for (size_t first = sighting.at - 2; first != sighting.at; ++first) {
    if (!sighting.starts_with(first, "adrp x16")) continue;
    for (size_t last = first + 2; last <= first + 4; ++last) {
      if (!sighting.starts_with(last, "br x16") && !sighting.starts_with(last, "br x17")) continue;
      return sighting.cut(sighting.starts_with(first - 1, "bti c") ? first - 1 : first, last);
    }
  }
  return {};
}

Listing use_at(const Sighting& sighting) {
  if (sighting.starts_with(sighting.at, "b")) return sighting.cut(sighting.at, sighting.at);
  size_t first = sighting.at;
  const auto register_in = [&](size_t index, unsigned shift) {
    return sighting.window[index].bytes.read<uint32_t>(0).value_or(0) >> shift & 31;
  };
  while (first != 0 && !(sighting.starts_with(first, "adrp") && register_in(first, 0) == register_in(sighting.at, 5))) {
    --first;
  }
  return sighting.cut(first, sighting.at + (sighting.starts_with(sighting.at + 2, "blr") ? 2 : 1));
}

}  // namespace arm64

const InstructionSet& instruction_set_of(const arch::Architecture& architecture) {
  static constexpr InstructionSet x86_64{CS_ARCH_X86,    CS_MODE_64,   1,          x86::is_suspect,
                                         x86::target_of, x86::stub_at, x86::use_at};
  static constexpr InstructionSet aarch64{CS_ARCH_ARM64,    CS_MODE_ARM,    arm64::step,  arm64::is_suspect,
                                          arm64::target_of, arm64::stub_at, arm64::use_at};
  return &architecture == &arch::x86_64 ? x86_64 : aarch64;
}

class Decoder : Pinned {
 public:
  explicit Decoder(const InstructionSet& set, bool finds_targets = true) : set_(set) {
    if (cs_open(set.capstone_architecture, set.capstone_mode, &handle_) != CS_ERR_OK) return;
    if (finds_targets) cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
    instruction_ = cs_malloc(handle_);
  }
  ~Decoder() {
    if (instruction_ != nullptr) cs_free(instruction_, 1);
    cs_close(&handle_);
  }

  uint64_t step() const { return set_.step; }

  Listing decode(const Code& code, uint64_t offset, uint64_t end) {
    Listing listing;
    while (offset < std::min<uint64_t>(end, code.bytes.size())) {
      std::optional<Instruction> instruction = at(code, offset);
      offset += instruction ? instruction->bytes.size() : set_.step;
      if (!instruction) continue;
      instruction->refers_to = set_.target_of(code, *instruction_);
      listing.push_back(std::move(*instruction));
    }
    return listing;
  }

  // Zero if no instruction starts there.
  uint64_t length_at(const Code& code, uint64_t offset) {
    const Bytes rest = code.bytes.from(offset);
    const auto* bytes = reinterpret_cast<const uint8_t*>(rest.data());
    size_t size = rest.size();
    uint64_t address = (code.address + offset).value;
    const bool is_valid =
        instruction_ != nullptr && size != 0 && cs_disasm_iter(handle_, &bytes, &size, &address, instruction_);
    return is_valid ? instruction_->size : 0;
  }

  std::optional<Instruction> at(const Code& code, uint64_t offset) {
    const uint64_t length = length_at(code, offset);
    if (length == 0) return std::nullopt;
    return Instruction{code.address + offset, *code.bytes.slice(offset, length), text()};
  }

 private:
  std::string text() const {
    const std::string_view operands = instruction_->op_str;
    std::string text = concat(instruction_->mnemonic, operands.empty() ? "" : " ", operands);
    if (text == "hint #0x22") return "bti c";  // Capstone 4 predates it
    return text;
  }

  const InstructionSet& set_;
  csh handle_ = 0;
  cs_insn* instruction_ = nullptr;
};

// Nothing if no instruction that covers `offset` refers to `target`.
std::optional<Sighting> confirm(Decoder& decoder, const Code& code, uint64_t offset, LinkAddress target) {
  for (uint64_t lead = window_lead; lead > window_lead - longest_stub; lead -= decoder.step()) {
    const uint64_t start = offset - std::min(offset, lead);
    Listing window = decoder.decode(code, start, start + window_size);
    for (size_t at = 0; at < window.size(); ++at) {
      const bool covers = code.address + offset - window[at].address < window[at].bytes.size();
      if (covers && window[at].refers_to == target) return Sighting{std::move(window), at};
    }
  }
  return std::nullopt;
}

// The first listing that `extract` makes of a reference to `target`.
Listing search(const InstructionSet& set, std::span<const Code> all_code, LinkAddress target,
               FunctionRef<Listing(const Sighting&)> extract) {
  Decoder decoder(set);
  for (const Code& code : all_code) {
    for (uint64_t offset = 0; offset < code.bytes.size(); offset += set.step) {
      if (!set.is_suspect(code, offset, target)) continue;
      const auto sighting = confirm(decoder, code, offset, target);
      if (Listing listing = sighting ? extract(*sighting) : Listing(); !listing.empty()) return listing;
    }
  }
  return {};
}

}  // namespace

struct Disassembler::State {
  Decoder decoder;
};

Disassembler::Disassembler(const arch::Architecture& architecture)
    : state_(new State{Decoder(instruction_set_of(architecture), false)}) {}

Disassembler::~Disassembler() = default;

std::optional<Instruction> Disassembler::at(const Code& code, uint64_t offset) {
  return state_->decoder.at(code, offset);
}

uint64_t Disassembler::start_of(const Code& code, uint64_t known_start, uint64_t offset) {
  Decoder& decoder = state_->decoder;
  if (decoder.step() != 1) return align_down(offset, decoder.step());
  for (uint64_t start = known_start;;) {
    const uint64_t end = start + std::max<uint64_t>(decoder.length_at(code, start), 1);
    if (end > offset) return start;
    start = end;
  }
}

Listing find_stub(const arch::Architecture& architecture, std::span<const Code> code, LinkAddress slot) {
  const InstructionSet& set = instruction_set_of(architecture);
  return search(set, code, slot, [&](const Sighting& sighting) { return set.stub_at(sighting); });
}

Listing find_use(const arch::Architecture& architecture, std::span<const Code> code, LinkAddress target) {
  const InstructionSet& set = instruction_set_of(architecture);
  return search(set, code, target, [&](const Sighting& sighting) {
    return set.stub_at(sighting).empty() ? set.use_at(sighting) : Listing();
  });
}

}  // namespace dlgraft::inspect::explain
