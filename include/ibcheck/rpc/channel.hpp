#pragma once

#include "ibcheck/base/channel.hpp"

namespace ibcheck::rpc {

using base::Channel, base::channel_pair, base::max_line, base::max_unproven_line;

enum class Side { Caller, Callee };

// Each later line bears an HMAC of its sender, its number and its text.
void sign_lines(Channel& channel, const std::string& secret, Side own);

}  // namespace ibcheck::rpc
