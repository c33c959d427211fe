// What the reader makes of archives, sound and damaged.
#include <filesystem>
#include <random>

#include "archives/archives.h"

namespace dlgraft::test {
namespace {

struct Tool {
  const char* name;
  const char* script;  // makes app.zip of the folder lib
};

class RealTools : public Archives, public testing::WithParamInterface<Tool> {};

TEST_P(RealTools, WriteArchivesThatLoad) {
  folder_.write("lib/libuser.so", read_file(user));
  folder_.write("lib/libcounter.so.1.0", read_file(counter));
  std::filesystem::create_symlink("libcounter.so.1.0", folder_ / "lib/libcounter.so.1");
  const Finished made =
      run({"sh", "-ec", std::string("cd \"$0\"; ") + GetParam().script + "; rm -r lib", folder_.path()});
  ASSERT_EQ(made.status, 0) << made;
  const Library library = open(folder_ / "app.zip!/lib/libuser.so");
  EXPECT_EQ(call(library, "run"), 101);
  EXPECT_EQ(library.path(), folder_ / "app.zip!/lib/libuser.so");
  EXPECT_EQ(library.origin(), DLGRAFT_ORIGIN_FILE);
}

const Tool tools[] = {
    {"Zip", "zip -qr app.zip lib"},
    {"ZipStored", "zip -qr0 app.zip lib"},
    {"ZipWithLinks", "zip -qry app.zip lib"},
    {"ZipWithoutFolders", "zip -qrD app.zip lib"},
    {"Zip64", "zip -qr -fz app.zip lib"},
    {"DataDescriptors", "zip -qr - lib | cat > app.zip"},
    {"LongComment", "zip -qr app.zip lib; seq 9000 | zip -qz app.zip"},
    {"BytesInFront", "zip -qr plain.zip lib; cat /bin/sh plain.zip > app.zip"},
    {"BytesInFrontOfZip64", "zip -qr -fz plain.zip lib; cat /bin/sh plain.zip > app.zip"},
    {"BytesInFrontWithOffsetsAdjusted", "zip -qr plain.zip lib; cat /bin/sh plain.zip > app.zip; zip -qA app.zip"},
    {"Updated", "zip -qr app.zip lib; zip -qd app.zip lib/libuser.so; zip -qg app.zip lib/libuser.so"},
    {"Bsdtar", "bsdtar --format zip -cf app.zip ./lib"},
    {"BsdtarPaddedToBlocks", "bsdtar --format zip --options zip:zip64 -cf - lib | cat > app.zip"},
    {"SevenZip", "7z a -tzip -mx9 -snl app.zip lib"},
    {"Python", "python3 -m zipfile -c app.zip lib"},
};
INSTANTIATE_TEST_SUITE_P(, RealTools, testing::ValuesIn(tools), [](const auto& tool) { return tool.param.name; });

TEST_F(Archives, OnlyAPageAlignedStoredEntryIsMapped) {
  const auto is_mapped_when = [&](Words arguments, const std::string& name) {
    arguments.push_back("libcounter.so.1=" + counter);
    const Library library = open(pack(arguments, name) + "!/libcounter.so.1");
    EXPECT_EQ(call(library, "run"), 8);
    return is_mapped(folder_ / name);
  };
  EXPECT_TRUE(is_mapped_when({"--align=65536"}, "aligned.zip"));
  EXPECT_FALSE(is_mapped_when({}, "stored.zip"));
  EXPECT_FALSE(is_mapped_when({"--align=65536", "--method=deflated"}, "deflated.zip"));
}

TEST_F(Archives, TakesEveryWideFieldAndMoreEntriesThanTheNarrowCount) {
  EXPECT_EQ(call(open(pack({"--zip64", "a=" + user, "b.so=" + counter}) + "!/b.so"), "run"), 8);
  EXPECT_EQ(call(open(pack({"--filler=66000", "b.so=" + counter}, "many.zip") + "!/b.so"), "run"), 8);
}

TEST_F(Archives, ACommentMayLookLikeTheEnd) {
  std::string bytes = read_file(pack({"--comment=" + std::string(40, 'x'), "a.so=" + counter}));
  bytes.replace(bytes.size() - 30, 22, std::string("PK\5\6") + std::string(18, '\0'));
  EXPECT_EQ(call(open(folder_.write("commented.zip", bytes) + "!/a.so"), "run"), 8);
}

TEST_F(Archives, BackslashesSeparateOnlyWhereWindowsWroteThem) {
  EXPECT_EQ(call(open(pack({"--windows", "lib\\a.so=" + counter}) + "!/lib/a.so"), "run"), 8);
  EXPECT_EQ(call(open(pack({"lib\\a.so=" + counter}, "unix.zip") + "!/lib\\a.so"), "run"), 8);
}

TEST_F(Archives, TheLastOfTwoEntriesWithOneNameCounts) {
  EXPECT_EQ(call(open(pack({"a.so=" + counter, "a.so=" + other_counter}) + "!/a.so"), "counter_version"), 2);
}

TEST_F(Archives, LinksStayInsideTheArchive) {
  folder_.write("outside.so", read_file(counter));
  const std::string zip = pack({"--method=deflated", "v1/a.so=" + counter, "current->v1", "x/b.so->../current/a.so",
                                "up.so->../outside.so", "root.so->" + counter, "hen->egg", "egg->hen"});
  EXPECT_EQ(open(zip + "!/x/b.so").get(), open(zip + "!/v1/a.so").get());
  for (const char* name : {"up.so", "root.so", "../outside.so", "v1/a.so/more"}) {
    EXPECT_EQ(failure(zip + "!/" + name).code(), DLGRAFT_ERROR_FILE_NOT_FOUND) << name;
  }
  EXPECT_CONTAINS(failure(zip + "!/up.so").message(), "dangling symbolic link");
  EXPECT_CONTAINS(failure(zip + "!/hen").message(), "go round in a circle");
}

TEST_F(Archives, AWrongPathIsExplained) {
  const std::string inner = pack({"a.so=" + counter}, "inner.zip");
  const std::string zip = pack({"lib/a.so=" + counter, "inner.zip=" + inner});
  EXPECT_EQ(failure(zip + "!/a.so").message(), zip + "!/a.so: the archive has no such entry; it has lib/a.so");
  EXPECT_CONTAINS(failure(zip + "!/lib").message(), "it is a folder");
  EXPECT_CONTAINS(failure(zip + "!/inner.zip!/a.so").message(), "an archive inside an archive is not opened");
  EXPECT_CONTAINS(failure(zip).message(), "FILE.zip!/plugin.so");
  EXPECT_CONTAINS(failure(counter + "!/a.so").message(), "is not a ZIP archive");
  EXPECT_EQ(failure(folder_ / "absent.zip!/a.so").code(), DLGRAFT_ERROR_FILE_NOT_FOUND);
  EXPECT_EQ(failure(pack({}, "empty.zip") + "!/a.so").code(), DLGRAFT_ERROR_FILE_NOT_FOUND);
}

TEST_F(Archives, WhatCannotBeUnpackedIsNamed) {
  folder_.write("a.so", read_file(counter));
  folder_.write("noise", read_file("/bin/sh"));
  const char* const script =
      "cd \"$0\"; zip -q -P secret old.zip a.so; 7z a -tzip -mem=AES256 -psecret aes.zip a.so; "
      "7z a -tzip -mm=Deflate64 wide.zip a.so; zip -q0 -s 64k split.zip noise a.so";
  ASSERT_EQ(run({"sh", "-ec", script, folder_.path()}).status, 0);
  pack({"--method=bzip2", "a.so=" + counter}, "bzip2.zip");
  pack({"--comment=dlgraft bundle 12", "a.so=" + counter}, "later.zip");
  for (const auto& [name, words] : {std::pair{"old.zip", "it is encrypted"},
                                    {"aes.zip", "it is encrypted"},
                                    {"wide.zip", "compressed with Deflate64"},
                                    {"bzip2.zip", "compressed with bzip2"},
                                    {"split.zip", "split over several files"},
                                    {"later.zip", "format 12, which takes a later dlgraft"}}) {
    const Error error = failure(folder_ / name + "!/a.so");
    EXPECT_EQ(error.code(), DLGRAFT_ERROR_UNSUPPORTED) << name;
    EXPECT_CONTAINS(error.message(), words);
  }
}

class Damage : public Archives {
 protected:
  static constexpr size_t crc = 16, packed_size = 20, size = 24, header_offset = 42;

