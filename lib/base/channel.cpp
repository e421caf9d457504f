#include "ibcheck/base/channel.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace ibcheck {
inline namespace base {

bool Channel::connected() const {
    sockaddr_storage address{};
    socklen_t length = sizeof address;
    return getpeername(socket_.get(), reinterpret_cast<sockaddr*>(&address), &length) == 0;
}

void Channel::close(const std::string& why) {
    if (open() || why_closed_.empty()) why_closed_ = why;
    socket_ = Descriptor();
}

void Channel::sign_with(Sign sign, Verify verify) {
    trust();
    sign_ = std::move(sign);
    verify_ = std::move(verify);
}

void Channel::send_line(const std::string& text) {
    if (!open()) return;
    if (sign_) unsent_ += sign_(text);
    unsent_ += text;
    unsent_ += '\n';
    send_some();
}

void Channel::send_some() {
    while (open() && !unsent_.empty()) {
        const ssize_t length = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (length < 0 && errno == EAGAIN) return;
        if (length < 0 && errno != EINTR) close(std::generic_category().message(errno));
        if (length > 0) unsent_.erase(0, static_cast<size_t>(length));
    }
}

bool Channel::flush(Deadline deadline) {
    for (send_some(); open() && !unsent_.empty() && !deadline.passed(); send_some()) {
        pollfd entry{socket_.get(), POLLOUT, 0};
        poll(&entry, 1, deadline.poll_timeout());
    }
    return open() && unsent_.empty();
}

bool Channel::read_some() {
    std::array<char, 4096> chunk{};
    const ssize_t length = recv(socket_.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
    if (length < 0 && errno == EAGAIN) return false;
    if (length < 0 && errno != EINTR) close(std::generic_category().message(errno));
    if (length == 0) close("it closed the connection");
    if (length > 0) unread_.append(chunk.data(), static_cast<size_t>(length));
    return true;
}

std::optional<std::string> Channel::take_line() {
    scanned_ = std::min(unread_.find('\n', scanned_), unread_.size());
    if (scanned_ > limit_) close("an oversized message");
    if (!open() || scanned_ == unread_.size()) return std::nullopt;
    std::string line = unread_.substr(0, scanned_);
    unread_.erase(0, std::exchange(scanned_, 0) + 1);
    if (!verify_ || verify_(line)) return line;
    close("a message with a wrong signature");
    return std::nullopt;
}

std::optional<std::string> Channel::receive_line(Deadline deadline) {
    while (open()) {
        send_some();
        if (std::optional<std::string> line = take_line()) return line;
        if (!open() || read_some()) continue;
        if (deadline.passed()) break;
        pollfd entry = poll_entry();
        poll(&entry, 1, deadline.poll_timeout());
    }
    return std::nullopt;
}

pollfd Channel::poll_entry() const {
    return {socket_.get(), static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT), 0};
}

Result<std::pair<Channel, Channel>> channel_pair() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return system_error("socketpair", errno);
    std::pair pair{Channel(Descriptor(ends[0])), Channel(Descriptor(ends[1]))};
    pair.first.trust();
    pair.second.trust();
    return pair;
}

}  // namespace base
}  // namespace ibcheck
