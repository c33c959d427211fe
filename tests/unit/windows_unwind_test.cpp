// The two table interpreters, on any host. tests/seh runs them against real code.
#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "win32/arch/aarch64/windows_unwind.h"
#include "win32/arch/x86_64/windows_unwind.h"
#include "windows/type_names.h"

namespace dlgraft::arch {
namespace {

constexpr uint64_t stack_start = 0x7000;
constexpr uint32_t code_start = 0x100;
constexpr uint32_t data_start = 0x200;

// Each word of the stack holds its own address, so a register shows where it was loaded from.
struct Machine {
  explicit Machine(const std::vector<uint8_t>& unwind_data, const std::vector<uint8_t>& code = {}) {
    std::ranges::copy(code, image.begin() + code_start);
    std::ranges::copy(unwind_data, image.begin() + data_start);
    for (size_t i = 0; i < words.size(); ++i) words[i] = stack_start + 8 * i;
  }

  template <typename Context, typename Function>
  std::optional<UnwoundFrame> unwind(Function function, uint32_t offset, Context& context) const {
    const BytesAt bytes(Bytes(image.data(), image.size()));
    const BytesAt stack(Bytes(words.data(), words.size() * 8), stack_start);
    context.sp() = stack_start;
    return unwind_function(UnwindTables<Function>{bytes, {}}, function, code_start + offset, stack, context);
  }

