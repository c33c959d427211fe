// A compiler's driver adds small objects to every link, for what no shared library can supply. This member stands in
// for them.
#include "objects/steps.h"
#include "platform/system_profile.h"

namespace dlgraft::objects {
namespace {

// glibc keeps these out of libc.so.6, since each must tell it which library is calling.
struct Wrapper {
  char name[22];
  char target[22];
  uint8_t handle_argument;
  bool clears_second_argument;
};
constexpr Wrapper glibc_wrappers[] = {{"atexit", "__cxa_atexit", 2, true},
                                      {"at_quick_exit", "__cxa_at_quick_exit", 1, false},
                                      {"pthread_atfork", "__register_atfork", 3, false},
                                      {"__pthread_atfork", "__register_atfork", 3, false}};

class SupportMember {
 public:
  SupportMember(Link& link, Member& member) : link_(link), member_(member) {
    member_.is_support = true;
    member_.sections = {{.member = &member, .name = ".text", .alignment = 16, .part = Part::text},
                        {.member = &member, .name = ".data.rel.ro", .alignment = word, .part = Part::relro},
                        {.member = &member, .name = ".fini_array", .alignment = word, .part = Part::fini_array}};
    for (Section& section : member_.sections) section.priority = support_priority;
    frame_pieces(Part::init, ".init");
    frame_pieces(Part::fini, ".fini");
    add_symbol("__dso_handle", &member_.sections[data], 0);
  }

  // Gives its symbol.
  uint32_t add_function(std::string_view name, const arch::Snippet& snippet, std::string_view target = {}) {
    const uint64_t start = link_.support_code.size();
    const uint32_t callee = target.empty() ? 0 : add_symbol(target, nullptr, 0);
    for (const auto& [offset, type, addend, is_to_handle] :
         std::span(snippet.relocations).first(snippet.relocation_count)) {
      relocate(text, start + offset, is_to_handle ? handle : callee, type, addend);
      uses_handle_ |= is_to_handle;
    }
    link_.support_code.resize(start + snippet.size);
    std::memcpy(&link_.support_code[start], snippet.code.data(), snippet.size);
    const uint32_t symbol = add_symbol(name, &member_.sections[text], start);
    member_.symbols[symbol].type = elf::stt_func;
    member_.symbols[symbol].size = snippet.size;
    return symbol;
  }

  // What the objects have registered under the handle, such as the destructors of C++, runs when they are unloaded.
  // musl's atexit takes no handle, but its handlers must run at the same point among the destructors.
  void finish() {
    if (uses_handle_ || find_undefined(link_, "__dso_handle") != nullptr ||
        find_undefined(link_, "atexit") != nullptr) {
      const uint16_t address = link_.architecture->relocation_type_for(arch::RelocationKind::absolute).number;
      relocate(data, 0, handle, address, 0);
      relocate(fini_array, 0,
               add_function("__dlgraft_finalize", link_.code->call_with_handle(0, false), "__cxa_finalize"), address,
               0);
      member_.sections[data].size = member_.sections[fini_array].size = word;
    }
    member_.sections[text].size = link_.support_code.size();
    member_.sections[text].contents = {link_.support_code.data(), link_.support_code.size()};
    for (size_t index = 0; index < link_.support_relocations.size(); ++index) {
      const std::span entries = link_.support_relocations[index];
      member_.sections[index].relocations = {entries.data(), entries.size_bytes()};
    }
  }

 private:
  static constexpr uint64_t word = sizeof(uint64_t);
  static constexpr size_t text = 0, data = 1, fini_array = 2;
  static constexpr uint32_t handle = 0;

  void frame_pieces(Part part, std::string_view name) {
    const auto has_piece = [&](const Member& other) {
      return std::ranges::count(other.sections, part, &Section::part) != 0;
    };
    if (std::ranges::none_of(link_.members, has_piece)) return;
    for (const bool is_end : {false, true}) {
      const Bytes code(is_end ? link_.code->epilogue : link_.code->prologue);
      member_.sections.push_back({.member = &member_,
                                  .name = name,
                                  .contents = code,
                                  .size = code.size(),
                                  .alignment = is_end ? 1U : 16U,
                                  .priority = is_end ? last_priority : support_priority,
                                  .part = part});
    }
  }

  // With no section it is an import.
  uint32_t add_symbol(std::string_view name, Section* section, uint64_t offset) {
    const bool is_defined = section != nullptr;
    member_.symbols.push_back({.name = name,
                               .member = &member_,
                               .section = section,
                               .value = offset,
                               .kind = is_defined ? Symbol::Kind::in_section : Symbol::Kind::undefined,
                               .binding = static_cast<uint8_t>(is_defined ? elf::stb_weak : elf::stb_global),
                               .other = static_cast<uint8_t>(is_defined ? elf::stv_hidden : elf::stv_default)});
    return static_cast<uint32_t>(member_.symbols.size() - 1);
  }

  void relocate(size_t section, uint64_t offset, uint32_t symbol, uint32_t type, int64_t addend) {
    link_.support_relocations[section].push_back({offset, elf::r_info(symbol, type), addend});
  }

  Link& link_;
  Member& member_;
  bool uses_handle_ = false;
};

}  // namespace

Result<void> add_support(Link& link) {
  Member& member = link.members.emplace_back(Member{.name = "(dlgraft)", .architecture = link.architecture});
  SupportMember support(link, member);
  for (const Wrapper& wrapper : glibc_wrappers) {
    if (link.options.system->is_one_file() || find_undefined(link, wrapper.name) == nullptr) continue;
    support.add_function(wrapper.name,
                         link.code->call_with_handle(wrapper.handle_argument, wrapper.clears_second_argument),
                         wrapper.target);
  }
  for (const auto& [name, symbol] : link.globals) {
    if (!symbol.is_import() || link.code->compiler_helper == nullptr) continue;
    if (const auto helper = link.code->compiler_helper(name.text)) support.add_function(name.text, *helper);
  }
  support.finish();
  return add_symbols(link, member);
}

}  // namespace dlgraft::objects