  std::string archive_with(const std::string& method) const {
    return read_file(pack({"--method=" + method, "a.so=" + counter}));
  }

  static std::string with_field(std::string bytes, size_t field, uint32_t value) {
    std::memcpy(&bytes[bytes.rfind("PK\1\2") + field], &value, sizeof value);
    return bytes;
  }

  void expect(const std::string& bytes, dlgraft_status code, const char* words) {
    const Error error = failure(folder_.write(std::to_string(++count_) + ".zip", bytes) + "!/a.so");
    EXPECT_EQ(error.code(), code) << error.message();
    EXPECT_CONTAINS(error.message(), words);
  }

  unsigned count_ = 0;
};

TEST_F(Damage, IsNamed) {
  for (const std::string& sound : {archive_with("stored"), archive_with("deflated")}) {
    expect(sound.substr(0, sound.size() - 10), DLGRAFT_ERROR_BAD_IMAGE, "may have been cut short");
    expect(sound.substr(100), DLGRAFT_ERROR_BAD_IMAGE, "its directory lies outside the file");
    expect(with_field(sound, crc, 1), DLGRAFT_ERROR_BAD_IMAGE, "does not match its CRC");
    expect(with_field(sound, header_offset, 1), DLGRAFT_ERROR_BAD_IMAGE, "not where the directory says");
    expect(with_field(sound, header_offset, 1 << 30), DLGRAFT_ERROR_BAD_IMAGE, "lies outside the file");
    expect(with_field(sound, size, 1 << 30), DLGRAFT_ERROR_BAD_IMAGE, "cannot unpack to 1073741824");
    expect(with_field(sound, size, 0xffffffff), DLGRAFT_ERROR_BAD_IMAGE, "lacks its ZIP64 sizes");
    expect(with_field(sound, size, 3U << 30), DLGRAFT_ERROR_LIMIT_EXCEEDED, "the limit is 2147483648");
  }
  const std::string deflated = archive_with("deflated");
  expect(with_field(deflated, packed_size, 1000), DLGRAFT_ERROR_BAD_IMAGE, "it ends too soon");
  expect(with_field(deflated, packed_size, 1 << 30), DLGRAFT_ERROR_BAD_IMAGE, "runs into the directory");
}

TEST_F(Damage, AVastDirectoryIsNotRead) {
  constexpr uint32_t directory_size = 1U << 30;
  const std::string path = folder_.write("vast.zip", "PK\1\2");
  std::filesystem::resize_file(path, directory_size);
  std::string end = std::string("PK\5\6") + std::string(18, '\0');
  std::memcpy(&end[12], &directory_size, sizeof directory_size);
  ASSERT_EQ(run({"sh", "-c", "cat >> \"$0\"", path}, {.input = end}).status, 0);
  EXPECT_EQ(failure(path + "!/a.so").code(), DLGRAFT_ERROR_LIMIT_EXCEEDED);
}

// The CRC leaves no third outcome for an entry that is read whole.
TEST_F(Damage, AChangedByteGivesAnErrorOrTheRightAnswer) {
  std::mt19937 random(17);
  unsigned refusals = 0;
  for (const std::string& sound : {archive_with("stored"), archive_with("deflated")}) {
    for (unsigned round = 0; round < 200; ++round) {
      std::string bytes = sound;
      const size_t reach = round % 2 == 0 ? bytes.size() : 80;
      bytes[bytes.size() - 1 - random() % reach] ^= static_cast<char>(1 + random() % 255);
      Options options = in_new_namespace();
      const auto library = Library::load("app!/a.so", options.add_archive("app", bytes.data(), bytes.size()));
      refusals += !library;
      if (library) {
        EXPECT_EQ(call(*library, "run"), 8);
      }
    }
  }
  EXPECT_GT(refusals, 250U);
}

}  // namespace
}  // namespace dlgraft::test
