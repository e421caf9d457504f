#include "../examples.hpp"

#include <fmt/core.h>

namespace ibcheck::cli {
namespace {

constexpr Example examples[] = {
    {"check", "", "judge this node"},
    {"check", "--root after --since before", "judge the counters between two captures"},
    {"check", "--job", "in a batch script, before its work starts again"},
    {"capture", "/tmp/n2", "save this node into /tmp/n2"},
    {"learn", ">>/etc/ibcheck/ibcheck.conf", "expect this node's ports from now on"},
    {"config", "--node n2 --partition debug", "what holds there, and which line set it"},
    {"config", "--try new.conf", "as root, before the file is pushed"},
    {"doctor", "", "as root on a compute node, after any change to Slurm"},
    {"selftest", "--output /tmp/selftest.tar.gz", "as root, on a node with adapters"},
    {"report", "", "what is drained now"},
    {"report", "--since 7d --html week.html", "the last week, from every node"},
    {"report", "--since 2026-03-01 --until 2026-03-31", "the month of March"},
    {"report", "--ticket n2 --collect", "what to send to the vendor"},
    {"job", "4211", "as the job's owner"},
    {"job", "4211 --collect", "as root, also if Slurm has forgotten the job's nodes"},
    {"health", "", "as root; the agent also runs it by itself"},
    {"resume", "'n[2,7]'", "after a repair"},
    {"resume", "--degraded n2", "to use its GPUs while a cable is on order"},
    {"resume", "--forget n2", "after an adapter was taken out on purpose"},
    {"sweep", "--nodes 'n[1-16]' --html sweep.html", "as root, while the nodes are idle"},
    {"fabric", "--html fabric.html", "as root, on a node of the fabric"},
    {"fabric", "--from today.txt --plan cables.csv", "anywhere, from ibnetdiscover's output"},
    {"fabric", "--topology >topology.conf", "group the nodes by their leaves"},
    {"status", "", "as root, for every node"},
    {"status", "'gpu[01-16]' --json", "for some nodes"},
    {"explain", "--job 4211", "find the job's output"},
    {"explain", "slurm-4211.out dmesg.txt", "read these files"},
};

}  // namespace

std::string Example::line() const {
    return fmt::format("ibcheck {}{}{}", command, arguments.empty() ? "" : " ", arguments);
}

std::vector<Example> examples_of(std::string_view command) {
    std::vector<Example> found;
    for (const Example& example : examples) {
        if (example.command == command) found.push_back(example);
    }
    return found;
}

std::string examples_text(std::string_view command) {
    std::string text;
    for (const Example& example : examples_of(command))
        text += fmt::format("  {:<56}# {}\n", example.line(), example.purpose);
    return text.empty() ? "The plugin or an entry point starts this command.\n" : "Examples:\n" + text;
}

}  // namespace ibcheck::cli
