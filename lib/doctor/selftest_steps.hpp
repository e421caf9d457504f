#pragma once

#include "ibcheck/node/check.hpp"

namespace ibcheck::doctor {

// One thing that ibcheck reads or does, beside a standard tool's answer to the same question.
struct SelftestStep {
    std::string port, name;
    bool worked = false;
    std::string result;
    std::vector<std::string> command;  // it only shows
    std::string shared_fact;  // what the tool's answer must hold if the two agree; empty if only a person can tell
    std::string answer;
    std::optional<bool> agrees;
};

// With no answers yet.
std::vector<SelftestStep> selftest_steps(const node::CheckContext& context, const node::CheckResult& checked);

}  // namespace ibcheck::doctor
