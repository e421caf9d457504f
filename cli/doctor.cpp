#include "doctor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ibcheck/base/json.hpp"
#include "ibcheck/report/write/terminal.hpp"
#include "setup.hpp"

namespace ibcheck::cli {
namespace {

// Two rounds of up to 4.3 s each, the pings between them, and the recheck.
constexpr Seconds least_timeout{15};

Advice advise_on_settings(const config::Settings& settings) {
    const std::string state = fmt::format("Mode={} Level={}", name_of(settings.mode), name_of(settings.level));
    if (settings.level == Level::Off) return warning("configuration", state + ": nothing is checked", "Level=pairs");
    if (settings.level >= Level::Pairs && settings.timeout < least_timeout)
        return warning("configuration", "Timeout may leave no time to confirm a failed pair", "Timeout=15");
    return info("configuration", state + (settings.mode == Mode::Observe ? ": nothing is drained or stopped" : ""));
}

}  // namespace

Exit doctor_command(const Options& options) {
    const Result<node::CheckContext> loaded = load_context(options);
    const node::CheckContext context = loaded ? *loaded : node::CheckContext();
    Advices advices{
        loaded ? advise_on_settings(context.settings)
               : fault("configuration", loaded.error().message, "correct that line; until then jobs run unchecked")};
    const Result<slurm::SlurmConf> slurm = slurm::SlurmConf::load();
    if (!slurm) advices.push_back(fault("slurm.conf", slurm.error().message, "export SLURM_CONF=/path/to/slurm.conf"));
    if (slurm) append(advices, advise_on_slurm(*slurm, context.settings));
    append(advices, advise_on_node(context, slurm));

    Severity worst = Severity::Info;
    const report::Terminal terminal = report::Terminal::of_stdout();
    std::string text;
    for (const Advice& advice : advices) {
        worst = std::max(worst, advice.severity);
        const std::string word = name_of(static_cast<Verdict>(advice.severity));
        text += terminal.paint(word, advice.severity) +
                report::paragraph(fmt::format("{:<7}{:<15}", "", advice.topic), advice.observed, terminal)
                    .substr(word.size());
        // Not folded, since it is there to be copied.
        for (const std::string& line : split(advice.change, "\n"))
            text += fmt::format("{:<22}-> {}\n", "", printable(line));
    }
    JsonWriter write;
    write("format", format_version);
    write("verdict", static_cast<Verdict>(worst));
    write("checks", advices);
    options.json ? print(write.object) : print(text);
    return exit_status(static_cast<Verdict>(worst));
}

}  // namespace ibcheck::cli
