#include "ibcheck/group/barrier.hpp"

#include <algorithm>

#include "acceptor.hpp"
#include "ibcheck/base/hostlist.hpp"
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

BarrierResult await_groups(const Agenda& agenda, Groups groups, Deadline last_call) {
    BarrierResult result;
    last_call = agenda.end.within(last_call.left());
    // With a narrow PortRange, this node's own group may still have the only port.
    Result<Descriptor> listener = listen_for(agenda);
    for (; !listener && !last_call.passed(); listener = listen_for(agenda)) sleep_until(Deadline::in(20ms));
    if (!listener) return {false, {code::check_error("cannot hear the other groups: " + listener.error().message)}};

    Acceptor acceptor(agenda, std::move(*listener));
    while (!result.stopped && !(groups.empty() && acceptor.proven.empty())) {
        const Deadline limit = acceptor.proven.empty() ? last_call : agenda.end;
        if (limit.passed()) break;
        acceptor.wait(limit);
        acceptor.take<GroupReport>([&](const std::string& node, Channel&& channel, const GroupReport& report) {
            channel.close("reported");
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

Status report_to_first_node(const Agenda& agenda, const std::shared_future<bool>& stopped) {
    Joining joining;
    // The first node may be late, and it listens for a stand-in only once it has missed that node in its own group.
    for (bool last = false; !joining.channel.open() && !last;) {
        const bool done = stopped.wait_for(0s) == std::future_status::ready;
        joining = call_node(agenda, agenda.nodes.front(), agenda.end.within(agenda.window / 3));
        last = joining.hopeless || agenda.end.passed() || (done && (agenda.start + agenda.window).passed());
    }
    if (!joining.channel.open()) return Error{joining.trouble};
    joining.channel.send(GroupReport{stopped.get()});
    // The first node closes the connection once it has read the report.
    (void)joining.channel.await<GroupReport>(agenda.end.within(agenda.window / 3));
    return {};
}

}  // namespace ibcheck
