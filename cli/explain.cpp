#include "ibcheck/explain/explain.hpp"

#include <unistd.h>

#include <algorithm>

#include "ibcheck/base/log.hpp"
#include "ibcheck/base/text.hpp"
#include "ibcheck/report/write/terminal.hpp"
#include "setup.hpp"

namespace ibcheck::cli {
namespace {

using explain::Event;
using explain::Explanation;

std::string place_of(const Event& event, const Explanation& explanation) {
    const std::string line = "line " + std::to_string(event.line);
    return explanation.files.size() > 1 ? explanation.files.at(event.file) + " " + line : line;
}

// A path or an address can be longer than the screen, and `paragraph` breaks only between words.
std::string fitted(const std::string& label, const std::string& text, const report::Terminal& terminal) {
    std::vector<std::string> words = split(printable(text), " ");
    for (std::string& word : words) word = shorten(std::move(word), terminal.width - label.size());
    return report::paragraph(label, join(words, " "), terminal);
}

// One line for each cause, since a failed job repeats a few causes on every rank.
std::string overview(const Explanation& explanation, const report::Terminal& terminal) {
    struct Group {
        const Event* first;
        uint64_t count;
    };
    std::vector<Group> groups;
    for (const Event& event : explanation.events) {
        const auto same = std::find_if(groups.begin(), groups.end(),
                                       [&](const Group& group) { return group.first->cause == event.cause; });
        (same == groups.end() ? groups.emplace_back(Group{&event, 0}) : *same).count += event.count;
    }
    if (explanation.first && groups.size() == 1 && groups[0].count == 1) return "";
    std::string text;
    for (const auto& [first, count] : groups) {
        const std::string more = count > 1 ? ", and " + std::to_string(count - 1) + " more of the kind" : "";
        text +=
            fitted("- ", place_of(*first, explanation) + ", " + name_of(first->weight) + ": " + describe(*first) + more,
                   terminal);
    }
    if (explanation.omitted > 0)
        text += fitted("- ", "and " + count_of(explanation.omitted, "further message"), terminal);
    return text.empty() ? "" : "\nAll messages:\n" + text;
}

std::string explanation_text(const Explanation& explanation, const report::Terminal& terminal) {
    std::string text = fitted("", explanation.headline, terminal);
    if (explanation.first) {
        const Event& first = explanation.events.at(*explanation.first);
        text += "\n" + fitted("Seen:     ", place_of(first, explanation) + ": " + first.text, terminal);
        text += fitted("Meaning:  ", explanation.meaning, terminal) + fitted("Suspect:  ", explanation.blame, terminal);
        for (const std::string& step : explanation.next) text += fitted("Next:     ", step, terminal);
    }
    return text + overview(explanation, terminal);
}

}  // namespace

Exit explain_command(const Options& options) {
    if (options.files.empty() && isatty(STDIN_FILENO) != 0) log_line("paste the job's output, then press Ctrl-D");
    explain::Explainer explainer;
    for (const std::string& path : options.files.empty() ? std::vector<std::string>{"-"} : options.files) {
        if (const Status read = explainer.read(path); !read) return read.error();
    }
    const Explanation explanation = explainer.finish();
    options.json ? print(explanation_json(explanation))
                 : print(explanation_text(explanation, report::Terminal::of_stdout()));
    return 0;
}

}  // namespace ibcheck::cli
