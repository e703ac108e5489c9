#pragma once

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sha2.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "base/error.hpp"

namespace snugnet::testing {

/// A port of the loopback interface. It refuses connections until someone listens on it.
class LoopbackPort {
 public:
  LoopbackPort() {
    sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    ensure(bind(handle, generic, length) == 0 && getsockname(handle, generic, &length) == 0, "a port is free");
    url = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  }
  LoopbackPort(const LoopbackPort&) = delete;
  LoopbackPort& operator=(const LoopbackPort&) = delete;
  ~LoopbackPort() { close(handle); }

  const int handle = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string url;
};

/// Serves one model as huggingface.co does: its weights by a redirection to a store.
class MockHub {
 public:
  struct Reply {
    std::string body;
    std::string headers;  // each ends with CR LF
    int status = 200;
    size_t withheld = 0;  // bytes at the end, which are announced but never sent
  };

  MockHub(std::string repository, const std::string& architecture, const std::string& weights)
      : repository_(std::move(repository)) {
    serve("config.json",
          {R"({"pretrained_cfg": {"mean": [0.5, 0.5, 0.5], "std": [0.25, 0.25, 0.25]}, "architecture": ")" +
           architecture + "\"}"});
    serve("README.md", {"---\ntags:\n- timm\nlicense: apache-2.0\n---\nlicense: none\n"});
    serve("model.safetensors", {"Found",
                                fmt::format("Location: {}\r\nX-Linked-ETag: \"{}\"\r\nX-Linked-Size: {}\r\n",
                                            path_of("store"), sha256(weights), weights.size()),
                                302});
    serve("store", {weights, fmt::format("ETag: \"{}\"\r\n", sha256("the store's own"))});
    ensure(listen(port_.handle, 4) == 0, "a port can be listened on");
    server_ = std::thread([this] {
      for (int client = 0; (client = accept4(port_.handle, nullptr, nullptr, SOCK_CLOEXEC)) >= 0; close(client))
        answer(client);
    });
  }
  MockHub(const MockHub&) = delete;
  MockHub& operator=(const MockHub&) = delete;
  ~MockHub() {
    shutdown(port_.handle, SHUT_RDWR);
    server_.join();
  }

  static std::string sha256(std::string_view bytes) {
    std::array<char, SHA256_DIGEST_STRING_LENGTH> digest = {};
    return SHA256Data(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), digest.data());
  }

  void serve(std::string_view file, Reply reply) {
    const std::scoped_lock lock(mutex_);
    replies_[path_of(file)] = std::move(reply);
  }

  const std::string& url() const { return port_.url; }
  int requests() const { return requests_; }

 private:
  std::string path_of(std::string_view file) const { return fmt::format("/{}/resolve/main/{}", repository_, file); }

  void answer(int client) {
    std::string request;
    for (char letter = 0; !request.ends_with("\r\n\r\n"); request += letter) {
      if (read(client, &letter, 1) != 1) return;
    }
    ++requests_;
    const size_t start = request.find(' ') + 1;
    const std::scoped_lock lock(mutex_);
    const auto found = replies_.find(request.substr(start, request.find(' ', start) - start));
    const Reply reply = found != replies_.end() ? found->second : Reply{.status = 404};
    std::string bytes = fmt::format("HTTP/1.1 {} \r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n", reply.status,
                                    reply.body.size(), reply.headers);
    if (request.starts_with("GET")) bytes.append(reply.body, 0, reply.body.size() - reply.withheld);
    send(client, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  std::string repository_;
  LoopbackPort port_;
  std::mutex mutex_;
  std::map<std::string, Reply> replies_;
  std::atomic<int> requests_ = 0;
  std::thread server_;
};

}  // namespace snugnet::testing
