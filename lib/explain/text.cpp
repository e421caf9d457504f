#include "ibcheck/explain/text.hpp"

#include <algorithm>

#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

template <class Placed>
std::string place_of(const Placed& event, const Explanation& explanation) {
    const std::string line = "line " + std::to_string(event.line);
    return explanation.files.size() > 1 ? explanation.files.at(event.file) + " " + line : line;
}

// A path or an address can be longer than the screen, and `paragraph` breaks only between words.
std::string fitted(const std::string& label, const std::string& text, const Terminal& terminal) {
    std::vector<std::string> words = split(printable(text), " ");
    for (std::string& word : words) word = shorten(std::move(word), terminal.width - label.size());
    return paragraph(label, join(words, " "), terminal);
}

// One line for each cause, since a failed job repeats a few causes on every rank.
std::string overview(const Explanation& explanation, const Terminal& terminal) {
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

std::string related_text(const Explanation& explanation, const Terminal& terminal) {
    std::string text;
    for (const RelatedLine& line : explanation.related) {
        const std::string host = line.host.empty() ? "" : ", " + line.host;
        text += fitted("- ", place_of(line, explanation) + host + ": " + line.text, terminal);
    }
    return text.empty() ? "" : "\nNot understood:\n" + text;
}

}  // namespace

std::string explanation_text(const Explanation& explanation, const std::string& checks, const Terminal& terminal) {
    std::string rows;
    const auto row = [&](const char* label, const std::string& text) {
        if (!text.empty()) rows += fitted(label, text, terminal);
    };
    if (explanation.first) {
        const Event& first = explanation.events.at(*explanation.first);
        row("Seen:     ", place_of(first, explanation) + ": " + first.text);
    }
    row("Meaning:  ", explanation.meaning);
    row("Suspect:  ", explanation.blame);
    row("Checks:   ", checks);
    row("Site:     ", explanation.known);
    for (const std::string& step : explanation.next) row("Next:     ", step);
    return fitted("", explanation.headline, terminal) + "\n" + rows + related_text(explanation, terminal) +
           overview(explanation, terminal);
}

}  // namespace ibcheck::explain
