#include "link/ld_cache_file.h"

namespace dlgraft::link {
namespace {

// Null if the file cannot be opened or mapped.
std::shared_ptr<const LdCacheFile::Contents> map_cache_file(const arena::String& path) {
  int error_number = 0;
  const os::File file = os::File::try_open(path.c_str(), error_number);
  if (!file) return nullptr;
  const auto info = file.info();
  if (!info) return nullptr;
  auto mapping = os::Mapping::of_file(file, {}, info->size, os::read_only);
  return mapping ? arena::make_shared<LdCacheFile::Contents>(
                       LdCacheFile::Contents{std::move(*mapping), FileStamp::of(*info)})
                 : nullptr;
}

}  // namespace

std::string_view LdCacheFile::path_of(std::string_view name) {
  if (!cache_) {
    if (!contents_ || current_stamp() != contents_->stamp) contents_ = map_cache_file(path());
    cache_.emplace(contents_ ? contents_->mapping.bytes() : Bytes());
  }
  return cache_->find(name, *settings_.architecture, settings_.hwcaps);
}

std::optional<FileStamp> LdCacheFile::current_stamp() const {
  const auto now = os::file_info(path().c_str());
  return now ? std::optional(FileStamp::of(*now)) : std::nullopt;
}

}  // namespace dlgraft::link
