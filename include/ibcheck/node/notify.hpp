// NotifyProgram=
#pragma once

#include "ibcheck/node/check.hpp"

namespace ibcheck::node {

struct Notice {
    std::string json;
    // Set for what later checks will meet again, which is told only once in six hours.
    std::string topic;
};

// One for each drain, resume and cap of the record's own node, and for each cable that a failure or a repair led to.
std::vector<Notice> notices_of(const Record& record);

Notice cable_notice(const CheckContext& context, const Finding& finding);

// Of what several nodes have: `kind` is "shared" or "settings".
Notice shared_notice(const CheckContext& context, const char* kind, const Finding& finding,
                     const std::vector<std::string>& nodes);

// "degraded" for a node that a person has returned with these faults, and "whole" once it has none.
Notice degraded_notice(const CheckContext& context, const Findings& accepted);

// True at most once in six hours. A node that cannot keep its state would repeat itself, and so says nothing.
bool claim_topic(const CheckContext& context, const std::string& topic);
void send_notice(const CheckContext& context, const Notice& notice);

// Starts the program once for each notice that is due, and does not wait.
void notify(const CheckContext& context, const Record& record);

}  // namespace ibcheck::node