  std::vector<uint8_t> image = std::vector<uint8_t>(0x400, 0x90);
  std::vector<uint64_t> words = std::vector<uint64_t>(256);
};

constexpr win_x64::RuntimeFunction x64_function{code_start, code_start + 0x40, data_start};
constexpr win_arm64::RuntimeFunction arm64_function{code_start, data_start};

TEST(UnwindX64, AMachineFrameGivesPcAndStack) {
  for (const uint8_t error_code : {uint8_t{0}, uint8_t{1}}) {
    win_x64::Context context{};
    const auto code = static_cast<uint8_t>(0x0a | error_code << 4);
    const auto frame = Machine({1, 1, 2, 0, 1, 0x50, 0, code}).unwind(x64_function, 8, context);
    ASSERT_TRUE(frame);
    EXPECT_TRUE(frame->caller_interrupted);
    EXPECT_EQ(context.r[win_x64::rbp], stack_start);
    EXPECT_EQ(context.pc, stack_start + 8 + 8 * error_code);
    EXPECT_EQ(context.sp(), context.pc + 24);
  }
}

TEST(UnwindX64, TheHandlerServesTheBodyAlone) {
  // push rbx; nop; pop rbx; ret
  const Machine machine({0x19, 1, 1, 0, 1, 0x30, 0, 0, 0x44, 0x01, 0, 0}, {0x53, 0x90, 0x5b, 0xc3});
  for (uint32_t offset = 0; offset < 4; ++offset) {
    win_x64::Context context{};
    const auto frame = machine.unwind(x64_function, offset, context);
    ASSERT_TRUE(frame);
    EXPECT_EQ(frame->handler, offset == 1 ? 0x144u : 0u);
    EXPECT_EQ(frame->handler_data, offset == 1 ? data_start + 12 : 0u);
    EXPECT_EQ(context.pc, stack_start + (offset == 1 || offset == 2 ? 8 : 0));
  }
}

TEST(UnwindX64, AnEntryMayStandForAnother) {
  const Machine machine({0, 1, 0, 0, 0x40, 1, 0, 0, 0x0c, 2, 0, 0, /* its data */ 1, 4, 1, 0, 4, 0x22});
  win_x64::Context context{};
  ASSERT_TRUE(machine.unwind(win_x64::RuntimeFunction{code_start + 8, code_start + 16, data_start + 1}, 8, context));
  EXPECT_EQ(context.pc, stack_start + 24);
}

TEST(UnwindX64, RefusesDamage) {
  const std::vector<std::vector<uint8_t>> damaged = {
      {3, 0, 0, 0},                                              // no such version
      {1, 0, 1, 0, 0, 0x0b},                                     // no such operation
      {1, 0, 1, 0, 0, 0x01},                                     // an operand past the last code
      {1, 0, 2, 0, 0, 0x01, 0xff, 0xff},                         // a frame larger than the stack
      {0x21, 0, 0, 0, 0, 1, 0, 0, 0x40, 1, 0, 0, 0, 2, 0, 0},    // chained to itself
      {0x21, 0, 0, 0, 0, 1, 0, 0, 0x40, 1, 0, 0, 5, 2, 0, 0},    // chained to an entry that stands for itself
      {0x21, 0, 0, 0, 0, 1, 0, 0, 0x40, 1, 0, 0, 0, 0, 0, 0x70}  // chained out of the image
  };
  for (const auto& data : damaged) {
    win_x64::Context context{};
    EXPECT_FALSE(Machine(data).unwind(x64_function, 8, context)) << testing::PrintToString(data);
  }
}

// A record of 16 instructions without an epilogue.
std::vector<uint8_t> arm64_record(std::vector<uint8_t> codes) {
  codes.resize(align_up(codes.size() + 1, 4), 0xe4);
  codes.insert(codes.begin(), {16, 0, 0, static_cast<uint8_t>(codes.size() / 4 << 3)});
  return codes;
}

TEST(UnwindArm64, SavesOfAnyRegister) {
  win_arm64::Context context{};
  // str x3, [sp, 40]; and before it stp q8, q9, [sp, -64]!
  ASSERT_TRUE(Machine(arm64_record({0xe7, 3, 5, 0xe7, 0x68, 0x83})).unwind(arm64_function, 32, context));
  EXPECT_EQ(context.x[3], stack_start + 40);
  EXPECT_EQ(context.v[8].high, stack_start + 8);
  EXPECT_EQ(context.v[9].low, stack_start + 16);
  EXPECT_EQ(context.sp(), stack_start + 64);
}

TEST(UnwindArm64, TheNextPairAfterTheIntegersIsOfFloats) {
  win_arm64::Context context{};
  ASSERT_TRUE(Machine(arm64_record({0xe6, 0xca, 0x00})).unwind(arm64_function, 32, context));
  EXPECT_EQ(context.x[28], stack_start + 8);
  EXPECT_EQ(context.v[9].low, stack_start + 24);
}

TEST(UnwindArm64, AFragmentHasItsFunctionsFrameFromTheStart) {
  win_arm64::Context context{};
  ASSERT_TRUE(Machine(arm64_record({0x01, 0xe5, 0x81})).unwind(arm64_function, 0, context));
  EXPECT_EQ(context.pc, stack_start + 8);
  EXPECT_EQ(context.sp(), stack_start + 16);
  const win_arm64::RuntimeFunction packed{code_start, 2 | 16 << 2 | 1 << 21 | 1 << 23};
  ASSERT_TRUE(Machine({}).unwind(packed, 0, context));
  EXPECT_EQ(context.pc, stack_start);
}

TEST(UnwindArm64, AMachineFrameGivesPcAndStack) {
  win_arm64::Context context{};
  const auto frame = Machine(arm64_record({0x02, 0xe9})).unwind(arm64_function, 32, context);
  ASSERT_TRUE(frame);
  EXPECT_TRUE(frame->caller_interrupted);
  EXPECT_EQ(context.sp(), stack_start + 32);
  EXPECT_EQ(context.pc, stack_start + 40);
}

TEST(UnwindArm64, EachOfSeveralEpiloguesIsFound) {
  // An extended header and a handler. Two allocations, whose epilogues are at instructions 4 and 10.
  const Machine machine({16, 0, 0x10, 0, 2, 0, 1, 0, 4, 0, 0, 0, 10, 0, 0, 0, 0x01, 0x02, 0xe4, 0xe4, 0x44, 1, 0, 0});
  const uint64_t allocated[] = {0, 32, 48, 48, 48, 32, 0, 48, 48, 48, 48, 32, 0, 48};
  for (uint32_t i = 0; i < std::size(allocated); ++i) {
    win_arm64::Context context{};
    const auto frame = machine.unwind(arm64_function, i * 4, context);
    ASSERT_TRUE(frame);
    EXPECT_EQ(context.sp() - stack_start, allocated[i]) << i;
    EXPECT_EQ(frame->handler, allocated[i] == 48 && i != 4 && i != 10 ? 0x144u : 0u) << i;
  }
}

TEST(UnwindArm64, RefusesDamage) {
  const std::vector<std::vector<uint8_t>> damaged = {
      {16, 0, 4, 8},                                 // no such version
      arm64_record({0xf8}),                          // no such code
      arm64_record({0xd3, 0xc0}),                    // x34
      arm64_record({0xe0, 0xff, 0xff, 0xff, 0x81}),  // a frame larger than the stack
      {16, 0, 0, 0, 0xff, 0xff, 1, 0}                // more epilogues than the image has room for
  };
  for (const auto& data : damaged) {
    win_arm64::Context context{};
    EXPECT_FALSE(Machine(data).unwind(arm64_function, 32, context)) << testing::PrintToString(data);
  }
}

// Whatever the bytes, an unwinder ends, and writes nothing but the context. The sanitizers make this stricter.
template <typename Context, typename Function>
void unwind_random_tables(Function (*prepare)(Machine&, uint32_t random)) {
  std::mt19937 random(7);
  Machine machine({});
  int accepted = 0;
  constexpr int rounds = 20000;
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < 24; ++i) {
      machine.image[code_start + i] = static_cast<uint8_t>(random());
      machine.image[data_start + i] = static_cast<uint8_t>(random());
    }
    Context contexts[3] = {};
    const Function function = prepare(machine, static_cast<uint32_t>(random()));
    accepted += machine.unwind(function, static_cast<uint32_t>(random() % 24), contexts[1]) ? 1 : 0;
    ASSERT_EQ(Bytes(&contexts[0], sizeof(Context)).as_text(), Bytes(&contexts[2], sizeof(Context)).as_text());
  }
  EXPECT_GT(accepted, rounds / 20);
  EXPECT_LT(accepted, rounds - rounds / 20);
}

