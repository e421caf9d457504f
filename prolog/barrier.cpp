#include "barrier.hpp"

#include <algorithm>

#include "acceptor.hpp"
#include "ibcheck/core/hostlist.hpp"
#include "join.hpp"

namespace ibcheck {
namespace {

using namespace std::chrono_literals;

std::vector<std::string> possible_leaders(const std::vector<std::string>& group) {
    return {group.begin(), group.begin() + std::min<ptrdiff_t>(2, group.end() - group.begin())};
}

}  // namespace

Agenda barrier_agenda(Agenda agenda, const std::string& first_node,
                      const std::vector<std::vector<std::string>>& groups) {
    agenda.name += " groups";
    // Another first choice of TCP port than the node's own group has, and than the next few jobs have.
    agenda.number += static_cast<uint32_t>(agenda.ports.usable().size() / 2 + 1);
    agenda.nodes = {first_node};
    for (const std::vector<std::string>& group : groups) {
        for (const std::string& node : possible_leaders(group)) agenda.nodes.push_back(node);
    }
    return agenda;
}

BarrierResult await_groups(const Agenda& agenda, std::vector<std::vector<std::string>> groups) {
    BarrierResult result;
    // With a narrow PortRange, this node's own group may still have the only port.
    Result<Descriptor> listener = listen_for(agenda);
    for (; !listener && !agenda.last_round.passed(); listener = listen_for(agenda)) sleep_until(Deadline::in(20ms));
    if (!listener) return {false, {code::check_error("cannot hear the other groups: " + listener.error().message)}};

    Acceptor acceptor(agenda, std::move(*listener));
    while (!groups.empty() && !result.stopped && !agenda.end.passed()) {
        acceptor.wait(agenda.end);
        acceptor.take<GroupReport>([&](const std::string& node, const Channel&, const GroupReport& report) {
            result.stopped = result.stopped || report.stopped;
            const auto led = [&](const std::vector<std::string>& group) { return contains(group, node); };
            groups.erase(std::remove_if(groups.begin(), groups.end(), led), groups.end());
        });
    }
    if (groups.empty() || result.stopped) return result;
    std::vector<std::string> leaders;
    for (const std::vector<std::string>& group : groups) leaders.push_back(group.front());
    result.findings = {
        code::peer_absent("no verdict came from the groups of " + shorten(compress_names(leaders), 200))};
    return result;
}

Status report_to_first_node(const Agenda& agenda, bool stopped) {
    // The first node has listened since its prolog began, unless it has heard of a stop and left.
    const Seconds patience = std::max((agenda.start + agenda.window).left(), agenda.window / 3);
    const Deadline limit = agenda.end.within(stopped ? agenda.window / 3 : patience);
    Joining joining = call_node(agenda, agenda.nodes.front(), limit);
    if (!joining.channel.open()) return Error{joining.trouble};
    joining.channel.send(GroupReport{stopped});
    // The first node closes the connection once it has read the report.
    (void)joining.channel.await<GroupReport>(agenda.end.within(agenda.window / 3));
    return {};
}

}  // namespace ibcheck
