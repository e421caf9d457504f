#pragma once

#include <string>
#include <string_view>

namespace ibcheck::rpc {

// HMAC-SHA-256, in hexadecimal.
inline constexpr size_t hmac_size = 64;
std::string hmac(std::string_view key, std::string_view text);
// It takes as long however much of `given` is right.
bool is_hmac(std::string_view given, std::string_view key, std::string_view text);

}  // namespace ibcheck::rpc
