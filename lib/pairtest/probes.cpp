#include "probes.hpp"

#include "ibcheck/base/bounded.hpp"
#include "ibcheck/observe/mad/ping.hpp"

namespace ibcheck::pairtest {
namespace {

// One port's tasks. Its thread may be abandoned, so it has copies.
struct Share {
    Port port;
    std::shared_ptr<const verbs::Endpoint> endpoint;
    std::map<size_t, Task> tasks;
    std::map<size_t, Probe> probes;
};

// Only a port whose switch has answered may ask, since a refused packet raises a trap.
std::unique_ptr<mad::Agent> agent_of(const Port& port) {
    if (!port.neighbour || !port.neighbour->is_switch) return nullptr;
    Result<std::unique_ptr<mad::Agent>> agent = mad::open_agent(port);
    return agent ? std::move(*agent) : nullptr;
}

Share read_address(Share share) {
    bool denied = false;
    const auto fresh = verbs::Endpoint::open(share.port, denied);
    if (!fresh) return share;
    const verbs::Endpoint& now = **fresh;
    const verbs::Endpoint& before = *share.endpoint;
    Probe& found = share.probes[share.tasks.begin()->first];
    if (to_json(now.address) != to_json(before.address) || now.pkey_indexes != before.pkey_indexes ||
        now.gid_index != before.gid_index) {
        found.moved_to = now.address;
        share.endpoint = *fresh;
        return share;
    }
    const std::unique_ptr<mad::Agent> agent = agent_of(share.port);
    found.yes = !now.awaits_manager && !(agent && mad::is_misrouted(*agent, *share.port.neighbour, now.address.lid));
    return share;
}

Share ping(Share share) {
    const std::unique_ptr<mad::Agent> agent = agent_of(share.port);
    for (const auto& [index, task] : share.tasks) {
        share.probes[index].yes = agent && (task.leaf.empty() ? mad::is_cut_off(*agent, share.port, task.leaf_lid)
                                                              : mad::leaf_answers(*agent, task.leaf_lid, task.leaf));
    }
    return share;
}

}  // namespace

std::vector<Probe> probe(const StepWork& work, const NodeInfo& info, const std::vector<Port>& ports,
                         verbs::Endpoints& endpoints, Deadline deadline) {
    std::vector<Share> shares;
    for (const Port& port : ports) {
        Share share{.port = port};
        for (size_t i = 0; i < work.tasks.size(); ++i) {
            if (info.ports[work.tasks[i].port].name == port.name()) share.tasks[i] = work.tasks[i];
        }
        if (share.tasks.empty()) continue;
        share.endpoint = endpoints.at(port.name());
        shares.push_back(share);
    }
    std::vector<Probe> probes(work.tasks.size());
    for (const std::optional<Share>& done :
         map_bounded(shares, deadline, work.step == Step::Ping ? &ping : &read_address)) {
        if (!done) continue;
        endpoints[done->port.name()] = done->endpoint;
        for (const auto& [index, found] : done->probes) probes[index] = found;
    }
    return probes;
}

}  // namespace ibcheck::pairtest
