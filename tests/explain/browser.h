// Headless Chromium, driven through its DevTools protocol over a pair of descriptors, so keys and reloads are real.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "support/files.h"

namespace dlgraft::test {

// Every member throws if Chromium ends, or answers with an error.
class Browser {
 public:
  // `prelude` runs in each page before the page's own scripts.
  explicit Browser(const std::string& prelude);
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  void open(const std::string& url, int width, int height);
  void reload();
  // `key` is as KeyboardEvent.key has it.
  void press(const std::string& key);
  // Waits for a promise.
  nlohmann::json evaluate(const std::string& expression);

 private:
  nlohmann::json call(const std::string& method, const nlohmann::json& parameters = nlohmann::json::object());
  nlohmann::json receive();
  void load(const std::string& method, const nlohmann::json& parameters);

  TemporaryFolder folder_;
  int child_ = -1;
  int socket_ = -1;
  int last_id_ = 0;
  bool has_navigated_ = false;
  std::string session_;
  std::string received_;
};

}  // namespace dlgraft::test
