#include "channel.hpp"

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace ibcheck::group {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

void set_option(const Descriptor& socket, int level, int name, int value) {
    setsockopt(socket.get(), level, name, &value, sizeof value);
}

// The port is at the same place in both families' addresses.
sockaddr* with_port(SocketAddress& address, unsigned port) {
    reinterpret_cast<sockaddr_in*>(&address.storage)->sin_port = htons(static_cast<uint16_t>(port));
    return reinterpret_cast<sockaddr*>(&address.storage);
}

Result<Descriptor> listen_on_port(unsigned port) {
    SocketAddress any{{}, sizeof(sockaddr_in6)};
    any.storage.ss_family = AF_INET6;
    Descriptor listener(socket(AF_INET6, SOCK_STREAM | socket_flags, 0));
    if (listener) {
        set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    } else {
        any = {{}, sizeof(sockaddr_in)};
        any.storage.ss_family = AF_INET;
        listener = Descriptor(socket(AF_INET, SOCK_STREAM | socket_flags, 0));
    }
    if (!listener) return system_error("socket", errno);
    set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
    // The leaders of any number of jobs may share a port. A caller that reaches the wrong one calls again.
    set_option(listener, SOL_SOCKET, SO_REUSEPORT, 1);
    set_option(listener, IPPROTO_TCP, TCP_NODELAY, 1);
    if (bind(listener.get(), with_port(any, port), any.length) != 0 || listen(listener.get(), SOMAXCONN) != 0)
        return system_error("cannot listen on TCP port " + std::to_string(port), errno);
    return listener;
}

}  // namespace

void Channel::close(const std::string& why, int error) {
    if (open()) std::tie(why_closed_, error_) = std::tie(why, error);
    socket_ = Descriptor();
}

void Channel::flush() {
    while (open() && !unsent_.empty()) {
        const ssize_t length = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
        if (length < 0 && errno == EAGAIN) return;
        if (length < 0 && errno != EINTR) close(std::strerror(errno), errno);
        if (length > 0) unsent_.erase(0, static_cast<size_t>(length));
    }
}

std::optional<Json::Value> Channel::receive_json() {
    flush();
    std::array<char, 4096> chunk{};
    while (open()) {
        Result<std::optional<Json::Value>> message = reader_.next(limit_);
        if (!message) close(message.error().message);
        if (!message || *message) return message ? std::move(*message) : std::nullopt;
        const ssize_t length = recv(socket_.get(), chunk.data(), chunk.size(), 0);
        if (length < 0 && errno == EAGAIN) break;
        if (length > 0) reader_.feed({chunk.data(), static_cast<size_t>(length)});
        if (length < 0 && errno != EINTR) close(std::strerror(errno), errno);
        if (length == 0) close("it closed the connection");
    }
    return std::nullopt;
}

pollfd Channel::poll_entry() const {
    return {socket_.get(), static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT), 0};
}

std::vector<pollfd> Channel::wait_for(std::vector<pollfd> entries, Deadline deadline) {
    poll(entries.data(), entries.size(), deadline.poll_timeout());
    return entries;
}

std::vector<SocketAddress> resolve(const std::string& host) {
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* first = nullptr;
    std::vector<SocketAddress> addresses;
    if (getaddrinfo(host.c_str(), nullptr, &hints, &first) != 0) return addresses;
    for (const addrinfo* entry = first; entry != nullptr && addresses.size() < 4; entry = entry->ai_next) {
        SocketAddress& address = addresses.emplace_back();
        address.length = entry->ai_addrlen;
        std::memcpy(&address.storage, entry->ai_addr, entry->ai_addrlen);
    }
    freeaddrinfo(first);
    return addresses;
}

Result<Descriptor> listen_on(const std::vector<unsigned>& ports) {
    Result<Descriptor> listener = Error{};
    for (auto port = ports.begin(); !listener && port != ports.end(); ++port) listener = listen_on_port(*port);
    return listener;
}

Channel accept_from(const Descriptor& listener) {
    return Channel(Descriptor(accept4(listener.get(), nullptr, nullptr, socket_flags)));
}

Channel dial(SocketAddress address, unsigned port) {
    Descriptor line(socket(address.storage.ss_family, SOCK_STREAM | socket_flags, 0));
    set_option(line, IPPROTO_TCP, TCP_NODELAY, 1);
    const int error = connect(line.get(), with_port(address, port), address.length) == 0 ? 0 : errno;
    Channel channel(std::move(line));
    if (error != 0 && error != EINPROGRESS) channel.close(std::strerror(error), error);
    return channel;
}

Result<std::pair<Descriptor, Descriptor>> socket_pair() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | socket_flags, 0, ends.data()) != 0) return system_error("socketpair", errno);
    return std::pair(Descriptor(ends[0]), Descriptor(ends[1]));
}

}  // namespace ibcheck::group
