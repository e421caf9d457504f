#include "hmac.hpp"

#include <fmt/core.h>
#include <nettle/base16.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>

#include <array>

#include "ibcheck/rpc/channel.hpp"

namespace ibcheck::rpc {
namespace {

std::string signed_text(bool from_caller, uint64_t number, std::string_view text) {
    return fmt::format("{} {} {}", from_caller ? "caller" : "callee", number, text);
}

}  // namespace

std::string hmac(std::string_view key, std::string_view text) {
    const auto bytes = [](std::string_view chars) { return reinterpret_cast<const uint8_t*>(chars.data()); };
    hmac_sha256_ctx context{};
    hmac_sha256_set_key(&context, key.size(), bytes(key));
    hmac_sha256_update(&context, text.size(), bytes(text));
    std::array<uint8_t, SHA256_DIGEST_SIZE> digest{};
    hmac_sha256_digest(&context, digest.size(), digest.data());
    std::string hexadecimal(hmac_size, '0');
    base16_encode_update(hexadecimal.data(), digest.size(), digest.data());
    return hexadecimal;
}

bool is_hmac(std::string_view given, std::string_view key, std::string_view text) {
    return given.size() == hmac_size && memeql_sec(given.data(), hmac(key, text).data(), hmac_size) != 0;
}

void sign_lines(Channel& channel, const std::string& secret, Side own) {
    const auto sign = [secret, own, sent = uint64_t{0}](const std::string& text) mutable {
        return hmac(secret, signed_text(own == Side::Caller, sent++, text));
    };
    const auto verify = [secret, own, received = uint64_t{0}](std::string& line) mutable {
        const std::string given = line.substr(0, hmac_size);
        line.erase(0, hmac_size);
        return is_hmac(given, secret, signed_text(own != Side::Caller, received++, line));
    };
    channel.sign_with(sign, verify);
}

}  // namespace ibcheck::rpc
