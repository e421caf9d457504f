#include "ibcheck/model/record.hpp"

#include <fmt/core.h>

namespace ibcheck {
inline namespace model {

std::string Action::sentence(bool headline) const {
    constexpr std::array participles{"drained", "returned to service",    "requeued",
                                     "stopped", "excluded from this job", "sent its signal"};
    const bool of_job = is_stop() || kind == ActionKind::Signal;
    const char* verb = outcome == Outcome::Observed ? " would be" : headline ? "" : " is";
    const char* negation = in_effect() || outcome == Outcome::Observed ? "" : " not";
    const std::string text = fmt::format("{}{}{}{} {}", of_job ? "job " : "", target, verb, negation,
                                         participles.at(static_cast<size_t>(kind)));
    return printable(detail.empty() ? text : fmt::format("{} ({})", text, detail));
}

}  // namespace model
}  // namespace ibcheck
