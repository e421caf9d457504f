#include "protocol.hpp"

#include <arpa/inet.h>

#include <cstring>

namespace ibcheck::group {

std::string frame(const Json::Value& message) {
    const std::string text = json_line(message);
    const uint32_t length = htonl(static_cast<uint32_t>(text.size()));
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text;
}

Result<std::optional<Json::Value>> FrameReader::next(size_t limit) {
    uint32_t length = 0;
    if (buffer_.size() < sizeof length) return {};
    std::memcpy(&length, buffer_.data(), sizeof length);
    length = ntohl(length);
    if (length > limit) return Error{"an oversized message"};
    if (buffer_.size() - sizeof length < length) return {};
    Result<Json::Value> message = parse_json(std::string_view(buffer_).substr(sizeof length, length));
    buffer_.erase(0, sizeof length + length);
    if (!message) return message.error();
    return std::optional(std::move(*message));
}

}  // namespace ibcheck::group
