#pragma once

#include "drive.hpp"
#include "ibcheck/act/owner_message.hpp"
#include "ibcheck/pairtest/group_verdict.hpp"

namespace ibcheck::prolog {

// The warnings on pairs that the site would have the job know of.
Findings suspicious_pairs(const act::Situation& situation);

// What one group tells the owner of a job that goes on. With `tells_result`, an owner who asked also hears that all is
// well.
std::vector<std::string> owner_lines(const JobCheck& check, const NodeInfos& infos,
                                     const pairtest::GroupVerdict& verdict, const act::Plan& plan, bool tells_result,
                                     bool unpaired);

}  // namespace ibcheck::prolog
