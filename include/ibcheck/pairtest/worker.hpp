#pragma once

#include "group/channel.hpp"
#include "ibcheck/group/session.hpp"

namespace ibcheck {

// Carries out the leader's orders until it rules. Nothing if the leader leaves, or the deadline passes.
std::optional<Ruling> serve(Channel& channel, const Profile& profile, const Inspection& inspection, Deadline deadline,
                            const DraftTaker& take_draft);

}  // namespace ibcheck
