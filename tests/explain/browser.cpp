#include "explain/browser.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <map>
#include <stdexcept>

#include "support/process.h"

namespace dlgraft::test {

Browser::Browser(const std::string& prelude) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) throw std::runtime_error("no socket pair");
  const std::string script = source_path("tests/explain/chromium.sh");
  const std::string log = folder_.write("log", "");
  child_ = fork();
  if (child_ == 0) {
    // Chromium reads commands from descriptor 3, and answers on 4.
    const int channel = fcntl(ends[1], F_DUPFD_CLOEXEC, 5);
    const int output = ::open(log.c_str(), O_WRONLY | O_CLOEXEC);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(output, stream);
    for (const int descriptor : {3, 4}) dup2(channel, descriptor);
    execlp("sh", "sh", script.c_str(), "--remote-debugging-pipe", "--no-startup-window", nullptr);
    _exit(127);
  }
  close(ends[1]);
  socket_ = ends[0];
  const timeval patience{120, 0};
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);

  const nlohmann::json tab = call("Target.createTarget", {{"url", "about:blank"}});
  session_ = call("Target.attachToTarget", {{"targetId", tab["targetId"]}, {"flatten", true}})["sessionId"];
  call("Page.enable");
  call("Page.addScriptToEvaluateOnNewDocument", {{"source", prelude}});
  call("Emulation.setFocusEmulationEnabled", {{"enabled", true}});
}

// Chromium ends when its commands do.
Browser::~Browser() {
  close(socket_);
  wait_for(child_);
}

nlohmann::json Browser::receive() {
  size_t end = 0;
  while ((end = received_.find('\0')) == std::string::npos) {
    char block[65536];
    const ssize_t size = read(socket_, block, sizeof block);
    if (size <= 0) throw std::runtime_error("Chromium does not answer:\n" + read_file(folder_ / "log"));
    received_.append(block, static_cast<size_t>(size));
  }
  nlohmann::json message = nlohmann::json::parse(received_.substr(0, end));
  received_.erase(0, end + 1);
  return message;
}

nlohmann::json Browser::call(const std::string& method, const nlohmann::json& parameters) {
  nlohmann::json command = {{"id", ++last_id_}, {"method", method}, {"params", parameters}};
  if (!session_.empty()) command["sessionId"] = session_;
  const std::string text = command.dump() + '\0';
  if (send(socket_, text.data(), text.size(), MSG_NOSIGNAL) != static_cast<ssize_t>(text.size())) {
    throw std::runtime_error("Chromium has ended:\n" + read_file(folder_ / "log"));
  }
  for (;;) {
    const nlohmann::json message = receive();
    if (message.value("method", "") == "Page.frameNavigated") has_navigated_ = true;
    if (message.value("id", 0) != last_id_) continue;
    if (message.contains("error")) throw std::runtime_error(method + ": " + message["error"].dump());
    return message["result"];
  }
}

void Browser::load(const std::string& method, const nlohmann::json& parameters) {
  has_navigated_ = false;
  call(method, parameters);
  while (!has_navigated_) has_navigated_ = receive().value("method", "") == "Page.frameNavigated";
  evaluate("document.readyState === 'complete' || new Promise((done) => addEventListener('load', () => done()))");
}

void Browser::open(const std::string& url, int width, int height) {
  call("Emulation.setDeviceMetricsOverride",
       {{"width", width}, {"height", height}, {"deviceScaleFactor", 1}, {"mobile", false}});
  load("Page.navigate", {{"url", url}});
}

void Browser::reload() { load("Page.reload", nlohmann::json::object()); }

void Browser::press(const std::string& key) {
  const std::map<std::string, int> codes = {{"Tab", 9}, {"Enter", 13}, {"ArrowRight", 39}, {"ArrowDown", 40}};
  nlohmann::json event = {{"type", "keyDown"}, {"key", key}};
  if (key.size() == 1) {
    event["text"] = key;
  } else {
    event["windowsVirtualKeyCode"] = codes.at(key);
  }
  call("Input.dispatchKeyEvent", event);
  event["type"] = "keyUp";
  call("Input.dispatchKeyEvent", event);
}

nlohmann::json Browser::evaluate(const std::string& expression) {
  const nlohmann::json answer =
      call("Runtime.evaluate", {{"expression", expression}, {"awaitPromise", true}, {"returnByValue", true}});
  if (answer.contains("exceptionDetails")) throw std::runtime_error(answer["exceptionDetails"].dump());
  return answer["result"].value("value", nlohmann::json());
}

}  // namespace dlgraft::test
