// `ibcheck doctor` finds what makes the check silently do less.
#pragma once

#include <json/value.h>

#include "ibcheck/node/context.hpp"
#include "ibcheck/view/terminal.hpp"

namespace ibcheck::doctor {

struct Advice {
    std::string topic;
    // Info is fine. A warning means that less is checked, and a fault that jobs run unchecked or come to harm.
    Severity severity = Severity::Info;
    std::string observed;
    std::string change;  // the line or command that mends it
};
using Advices = std::vector<Advice>;

template <class Visit>
void fields(Visit& visit, Advice& advice) {
    visit("topic", advice.topic);
    visit("severity", advice.severity);
    visit("observed", advice.observed);
    visit("change", advice.change);
}

Advices examine(const node::CheckContext& context);

Verdict verdict_on(const Advices& advices);
std::string advices_text(const Advices& advices, const Terminal& terminal);
Json::Value advices_json(const Advices& advices);

}  // namespace ibcheck::doctor
