#include "summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "explain/scan/hosts.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

constexpr size_t most_spelt_out = 3;

std::string fill(std::string_view words, const Event& event) {
    const std::string host = event.host.empty() ? "the reporting host" : event.host;
    const std::string peer = names_a_host(event.peer)    ? event.peer
                             : contains(event.peer, " ") ? "the host of " + event.peer
                                                         : "its peer";
    return fmt::format(fmt::runtime(words), fmt::arg("host", host), fmt::arg("peer", peer));
}

std::string step_for(const Suspect& suspect, const std::vector<Event>& events) {
    const std::string& name = suspect.host;
    if (starts_with(name, lid_label))
        return fmt::format("Run `smpquery nodedesc {}` to find that host, then `ibcheck check` on it.",
                           name.substr(lid_label.size()));
    if (starts_with(name, rank_label))
        return fmt::format("Find the host of {} in the step's task layout, and run `ibcheck check` on it.", name);
    for (const Event& event : events) {
        if (event.host == name && event.cause->points == Points::at_own_port) return fill(event.cause->next, event);
    }
    return fmt::format(
        "Run `ibcheck check` and `dmesg` on {0}, and see whether its process died first. Then test it against "
        "the others: `srun --ib-check -w NODES true`.",
        name);
}

}  // namespace

std::string describe(const Event& event) {
    std::string text(event.cause->title);
    const std::string port = event.port ? (event.device.empty() ? "port " : ":") + std::to_string(*event.port) : "";
    const std::string place(trim(event.host + " " + event.device + port));
    if (!place.empty()) text += " on " + place;
    if (!event.peer.empty()) text += " to " + event.peer;
    std::vector<std::string> notes;
    if (event.status) notes.push_back(fmt::format("status {}", *event.status));
    if (event.vendor_error) notes.push_back(fmt::format("vendor error {}", *event.vendor_error));
    if (!event.detail.empty()) notes.push_back(event.detail);
    return notes.empty() ? text : text + " (" + join(notes, ", ") + ")";
}

void summarise(const Blame& blame, Explanation& explanation) {
    const std::vector<Event>& events = explanation.events;
    const auto first = std::max_element(events.begin(), events.end(),
                                        [](const Event& a, const Event& b) { return a.weight < b.weight; });
    if (first == events.end() || first->weight == Weight::notice) {
        explanation.headline =
            events.empty() ? "No RDMA errors found." : "No RDMA errors found, only notices that are not faults.";
        return;
    }
    explanation.first = static_cast<size_t>(first - events.begin());
    explanation.headline = (first->weight == Weight::warning ? "No RDMA errors, but a warning: " : "First error: ") +
                           describe(*first) + ".";
    explanation.meaning = first->cause->meaning;

    // The suspects replace the blame only for a timeout. Any other error keeps its own blame and next step.
    const Points points = first->cause->points;
    const bool answered = !blame.suspects.empty() && (points == Points::at_either_end || points == Points::at_own_port);
    std::vector<std::string> sentences;
    if (blame.widespread && points == Points::at_either_end && !answered) {
        sentences.emplace_back(
            "None: several hosts fail with several others, which points at a switch, a link between "
            "switches or a setting that they share.");
        explanation.next.emplace_back("Run `ibdiagnet`, and read the subnet manager's log for the time of the error.");
    } else if (!answered && (blame.suspects.empty() || !starts_with(first->cause->blame, "None"))) {
        sentences.push_back(fill(first->cause->blame, *first));
    }
    if (!answered) explanation.next.push_back(fill(first->cause->next, *first));

    for (size_t i = 0; i < blame.suspects.size(); ++i) {
        const Suspect& suspect = blame.suspects[i];
        if (names_a_host(suspect.host)) explanation.suspects.push_back(suspect);
        if (i >= most_spelt_out) continue;
        sentences.push_back(fmt::format("{}{}: {}.", sentences.empty() ? "" : "Also ", suspect.host, suspect.grounds));
        std::string step = step_for(suspect, events);
        if (std::find(explanation.next.begin(), explanation.next.end(), step) == explanation.next.end())
            explanation.next.push_back(std::move(step));
    }
    if (blame.suspects.size() > most_spelt_out)
        sentences.push_back(fmt::format("And {} more.", blame.suspects.size() - most_spelt_out));
    explanation.blame = join(sentences, " ");
}

}  // namespace ibcheck::explain
