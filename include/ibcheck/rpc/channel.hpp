#pragma once

#include <poll.h>

#include "ibcheck/base/file.hpp"
#include "ibcheck/base/json.hpp"

namespace ibcheck::rpc {

// Before and after the other side has proven to be root.
inline constexpr size_t max_unproven_line = 4096, max_line = 4U << 20U;

// Lines over a socket that never blocks. After any error it is closed, and says why.
class Channel {
  public:
    enum class Side { Caller, Callee };

    Channel() = default;
    explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

    bool open() const { return static_cast<bool>(socket_); }
    // Whether the other side's kernel has accepted the connection.
    bool connected() const;
    const std::string& why_closed() const { return why_closed_; }
    void close(const std::string& why);

    // Lifts the limit on the length of lines.
    void trust() { limit_ = max_line; }
    // The same, and each later line bears an HMAC of its sender, its number and its text.
    void sign_with(std::string secret, Side own);

    void send_line(const std::string& text);
    template <class Message>
    void send(const Message& message) {
        send_line(json_line(to_json(message)));
    }
    // Waits until all has been sent. False if it has not.
    bool flush(Deadline deadline);

    // The next line, if it comes by the deadline.
    std::optional<std::string> receive_line(Deadline deadline = {});
    // The same for a message. One of the wrong shape closes the channel.
    template <class Message>
    std::optional<Message> receive(Deadline deadline = {}) {
        const std::optional<std::string> line = receive_line(deadline);
        if (!line) return std::nullopt;
        Result<Message> message = from_json_text<Message>(*line);
        if (message) return std::move(*message);
        close("a malformed message");
        return std::nullopt;
    }
    // For a side that should have nothing more to say: whether it is still there.
    bool is_waiting() { return !receive_line() && open(); }

    pollfd poll_entry() const;

  private:
    void send_some();
    // False if nothing has come.
    bool read_some();
    std::optional<std::string> take_line();

    Descriptor socket_;
    std::string unsent_, unread_, why_closed_;
    size_t scanned_ = 0;  // how much of `unread_` is known to have no end of line
    size_t limit_ = max_unproven_line;
    std::string secret_;
    Side side_ = Side::Caller;
    uint64_t lines_sent_ = 0, lines_read_ = 0;
};

// Two ends that trust each other.
Result<std::pair<Channel, Channel>> channel_pair();

}  // namespace ibcheck::rpc
