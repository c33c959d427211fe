// The few bytes that parsing an image takes from the pages of its symbol tables, in the order in which the parser asks
// for them. A replay needs nothing else there, so storing them spares it those pages' faults.
#pragma once

#include "elf/image.h"

namespace dlgraft::loader::prepared {

class ExcerptWriter final : public elf::TableReader {
 public:
  explicit ExcerptWriter(std::string& excerpt) : excerpt_(excerpt) { excerpt.clear(); }

  std::optional<std::string_view> string(Bytes strings, uint64_t offset) override {
    const auto text = TableReader::string(strings, offset);
    excerpt_.append(text.value_or("")).push_back('\0');
    return text;
  }
  std::optional<elf::GnuHashHeader> gnu_hash_header(Bytes table) override {
    const auto header = TableReader::gnu_hash_header(table);
    if (header) excerpt_ += Bytes(&*header, sizeof *header).as_text();
    return header;
  }

 private:
  std::string& excerpt_;
};

// The image's strings then lie in `excerpt`.
class ExcerptReader final : public elf::TableReader {
 public:
  explicit ExcerptReader(Bytes excerpt) : rest_(excerpt) {}

  std::optional<std::string_view> string(Bytes /*strings*/, uint64_t /*offset*/) override {
    const auto text = rest_.c_string(0);
    rest_ = rest_.from(text.value_or("").size() + 1);
    return text;
  }
  std::optional<elf::GnuHashHeader> gnu_hash_header(Bytes /*table*/) override {
    return std::exchange(rest_, rest_.from(sizeof(elf::GnuHashHeader))).read<elf::GnuHashHeader>(0);
  }

 private:
  Bytes rest_;
};

}  // namespace dlgraft::loader::prepared
