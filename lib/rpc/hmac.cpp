#include "hmac.hpp"

#include <nettle/base16.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>

#include <array>

namespace ibcheck::rpc {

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

}  // namespace ibcheck::rpc
