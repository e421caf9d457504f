#include "ibcheck/observe/mad/trace.hpp"

#include <fmt/core.h>

#include <set>

#include "explorer.hpp"

namespace ibcheck::mad {
namespace {

constexpr int max_hops = 8;
constexpr size_t max_cables = 3;
constexpr int exercising_packets = 20;
// A busy switch drops a few management packets on a sound cable too.
constexpr int least_loss = 4;
constexpr int lost_in_a_trace = 200;
// Enough to rule out that the switch beyond is only deaf to management packets.
constexpr int packets_for_proof = 8;

// A switch and one of its ports.
struct Exit {
    Hop hop;
    int port = 0;
};

class Tracer {
  public:
    Tracer(Agent& agent, unsigned own_lid, const Cable& peer, unsigned peer_leaf_lid)
        : fabric_(agent, lost_in_a_trace), own_lid_(own_lid), peer_(peer), peer_leaf_lid_(peer_leaf_lid) {}

    std::vector<BadCable> run(Seconds pause) && {
        const std::optional<Hop> leaf = fabric_.own_leaf();
        if (!leaf) return {};
        leaf_ = *leaf;
        host_ports_.insert(leaf_.entered_by);
        const std::optional<Exit> broken = walk(leaf_, peer_.lid).second;
        // The peer examines its own cable, and the route may end at a host whose switch is not known.
        const bool to_host = broken && broken->hop.guid == peer_.switch_guid;
        const bool on_route = broken && !to_host && !peer_.switch_guid.empty() && is_dead(*broken);
        std::vector<Exit> silent = scan_leaf();
        if (broken && !to_host) name_dead(*broken, on_route);
        for (const Exit& end : silent) name_dead(end, false);
        if (found_.empty()) name_lossy(pause);
        return std::move(found_);
    }

  private:
    // Follows the forwarding tables. Gives the last switch on the way, and the port beyond which nothing answers.
    std::pair<Hop, std::optional<Exit>> walk(Hop hop, unsigned lid) {
        for (int i = 0; i < max_hops; ++i) {
            const int port = fabric_.port_towards(hop, lid);
            if (port == 0) break;
            if (fabric_.is_silent(hop, port)) return {hop, Exit{hop, port}};
            const std::optional<Hop> next = fabric_.across(hop, port);
            if (!next || !next->is_switch) break;
            hop = *next;
        }
        return {hop, std::nullopt};
    }

    bool is_dead(const Exit& end) {
        return !fabric_.carries_pings(end.hop, end.port) && fabric_.packets_left() > packets_for_proof;
    }

    // Notes the links to other switches, and gives the ports that are up and silent.
    std::vector<Exit> scan_leaf() {
        std::vector<Exit> silent;
        for (const LeafPort& one : fabric_.read_ports(leaf_, [](int) { return Depth::FarEnd; })) {
            const int port = one.number;
            // Half of the packets that may be lost are kept for finding the far ends.
            if (!one.up || (!one.beyond && fabric_.packets_left() < lost_in_a_trace / 2)) continue;
            if (fabric_.is_silent(leaf_, port)) {
                silent.push_back({leaf_, port});
                continue;
            }
            const std::optional<Hop> next = fabric_.across(leaf_, port);
            if (next && next->is_switch) uplinks_.push_back({*next, port});
            if (next && !next->is_switch) host_ports_.insert(port);
        }
        return silent;
    }

    // The port of `other` that leads to this end's switch and is silent too, if the tables show that they face each
    // other.
    std::optional<Exit> facing(const Exit& end, const Hop& other) {
        if (other.guid == end.hop.guid || !tried_.insert(other.guid).second) return std::nullopt;
        const int port = fabric_.port_towards(other, fabric_.lid_of(end.hop));
        if (port == 0 || fabric_.across(other, port) ||
            fabric_.port_towards(end.hop, fabric_.lid_of(other)) != end.port)
            return std::nullopt;
        return fabric_.is_silent(other, port) ? std::optional(Exit{other, port}) : std::nullopt;
    }

    // A dead cable cannot be asked where it leads, so its far end is looked for by other routes.
    std::optional<Exit> far_end(const Exit& end) {
        tried_.clear();
        const bool at_leaf = end.hop.guid == leaf_.guid;
        for (const Exit& uplink : uplinks_) {
            // Parallel cables to one switch are mostly plugged in order.
            const Exit guess{uplink.hop, uplink.hop.entered_by + end.port - uplink.port};
            if (at_leaf && std::abs(end.port - uplink.port) == 1 && guess.port > 0 && guess.port <= guess.hop.ports &&
                is_parallel(guess)) {
                return guess;
            }
        }
        for (const Exit& uplink : uplinks_) {
            if (uplink.hop.guid == end.hop.guid) continue;
            // Any other leaf has a link to each spine, and the peer's is the likeliest far end of a spine's cable.
            const std::optional<Hop> leaf = other_leaf(uplink.hop);
            if (!leaf) continue;
            if (!at_leaf) return facing(end, *leaf);
            for (int port = leaf->ports; port > 0; --port) {
                const std::optional<Hop> spine = fabric_.across(*leaf, port);
                if (std::optional<Exit> far = spine && spine->is_switch ? facing(end, *spine) : std::nullopt)
                    return far;
            }
            break;
        }
        return std::nullopt;
    }