TEST(UnwindX64, SurvivesRandomTables) {
  unwind_random_tables<win_x64::Context>(+[](Machine& machine, uint32_t random) {
    machine.image[data_start] = static_cast<uint8_t>((random & 0x38) | (1 + random % 2));
    machine.image[data_start + 2] %= 10;
    return x64_function;
  });
}

TEST(UnwindArm64, SurvivesRandomTables) {
  unwind_random_tables<win_arm64::Context>(+[](Machine& machine, uint32_t random) {
    machine.image[data_start + 2] &= 0xf3;
    machine.image[data_start + 3] &= 0x19;
    return win_arm64::RuntimeFunction{code_start, random % 4 == 0 ? data_start : random};
  });
}

std::string readable(std::string_view name) {
  return dlgraft::windows::readable_type_name(name, dlgraft::windows::TypeStyle::brief);
}

TEST(MsvcTypeNames, AreReadable) {
  EXPECT_EQ(readable(".?AV?$basic_string@DU?$char_traits@D@std@@V?$allocator@D@2@@std@@"),
            "std::basic_string<char,std::char_traits<char>,std::allocator<char> >");
  EXPECT_EQ(readable(".?AUError@?A0x1234abcd@@"), "`anonymous namespace'::Error");
  EXPECT_EQ(readable(".PEAY02H"), "int (*)[3]");
  EXPECT_EQ(readable(".?AV?$tuple@$$V@std@@"), "std::tuple<>");
}

TEST(MsvcTypeNames, ThatMakeNoSenseStayAsTheyAre) {
  std::string deep = ".";
  std::string doubling = ".?AV?$a@V?$b@H@@";
  for (int i = 0; i < 10000; ++i) deep += "PEA";
  for (int i = 0; i < 10000; ++i) doubling += "V1111111@";
  for (const std::string& name :
       {std::string(), std::string(".?AVx"), std::string(".?AV7@"), deep + "H", doubling + "@@"}) {
    EXPECT_EQ(readable(name), name);
  }
  const std::string whole = ".?AV?$function@$$A6AHPEBDAEAY01U?$pair@H$0?BA@@std@@1ZZ@std@@";
  EXPECT_NE(readable(whole), whole);
  for (size_t size = 0; size < whole.size(); ++size) EXPECT_EQ(readable(whole.substr(0, size)), whole.substr(0, size));
}

}  // namespace
}  // namespace dlgraft::arch
