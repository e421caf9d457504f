#pragma once

#include <poll.h>

#include <functional>

#include "ibcheck/base/file.hpp"
#include "ibcheck/base/json.hpp"

namespace ibcheck {
inline namespace base {

// Before and after the other side has proven to be root.
inline constexpr size_t max_unproven_line = 4096, max_line = 4U << 20U;

// Lines over a socket that never blocks. After any error it is closed, and says why.
class Channel {
  public:
    // Gives the signature that goes before a line.
    using Sign = std::function<std::string(const std::string& text)>;
    // Takes the signature off a line. False if it is wrong.
    using Verify = std::function<bool(std::string& line)>;

    Channel() = default;
    explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

    bool open() const { return static_cast<bool>(socket_); }
    // Whether the other side's kernel has accepted the connection.
    bool connected() const;
    const std::string& why_closed() const { return why_closed_; }
    void close(const std::string& why);

    // Raises the limit on the length of lines.
    void trust(size_t limit = max_line) { limit_ = limit; }
    // The same, and each later line is signed.
    void sign_with(Sign sign, Verify verify);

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

    int descriptor() const { return socket_.get(); }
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
    Sign sign_;
    Verify verify_;
};

// Two ends that trust each other.
Result<std::pair<Channel, Channel>> channel_pair();

}  // namespace base
}  // namespace ibcheck