    // The switch beyond the guessed port must be this leaf, so the spine must route one of the leaf's LIDs through it.
    bool is_parallel(const Exit& guess) {
        if (fabric_.across(guess.hop, guess.port)) return false;
        const auto routed = [&](unsigned lid) { return fabric_.port_towards(guess.hop, lid) == guess.port; };
        return any_in(local_lids(), routed) && fabric_.is_silent(guess.hop, guess.port);
    }

    // Those that the leaf's table, in the block of this port's own LID, sends to a port on which a host has answered.
    std::vector<unsigned> local_lids() {
        std::vector<unsigned> lids;
        for (unsigned lid = own_lid_ / 64 * 64; lid < own_lid_ / 64 * 64 + 64; ++lid) {
            if (host_ports_.count(fabric_.port_towards(leaf_, lid)) > 0) lids.push_back(lid);
        }
        return lids;
    }

    std::optional<Hop> other_leaf(const Hop& spine) {
        if (const Hop last = walk(spine, peer_leaf_lid_).first; last.guid != spine.guid && last.guid != leaf_.guid)
            return last;
        for (int port = 1; port <= std::min(spine.ports, 4); ++port) {
            if (std::optional<Hop> next = fabric_.across(spine, port);
                next && next->is_switch && next->guid != leaf_.guid)
                return next;
        }
        return std::nullopt;
    }

    // A silent port may also lead to a host that hangs, so it is named only on the route, or with a switch at its far
    // end.
    void name_dead(const Exit& end, bool on_route) {
        const auto same = [&](const BadCable& cable) {
            return cable.near.guid == end.hop.guid && cable.near.port == end.port;
        };
        if (found_.size() == max_cables || any_in(found_, same)) return;
        const std::optional<LeafPort> state = fabric_.read_port(end.hop, end.port, Depth::State);
        const bool down = state && !state->up;
        const std::optional<Exit> far = far_end(end);
        if (!far && !on_route) return;
        found_.push_back({fabric_.name(end.hop, end.port), far ? fabric_.name(far->hop, far->port) : SwitchPort(),
                          down  ? "the link is down, and routes still use it"
                          : far ? "the link is up, and nothing crosses it from either side"
                                : "the link is up, and nothing answers beyond it"});
    }

    // Those of both ends.
    std::optional<ErrorCount> errors_of(const Exit& uplink) {
        const std::optional<ErrorCount> near = fabric_.errors_at(leaf_, uplink.port);
        const std::optional<ErrorCount> far =
            near ? fabric_.errors_at(uplink.hop, uplink.hop.entered_by) : std::nullopt;
        if (!far) return std::nullopt;
        return ErrorCount{.sum = near->sum + far->sum, .saturated = near->saturated || far->saturated};
    }

    void name_uplink(const Exit& uplink, const std::string& evidence, bool is_only_blind = false) {
        if (found_.size() == max_cables) return;
        found_.push_back({.near = fabric_.name(leaf_, uplink.port),
                          .far = fabric_.name(uplink.hop, uplink.hop.entered_by),
                          .evidence = evidence,
                          .is_only_blind = is_only_blind});
    }

    // Old errors show nothing, so a cable is named only for errors that rise, or for packets that it loses.
    void name_lossy(Seconds pause) {
        struct Counted {
            const Exit* uplink;
            int lost = 0;
        };
        std::multimap<uint64_t, Counted, std::greater<>> worst;
        for (const Exit& uplink : uplinks_) {
            const uint64_t count = errors_of(uplink).value_or(ErrorCount()).sum;
            if (count > 0) worst.emplace(count, Counted{&uplink});
        }
        if (worst.empty()) return;
        const Deadline again = Deadline::in(pause);
        size_t exercised = 0;
        for (auto& [before, one] : worst) {
            if (exercised++ < max_cables) one.lost = fabric_.exercise(leaf_, one.uplink->port, exercising_packets);
        }
        sleep_until(again);
        const Exit* blind = nullptr;
        for (const auto& [before, one] : worst) {
            const ErrorCount after = errors_of(*one.uplink).value_or(ErrorCount());
            if (after.sum >= before + least_error_rise) {
                name_uplink(*one.uplink, fmt::format("its error counters rose by {} to {} while it was examined",
                                                     after.sum - before, after.sum));
            } else if (after.saturated && one.lost >= least_loss) {
                name_uplink(*one.uplink, fmt::format("an error counter is at its ceiling, and it lost {} of {} packets",
                                                     one.lost, exercising_packets));
            } else if (after.saturated && blind == nullptr) {
                blind = one.uplink;
            }
        }
        if (found_.empty() && blind != nullptr)
            name_uplink(*blind, "an error counter is at its ceiling, and so can show no new error", true);
    }

    Explorer fabric_;
    unsigned own_lid_;
    const Cable& peer_;
    unsigned peer_leaf_lid_;
    Hop leaf_;
    std::vector<Exit> uplinks_;  // each the switch beyond, and this leaf's port to it
    std::set<int> host_ports_;
    std::set<std::string> tried_;
    std::vector<BadCable> found_;
};

}  // namespace

std::vector<BadCable> find_bad_cables(Agent& agent, unsigned own_lid, const Cable& peer, unsigned peer_leaf_lid,
                                      Seconds pause) {
    return Tracer(agent, own_lid, peer, peer_leaf_lid).run(pause);
}

}  // namespace ibcheck::mad
