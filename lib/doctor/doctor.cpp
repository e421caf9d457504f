#include "parts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ibcheck/base/json.hpp"
#include "ibcheck/view/terminal.hpp"

namespace ibcheck::doctor {
namespace {

// Two rounds of up to 4.3 s each, the pings between them, and the recheck.
constexpr Seconds least_timeout{15};

Advice advise_on_settings(const config::Settings& settings) {
    const std::string state = fmt::format("Mode={} Level={}", name_of(settings.mode), name_of(settings.level));
    if (settings.level == Level::Off) return warning("configuration", state + ": nothing is checked", "Level=pairs");
    if (settings.level >= Level::Pairs && settings.timeout < least_timeout)
        return warning("configuration", "Timeout may leave no time to confirm a failed pair", "Timeout=15");
    if (settings.mode == Mode::Observe)
        return info("configuration", state + ": nothing is drained or stopped", "Mode=enforce, when you are ready");
    if (settings.mode == Mode::Drain)
        return info("configuration", state + ": no job is stopped", "Mode=enforce, when you are ready");
    if (settings.level == Level::Local) return info("configuration", state + ": no cable is tested", "Level=pairs");
    return info("configuration", state);
}

}  // namespace

Advices examine(const node::CheckContext& context) {
    const node::Site& site = *context.site;
    Advices advices{site.mistake
                        ? fault("configuration", site.findings().front().observed, site.findings().front().action)
                        : advise_on_settings(context.settings)};
    if (site.config.mentions("Launcher"))
        advices.push_back(
            info("configuration", "Launcher= has no effect, since the agents call each other", "remove it"));
    if (site.slurm) {
        append(advices, advise_on_slurm(*site.slurm, context.settings));
    } else {
        advices.push_back(fault("slurm.conf", site.slurm.error().message, "export SLURM_CONF=/path/to/slurm.conf"));
    }
    append(advices, advise_on_node(context));
    return advices;
}

Verdict verdict_on(const Advices& advices) {
    Severity worst = Severity::Info;
    for (const Advice& advice : advices) worst = std::max(worst, advice.severity);
    return static_cast<Verdict>(worst);
}

std::string advices_text(const Advices& advices, const Terminal& terminal) {
    std::string text;
    for (const Advice& advice : advices) {
        // What has a change to go with it costs the site something, however little.
        const bool is_note = advice.severity == Severity::Info && !advice.change.empty();
        const std::string word = is_note ? "note" : name_of(static_cast<Verdict>(advice.severity));
        text += terminal.paint(word, advice.severity) +
                paragraph(fmt::format("{:<7}{:<15}", "", advice.topic), advice.observed, terminal).substr(word.size());
        // Not folded, since it is there to be copied.
        for (const std::string& line : split(advice.change, "\n"))
            text += fmt::format("{:<22}-> {}\n", "", printable(line));
    }
    return text;
}

Json::Value advices_json(const Advices& advices) {
    JsonWriter write;
    write("format", format_version);
    write("verdict", verdict_on(advices));
    write("checks", advices);
    return write.object;
}

}  // namespace ibcheck::doctor
