#pragma once

#include "group/channel.hpp"
#include "ibcheck/group/session.hpp"

namespace ibcheck {

// Carries out the leader's orders until it rules. Nothing if the leader leaves, or the deadline passes.
std::optional<MemberResult> serve(Channel& channel, const NodeInfo& info, const CheckResult& checked, Deadline deadline,
                                  const DraftTaker& take_draft);

}  // namespace ibcheck
