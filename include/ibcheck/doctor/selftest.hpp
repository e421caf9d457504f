// Shows what ibcheck finds on real adapters beside the standard tools' answers, and packs both with a capture.
#pragma once

#include "ibcheck/node/check.hpp"
#include "ibcheck/view/node.hpp"

namespace ibcheck::doctor {

struct Selftest {
    Verdict verdict = Verdict::Ok;
    std::string text;
    Json::Value json;
    Status packed;
};

// `output` names the archive. If it is empty, the archive is named after the node.
Selftest run_selftest(const node::CheckContext& context, node::CheckResult checked, const std::string& output,
                      const Terminal& terminal);

}  // namespace ibcheck::doctor
