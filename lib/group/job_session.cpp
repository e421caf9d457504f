#include "ibcheck/group/job_session.hpp"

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

GroupParams barrier_params(GroupParams params, const std::string& first_node,
                           const std::vector<std::vector<std::string>>& groups) {
    params.name += " groups";
    // Another first choice of TCP port than the node's own group has, and than the next few jobs have.
    params.number += static_cast<uint32_t>(params.ports.usable().size() / 2 + 1);
    params.nodes = {first_node};
    for (const std::vector<std::string>& group : groups) {
        for (const std::string& node : possible_leaders(group)) params.nodes.push_back(node);
    }
    return params;
}

BarrierResult await_groups(const GroupParams& params, Groups groups, Deadline last_call) {
    BarrierResult result;
    last_call = params.end.within(last_call.left());
    // With a narrow PortRange, this node's own group may still have the only port.
    Result<Descriptor> listener = listen_for(params);
    for (; !listener && !last_call.passed(); listener = listen_for(params)) sleep_until(Deadline::in(20ms));
    if (!listener) return {false, {code::check_error("cannot hear the other groups: " + listener.error().message)}};

    Acceptor acceptor(params, std::move(*listener));
    while (!result.stopped && !(groups.empty() && acceptor.proven.empty())) {
        const Deadline limit = acceptor.proven.empty() ? last_call : params.end;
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

Status report_to_first_node(const GroupParams& params, const std::shared_future<bool>& stopped) {
    Joining joining;
    // The first node may be late, and it listens for a stand-in only once it has missed that node in its own group.
    for (bool last = false; !joining.channel.open() && !last;) {
        const bool done = stopped.wait_for(0s) == std::future_status::ready;
        joining = call_node(params, params.nodes.front(), params.end.within(params.window / 3));
        last = joining.hopeless || params.end.passed() || (done && (params.start + params.window).passed());
    }
    if (!joining.channel.open()) return Error{joining.trouble};
    joining.channel.send(GroupReport{stopped.get()});
    // The first node closes the connection once it has read the report.
    (void)joining.channel.await<GroupReport>(params.end.within(params.window / 3));
    return {};
}

}  // namespace ibcheck
