#include "ibcheck/model/record.hpp"

#include <fmt/core.h>

namespace ibcheck {

std::string Action::sentence() const {
    constexpr std::array participles{"drained", "returned to service", "requeued", "stopped", "excluded from this job"};
    const bool of_job = kind == ActionKind::Requeue || kind == ActionKind::Fail;
    const char* verb = in_effect() ? "is" : outcome == Outcome::Observed ? "would be" : "is not";
    const std::string text =
        fmt::format("{}{} {} {}", of_job ? "job " : "", target, verb, participles.at(static_cast<size_t>(kind)));
    return printable(detail.empty() ? text : fmt::format("{} ({})", text, detail));
}

}  // namespace ibcheck
