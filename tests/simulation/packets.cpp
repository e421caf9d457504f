// InfiniBand's management packets and addresses.
#include "ibcheck/observe/mad/agent.hpp"
#include "ibcheck/observe/mad/ping.hpp"
#include "infiniband.hpp"

namespace simulation {

using ibcheck::mad::Query;
using ibcheck::mad::Reply;

// One port's view of the switches, on a clock of its own. A leaf's LID and GUID are 30,000 more than its number.
class Infiniband::Agent : public ibcheck::mad::Agent {
  public:
    Agent(Infiniband& model, const ModelPort& own, Seconds start) : time(start), model_(model), own_(own) {}

    Reply get(const Query& query) override {
        const bool routed = query.route == Query::Route::Performance || query.route == Query::Route::Lid;
        const int leaf = routed ? static_cast<int>(query.lid) - 30'000 : own_.leaf;
        if (query.route != Query::Route::Own && !answers(query, leaf, routed)) {
            time += std::chrono::milliseconds(query.timeout_ms);
            return {};
        }
        Reply reply{Reply::Kind::Answered};
        if (query.attribute == forwarding_table) reply.data.fill(own_.unrouted.covers(time) ? 255 : 1);
        if (query.route != Query::Route::Lid) return reply;
        // Another switch has the LID that a renumbered one had.
        const auto guid = static_cast<unsigned>(30'000 + leaf + (model_.renumbered_.count(leaf) > 0 ? 2 : 0));
        reply.data[17] = static_cast<uint8_t>(guid >> 16U);
        reply.data[18] = static_cast<uint8_t>(guid >> 8U);
        reply.data[19] = static_cast<uint8_t>(guid);
        return reply;
    }

    Seconds time;

  private:
    static constexpr uint16_t forwarding_table = 0x19;

    bool answers(const Query& query, int leaf, bool routed) {
        if (!model_.cable_carries(own_, time) || model_.hung_.count(leaf) > 0 || model_.chance(model_.drops_[leaf]))
            return false;
        if (!routed) return true;
        if (query.route == Query::Route::Performance && own_.pings_barred) return false;
        if (model_.renumbered_.count(leaf) > 0 && leaf == own_.leaf) return false;
        return !own_.unrouted.covers(time) && model_.routes(own_.leaf, leaf, query.lid, time, false) &&
               model_.routes(leaf, own_.leaf, own_.lid, time, false);
    }

    Infiniband& model_;
    const ModelPort& own_;
};

ibcheck::pairtest::Addresses Infiniband::read_addresses() {
    const std::vector<Seconds> starts = begin_step(std::min(Seconds(1.5), left()));
    ibcheck::pairtest::Addresses addresses;
    for (PortRef ref; ref.member < ports_.size(); ++ref.member) {
        for (ref.port = 0; present(ref.member) && ref.port < ports_[ref.member].size(); ++ref.port) {
            ModelPort& own = ports_[ref.member][ref.port];
            ibcheck::PortInfo& info = infos_[ref.member].ports[ref.port];
            Agent agent(*this, own, starts[ref.member]);
            if (own.moves_at && own.address_read_at < *own.moves_at && *own.moves_at <= agent.time) {
                addresses.moved.insert(ref);
                info.unsettled = true;
            }
            own.address_read_at = agent.time;
            const bool misrouted = info.leaf_lid != 0 && ibcheck::mad::is_misrouted(agent, {.port = 1}, own.lid);
            if (!info.unsettled && !misrouted) addresses.steady.insert(ref);
            now_ = std::max(now_, agent.time);
        }
    }
    return addresses;
}

std::vector<bool> Infiniband::ping(const std::vector<ibcheck::pairtest::Ping>& pings) {
    const std::vector<Seconds> starts = begin_step(std::min(Seconds(1.5), left()));
    const Seconds closing = now_ + std::min(Seconds(1.5), left());
    std::map<PortRef, Agent> agents;
    std::vector<bool> results;
    for (const auto& [from, leaf_of] : pings) {
        Agent& agent = agents.try_emplace(from, *this, port(from), starts[from.member]).first->second;
        const ibcheck::PortInfo& target = ibcheck::port_of(infos_, leaf_of);
        const bool held = from == leaf_of ? ibcheck::mad::is_cut_off(agent, {}, target.leaf_lid)
                                          : ibcheck::mad::leaf_answers(agent, target.leaf_lid, target.leaf);
        results.push_back(held && present(from.member) && agent.time <= closing);
        now_ = std::max(now_, std::min(agent.time, closing));
    }
    return results;
}

}  // namespace simulation
