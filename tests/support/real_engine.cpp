#include "tests/support/real_engine.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <stdexcept>
#include <thread>

namespace chgate::testing {
namespace {

class Socket {
 public:
  explicit Socket(uint16_t port) : address_{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}} {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(descriptor_); }

  // Keeps the port from everybody but a server that sets SO_REUSEADDR, as the engine does.
  uint16_t reserve() {
    const int on = 1;
    socklen_t size = sizeof address_;
    setsockopt(descriptor_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind(descriptor_, address(), size) != 0) throw std::runtime_error("no free port");
    getsockname(descriptor_, address(), &size);
    return ntohs(address_.sin_port);
  }

  // Empty when nobody listens.
  std::string exchange(std::string_view request) {
    if (connect(descriptor_, address(), sizeof address_) != 0) return "";
    send(descriptor_, request.data(), request.size(), MSG_NOSIGNAL);
    std::string reply;
    std::array<char, 16384> buffer{};
    for (ssize_t got = 0; (got = read(descriptor_, buffer.data(), buffer.size())) > 0;) {
      reply.append(buffer.data(), static_cast<size_t>(got));
    }
    return reply;
  }

 private:
  sockaddr* address() { return reinterpret_cast<sockaddr*>(&address_); }

  int descriptor_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address_;
};

// The engine's own session logs in as `default` from 0.0.0.0 without a password, so an empty one passes too.
std::string default_user_xml() {
  return "<default><auth_methods><own><password></password></own><tests><password>" + std::string(kEnginePassword) +
         "</password></tests></auth_methods><networks><ip>127.0.0.1</ip><ip>0.0.0.0</ip></networks>"
         "<profile>default</profile><quota>default</quota><access_management>1</access_management></default>";
}

}  // namespace

std::string user_xml(std::string_view name, std::string_view profile, std::string_view extra) {
  return "<" + std::string(name) + "><password>" + std::string(kEnginePassword) +
         "</password><networks><ip>127.0.0.1</ip></networks><profile>" + std::string(profile) +
         "</profile><quota>default</quota>" + std::string(extra) + "</" + std::string(name) + ">";
}

RealEngine::RealEngine(const EngineXml& xml) {
  std::ofstream(folder_.path() / "users.xml")
      << "<clickhouse><profiles><default><implicit_select>0</implicit_select></default>" << xml.profiles
      << "</profiles><users>" << default_user_xml() << xml.users << "</users><roles>" << xml.roles
      << "</roles><quotas><default/></quotas></clickhouse>";
  std::ofstream(folder_.path() / "config.xml")
      << "<clickhouse><users_config>" << (folder_.path() / "users.xml").string() << "</users_config>"
      << "<query_log><database>system</database><table>query_log</table></query_log>" << xml.config << "</clickhouse>";
  Socket reservation(0);
  port_ = reservation.reserve();
  start();
  while (!try_sql("SELECT 1").ok) {
    if (waitpid(pid_, nullptr, WNOHANG) != 0) throw std::runtime_error("the engine did not start");
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

RealEngine::~RealEngine() { stop(); }

void RealEngine::start() {
  std::array<std::string, 7> words = {
      chgate_program().string(),
      "engine",
      "--config-file=" + (folder_.path() / "config.xml").string(),
      "--path=" + (folder_.path() / "data").string(),
      "--listen_host=127.0.0.1",
      "--http_port=" + std::to_string(port_),
      "--query=SYSTEM START LISTEN HTTP; SELECT count() FROM file('stdin', LineAsString)"};
  std::array<char*, 8> argv{};
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("no pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, folder_.path().c_str());
  const int failure = posix_spawn(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[0]);
  lifeline_ = ends[1];
  if (failure != 0) throw std::runtime_error("build the target chgate first: cannot run " + words[0]);
}

void RealEngine::stop() const {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  close(lifeline_);
}

RealEngine::Reply RealEngine::try_sql(std::string_view text, std::string_view url_query, std::string_view user) const {
  // HTTP/1.0 has no chunks, and wait_end_of_query puts every error in the status.
  const std::string reply = Socket(port_).exchange(
      "POST /?wait_end_of_query=1&" + std::string(url_query) + " HTTP/1.0\r\nX-ClickHouse-User: " + std::string(user) +
      "\r\nX-ClickHouse-Key: " + std::string(kEnginePassword) + "\r\nContent-Length: " + std::to_string(text.size()) +
      "\r\n\r\n" + std::string(text));
  const size_t head_end = reply.find("\r\n\r\n");
  if (head_end == std::string::npos) return {.ok = false, .text = "the engine did not answer"};
  std::string body = reply.substr(head_end + 4);
  if (body.ends_with('\n')) body.pop_back();
  return {.ok = reply.substr(8, 5) == " 200 ", .text = std::move(body)};
}

std::string RealEngine::sql(std::string_view text, std::string_view url_query) const {
  Reply reply = try_sql(text, url_query);
  if (!reply.ok) throw std::runtime_error(reply.text);
  return std::move(reply.text);
}

void RealEngine::load_world() const {
  std::ifstream file("tests/corpus/world.sql");
  if (!file) throw std::runtime_error("run the tests from the checkout's top folder");
  for (std::string line; std::getline(file, line);) {
    if (!line.empty() && !line.starts_with("--")) sql(line);
  }
}

clickhouse::Connection RealEngine::connection(std::string_view user) const {
  return {.endpoints = {{.host = "127.0.0.1", .port = port_}},
          .user = std::string(user),
          .password = std::string(kEnginePassword)};
}

}  // namespace chgate::testing
