#include "words.hpp"

#include <fmt/core.h>

#include <array>

#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/model/counters.hpp"
#include "ibcheck/report/history/history.hpp"

namespace ibcheck::report {
namespace {

// What follows the node's name. A code that has no row is told as its finding's line.
constexpr std::pair<const Code*, const char*> phrases[]{
    {&code::port_down, "'s network port was down"},
    {&code::port_slow, "'s link ran below its speed"},
    {&code::port_init, "'s network port had not been set up by the subnet manager"},
    {&code::port_missing, "'s network adapter was missing"},
    {&code::port_odd, "'s network ports differed from those of the other nodes"},
    {&code::pcie_slow, "'s network adapter ran below its speed in its slot"},
    {&code::loopback_failed, "'s network adapter failed a test on its own"},
    {&code::stack_modules, "'s network driver was not loaded"},
    {&code::stack_provider, "'s network library did not work with its adapter"},
    {&code::stack_mismatch, "'s network drivers did not match each other"},
    {&code::link_flap, "'s link fell"},
    {&code::link_errors, "'s link had transmission errors"},
    {&code::fabric_errors, "'s traffic met errors in the network beyond its own cable"},
    {&code::pair_unreachable, " could not reach other nodes"},
    {&code::pair_corrupt, " damaged data that it exchanged with other nodes"},
    {&code::path_broken, " could not reach"},
    {&code::pair_flaky, " failed a test with another node, and then passed it"},
    {&code::pair_software, "'s network software failed a test with another node"},
    {&code::pair_slow, "'s traffic with another node was slow"},
    {&code::path_cable, "'s traffic was lost on a cable between two switches"},
};

// A drain's Reason keeps the count only as text, such as "link_downed +2 in 3h".
std::string falls_in(const std::string& observed) {
    const std::vector<std::string> words = split(observed, " +");
    const uint64_t count = words.size() > 1 && words[0] == flap_counter ? parse_unsigned(words[1]).value_or(0) : 0;
    constexpr std::array few{"", " once", " twice"};
    return count < few.size() ? few.at(count) : fmt::format(" {} times", count);
}

}  // namespace

std::string plain_words(const Finding& finding) {
    for (const auto& [kind, phrase] : phrases) {
        if (finding.code != kind->name) continue;
        std::string text = (finding.node.empty() ? "a node" : finding.node) + phrase;
        if (kind == &code::link_flap) text += falls_in(finding.observed);
        if (kind == &code::path_broken) text += " " + (finding.peer.empty() ? "another node" : finding.peer);
        return printable(finding.port.empty() ? text : fmt::format("{} ({})", text, finding.port));
    }
    return finding.line();
}

std::string seen_sentence(const Finding& finding, WallTime time, bool drained) {
    return fmt::format("{}, seen at {} UTC{}.", plain_words(finding), minute_text(time),
                       drained ? printable(", and " + finding.node + " was drained") : "");
}

std::string state_words(slurm::JobRun::State state) {
    constexpr std::array words{"has not started", "is running",  "completed",     "failed",       "timed out",
                               "was cancelled",   "lost a node", "was preempted", "was requeued", "was resized"};
    static_assert(words.size() == names(slurm::JobRun::State()).size());
    return words.at(static_cast<size_t>(state));
}

std::string hosts(const std::vector<std::string>& nodes) {
    return shorten(compress_names(nodes), 300);
}

}  // namespace ibcheck::report
