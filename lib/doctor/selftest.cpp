#include "ibcheck/doctor/selftest.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "ibcheck/base/install.hpp"
#include "ibcheck/base/json.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/base/process.hpp"
#include "ibcheck/base/progress.hpp"
#include "ibcheck/node/link_quality.hpp"
#include "selftest_steps.hpp"

namespace ibcheck::doctor {
namespace {

constexpr Seconds longest_run{120};

std::string command_text(const SelftestStep& step) {
    std::vector<std::string> words;
    for (const std::string& word : step.command) words.push_back(shell_word(word));
    return join(words, " ");
}

Result<ProgramOutput> run(std::vector<std::string> command, Seconds timeout) {
    const std::string name = command.front();
    if (!starts_with(name, "/")) command.front() = find_program(name);
    if (command.front().empty()) return Error{name + " is not installed"};
    return run_program(command, Deadline::in(timeout), longest_run);
}

void ask_tool(SelftestStep& step, Seconds timeout) {
    if (step.command.empty()) return;
    const Result<ProgramOutput> ended = run(step.command, timeout);
    step.answer = ended ? ended->output + ended->errors : ended.error().message;
    if (ended && ended->status == 0 && step.worked && !step.shared_fact.empty())
        step.agrees = contains(ended->output, step.shared_fact);
}

Json::Value step_json(const SelftestStep& step) {
    JsonWriter write;
    write("port", step.port);
    write("step", step.name);
    write("worked", step.worked);
    write("result", step.result);
    write("compare", command_text(step));
    write.sparse("answer", step.answer);
    write.sparse("agrees", step.agrees);
    return write.object;
}

std::string steps_text(const std::vector<SelftestStep>& steps, const Terminal& terminal, bool with_answers) {
    std::string text;
    for (const SelftestStep& step : steps) {
        const std::string label =
            printable(fmt::format("{} {:<16}", step.port.empty() ? "node" : step.port, step.name));
        text += paragraph(label, step.result, terminal);
        if (step.command.empty()) continue;
        const char* outcome = !step.agrees ? "compare" : *step.agrees ? "agrees with" : "DIFFERS from";
        text +=
            paragraph(std::string(label.size(), ' '), fmt::format("({}: {})", outcome, command_text(step)), terminal);
        for (std::string line : split(with_answers ? step.answer : "", "\n")) {
            std::replace(line.begin(), line.end(), '\t', ' ');
            text += "    | " + printable(line) + "\n";
        }
    }
    return text;
}

Status pack(const std::string& path, const std::map<std::string, std::string>& files,
            const config::Settings& settings) {
    std::string folder = "/tmp/ibcheck-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) return system_error(folder, errno);
    const std::string home = folder + "/selftest";
    // A hung adapter is worth a report even without a capture.
    const Status captured = Worker("the capture").call(Deadline::in(2 * settings.timeout), [home, settings] {
        return node::capture(home + "/capture", settings);
    });
    if (!captured) log_line("the capture is not whole: " + captured.error().message);
    Status done = make_folders(home);
    for (const auto& [name, text] : files) done = done ? replace_file(join({home, name}, "/"), text) : done;
    const Result<ProgramOutput> tar =
        done ? run({"tar", "-czf", "-", "-C", folder, "selftest"}, longest_run) : done.error();
    std::error_code ignored;
    fs::remove_all(folder, ignored);
    if (!tar) return tar.error();
    return tar->status == 0 ? replace_file(path, tar->output) : Error{"tar: " + std::string(trim(tar->errors))};
}

}  // namespace

Selftest run_selftest(const node::CheckContext& context, node::CheckResult checked, const std::string& output,
                      const Terminal& terminal) {
    node::add_link_quality(context, checked, false);
    std::vector<SelftestStep> steps = selftest_steps(context, checked);
    ProgressLine progress;
    for (size_t i = 0; i < steps.size(); ++i) {
        if (progress.due()) progress.show(fmt::format("asking the standard tools: {} of {}", i + 1, steps.size()));
        ask_tool(steps[i], context.settings.timeout);
    }
    progress.clear();

    const std::string path = output.empty() ? "ibcheck-selftest-" + context.node + ".tar.gz" : output;
    const NodeView view = view_of(context.node, checked);
    JsonWriter write;
    write("format", format_version);
    write("release", release_text());
    write("file", path);
    write("findings", checked.findings);
    for (const SelftestStep& step : steps) write.object["steps"].append(step_json(step));
    const std::string whole =
        fmt::format("ibcheck {}\n\n{}\n{}", release_text(), node_text(view, {}), steps_text(steps, {}, true));
    const Status packed = pack(path,
                               {{"selftest.txt", whole},
                                {"selftest.json", json_indented(write.object)},
                                {"check.json", json_indented(node_json(view))}},
                               context.settings);

    std::string text = steps_text(steps, terminal, false) + findings_text(checked.findings, terminal);
    if (packed) text += printable("The tools' answers and a capture are in " + path + ", for a bug report.") + "\n";
    if (!packed) write.object.removeMember("file");
    const bool all = all_in(steps, [](const SelftestStep& step) { return step.worked && step.agrees.value_or(true); });
    return {.verdict = std::max(verdict_of(checked.findings), all ? Verdict::Ok : Verdict::Warn),
            .text = text,
            .json = write.object,
            .packed = packed};
}

}  // namespace ibcheck::doctor
