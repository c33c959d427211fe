// Code and data that reach the host's variables by a 32-bit offset.
#include <sys/mman.h>

#include <array>

#include "objects/host.h"

namespace dlgraft::test {
namespace {

constexpr size_t gibibyte = size_t{1} << 30;

// Free addresses but for two variables, which lie `distance` apart. Each starts with the number 21. They are far
// below where the kernel would map next.
class TwoVariables {
 public:
  explicit TwoVariables(size_t distance) {
    const size_t size = distance + 4 * gibibyte;
    one = static_cast<char*>(mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    if (one == MAP_FAILED) throw std::bad_alloc();
    another = one + distance;
    munmap(one + page, distance - page);
    munmap(another + page, size - distance - page);
    for (char* const variable : {one, another}) {
      mprotect(variable, page, PROT_READ | PROT_WRITE);
      *variable = 21;
    }
  }
  TwoVariables(const TwoVariables&) = delete;
  ~TwoVariables() {
    for (char* const variable : {one, another}) munmap(variable, page);
  }

  Result<Library> load_their_user(const std::string& name) const {
    return Library::load(object_path(name),
                         Options().define_symbol("one_variable", one).define_symbol("another_variable", another));
  }

  char* one;
  char* another;

 private:
  static constexpr size_t page = 1 << 16;
};

TEST(Placement, WithinReachOfTheVariables) {
  const TwoVariables variables(gibibyte);
  const auto offsets = variables.load_their_user("two_offsets.o").value().symbol<int32_t>("offsets").value();
  const auto target_of = [](int32_t* offset) { return reinterpret_cast<char*>(offset) + *offset; };
  EXPECT_EQ(target_of(offsets.get()), variables.one);
  EXPECT_EQ(target_of(offsets.get() + 1), variables.another);
}

TEST(Placement, DataCannotReachVariablesTooFarApart) {
  EXPECT_TRUE(is_refused(TwoVariables(5 * gibibyte).load_their_user("two_offsets.o"), DLGRAFT_ERROR_UNSUPPORTED,
                         {"_variable", "-fPIC"}));
}

TEST(Placement, CodeReachesVariablesAtAnyDistance) {
  for (const size_t distance : {gibibyte, 5 * gibibyte}) {
    const TwoVariables variables(distance);
    const Library library = variables.load_their_user("two_variables.o").value();
    EXPECT_STREQ(call<const char*>(library, "check_one_variable", variables.one), "ok") << distance;
    EXPECT_STREQ(call<const char*>(library, "check_another_variable", variables.another), "ok") << distance;
  }
}

TEST(Placement, ManyCopiesFindRoomNearTheHostsData) {
  const std::string bytes = read_file(object_path("gcc_pie_O2/c.a"));
  std::vector<Library> copies;
  host_value = 0;
  for (int count = 1; count <= 100; ++count) {
    copies.push_back(load_bytes(bytes).value());
    ASSERT_EQ(call(copies.back(), "add_to_host_value", 1), count);
  }
}

}  // namespace
}  // namespace dlgraft::test
