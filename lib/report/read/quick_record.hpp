// Reads a record straight from its text. jsoncpp's tree costs several times as much as all the rest of a report.
#pragma once

#include <optional>
#include <string_view>

#include "ibcheck/model/record.hpp"

namespace ibcheck {

// Takes only what ibcheck commonly writes. Anything else, such as an escape or an unknown member, gives nothing and
// is left to jsoncpp, so this never decides that a line is damaged.
std::optional<Record> quick_record(std::string_view text);

// A default in place of one of these would invent a check that passed.
inline constexpr std::array<std::string_view, 5> required_members{"format", "time", "node", "event", "verdict"};

}  // namespace ibcheck
