#include "ibcheck/group/job_session.hpp"

#include <algorithm>

#include "acceptor.hpp"
#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/base/log.hpp"
#include "join.hpp"

namespace ibcheck::group {
namespace {

using namespace std::chrono_literals;

std::vector<std::string> possible_leaders(const std::vector<std::string>& group) {
    return {group.begin(), group.begin() + std::min<ptrdiff_t>(2, group.end() - group.begin())};
}

GroupParams first_node_params(GroupParams params, const std::string& first_node, const Groups& groups) {
    params.name += " groups";
    // Another first choice of TCP port than the node's own group has, and than the next few jobs have.
    params.number += static_cast<uint32_t>(params.ports.usable().size() / 2 + 1);
    params.nodes = {first_node};
    for (const std::vector<std::string>& group : groups) {
        for (const std::string& node : possible_leaders(group)) params.nodes.push_back(node);
    }
    return params;
}

// It ends when all these groups have reported and no other leader is at work, or when one has stopped the job. A group
// whose leader has not even connected by `last_call` is given up.
JobOutcome await_groups(const GroupParams& params, Groups groups, Deadline last_call) {
    JobOutcome result;
    last_call = params.end.within(last_call.left());
    Result<Descriptor> listener = listen_on(params.tcp_ports());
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
            erase_where(groups, led);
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

}  // namespace

JobSession::JobSession(const Roster& roster, const std::optional<GroupParams>& params, const LeaderRole& role) {
    if (!params) return;
    first_node_ = first_node_params(*params, roster.first_node, roster.groups);
    const bool is_first = params->self == roster.first_node;
    GroupParams own = *params;
    own.nodes = group_ = roster.group_of(params->self);
    const auto lead = [this, role](Members& members) {
        met_stand_in_ = members.infos().size() > 1 && members.infos()[1].node == group_[1];
        return role(members);
    };
    const auto start_reporting = [this, is_first] {
        if (!is_first)
            reporting_ =
                std::async(std::launch::async, report_to_first_node, first_node_, stopped_.get_future().share());
    };
    if (!group_.empty()) own_group_.emplace(own, lead, start_reporting);
    // A stand-in begins to lead when one window has closed.
    if (is_first && !roster.other_groups().empty()) {
        other_groups_ = std::async(std::launch::async, await_groups, first_node_, roster.other_groups(),
                                   params->start + params->window * 2);
    }
}

JobOutcome JobSession::finish(bool stopped) {
    stopped_.set_value(stopped);
    if (const Status told = reporting_.valid() ? reporting_.get() : Status{}; !told && !stopped)
        log_line("the job's first node was not told of this group's verdict: " + told.error().message);
    JobOutcome outcome = other_groups_.valid() ? other_groups_.get() : JobOutcome();
    if (stopped) return {true, {}};
    // If the first node came late, its stand-in may be leading the rest of its group.
    if (own_group_ && first_node_.self == first_node_.nodes.front() && !met_stand_in_ && !outcome.stopped) {
        const Deadline soon = Deadline::in((first_node_.start + first_node_.window).left() + first_node_.window / 3);
        outcome.stopped = await_groups(first_node_, {group_}, soon).stopped;
    }
    return outcome;
}

}  // namespace ibcheck::group
