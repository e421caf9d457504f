#include <set>

#include "ibcheck/judge/stack.hpp"

namespace ibcheck::judge {
namespace {

// Those for this model or board, or else those for any.
std::vector<std::string> versions_for(const Adapter& adapter, const std::vector<config::Expected>& all) {
    std::vector<std::string> own, general;
    for (const auto& [model, version] : all) {
        if (model.empty()) {
            general.push_back(version);
        } else if (same_word(model, adapter.model) || same_word(model, adapter.board)) {
            own.push_back(version);
        }
    }
    return own.empty() ? general : own;
}

// 28.39 stands for 28.39.1002, and not for 28.391.
bool begins(const std::string& wanted, const std::string& actual) {
    return starts_with(lower(actual), lower(wanted)) &&
           (actual.size() == wanted.size() || std::isalnum(static_cast<unsigned char>(actual[wanted.size()])) == 0);
}

}  // namespace

Findings judge_expected_versions(const Snapshot& snapshot, const config::Settings& settings) {
    const auto unexpected = [](Finding finding, const std::vector<std::string>& wanted, const char* key) {
        finding.severity = Severity::Warn;
        finding.expected = list_of(wanted, "or") + ", as configured";
        finding.action = std::string("install that version, or correct ") + key;
        return finding;
    };
    const std::string release = snapshot.stack.ofed.empty() ? "inbox" : snapshot.stack.ofed;
    const std::string number = release.substr(std::min(release.size(), release.find_first_of("0123456789")));
    Findings findings;
    std::set<std::string> seen;
    bool stack_judged = snapshot.stack.ofed_unreadable;
    for (const Port& port : snapshot.ports) {
        const Adapter& adapter = port.adapter;
        if (!port.checked || port.answer != Answer::Given || !seen.insert(adapter.name).second) continue;
        const std::vector<std::string> firmware = versions_for(adapter, settings.firmware);
        if (!firmware.empty() && !adapter.firmware.empty() &&
            !any_in(firmware, [&](const std::string& one) { return begins(one, adapter.firmware); }))
            findings.push_back(
                unexpected(code::stack_odd(port, "firmware " + adapter.firmware), firmware, "Firmware="));
        const std::vector<std::string> stacks = versions_for(adapter, settings.stack);
        if (stack_judged || stacks.empty() || port.use == Use::Unknown ||
            any_in(stacks, [&](const std::string& one) { return begins(one, release) || begins(one, number); }))
            continue;
        findings.push_back(unexpected(code::stack_odd("stack " + release), stacks, "Stack="));
        stack_judged = true;
    }
    return findings;
}

}  // namespace ibcheck::judge
