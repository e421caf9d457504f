#pragma once

#include <netinet/in.h>
#include <poll.h>

#include "ibcheck/base/file.hpp"
#include "protocol.hpp"

namespace ibcheck::group {

// Messages over a socket that never blocks. After any error it is closed, and says why.
class Channel {
  public:
    Channel() = default;
    explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

    bool open() const { return static_cast<bool>(socket_); }
    const std::string& why_closed() const { return why_closed_; }
    void close(const std::string& why, int error = 0);
    int error() const { return error_; }  // the errno value with which it closed, or 0
    // Lifts the limit on the size of messages, and notes the other side's capabilities.
    void trust(std::vector<std::string> listed = capabilities) {
        limit_ = max_frame;
        capabilities_ = std::move(listed);
    }
    bool can(const std::string& capability) const { return contains(capabilities_, capability); }

    template <class Message>
    void send(const Message& message) {
        unsent_ += frame(to_json(message));
        flush();
    }
    bool sent_all() const { return unsent_.empty() || !open(); }
    void flush();

    // The next message, if it is in. One of the wrong shape closes the channel.
    template <class Message>
    std::optional<Message> receive() {
        const std::optional<Json::Value> json = receive_json();
        if (!json) return std::nullopt;
        Result<Message> message = from_json<Message>(*json);
        if (message) return std::move(*message);
        close("a malformed message");
        return std::nullopt;
    }

    template <class Message>
    std::optional<Message> await(Deadline deadline) {
        for (;; wait_for({poll_entry()}, deadline)) {
            if (std::optional<Message> message = receive<Message>()) return message;
            if (!open() || deadline.passed()) return std::nullopt;
        }
    }

    pollfd poll_entry() const;
    // Returns the entries, with what happened to each.
    static std::vector<pollfd> wait_for(std::vector<pollfd> entries, Deadline deadline);

  private:
    std::optional<Json::Value> receive_json();

    Descriptor socket_;
    FrameReader reader_;
    std::string unsent_;
    std::string why_closed_;
    int error_ = 0;
    std::vector<std::string> capabilities_;
    size_t limit_ = max_unproven_frame;
};

struct SocketAddress {
    sockaddr_storage storage{};
    socklen_t length = 0;
};

// May block on DNS.
std::vector<SocketAddress> resolve(const std::string& host);
// On the first of these ports that is free, and on IPv6 and IPv4 together where the host has IPv6.
Result<Descriptor> listen_on(const std::vector<unsigned>& ports);
// Closed if nobody is waiting.
Channel accept_from(const Descriptor& listener);
// Starts to connect. A refusal shows later, as the channel closing.
Channel dial(SocketAddress address, unsigned port);
Result<std::pair<Descriptor, Descriptor>> socket_pair();

}  // namespace ibcheck::group
