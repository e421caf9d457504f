// A fabric with faults, under one group of one job and its follow-up, in simulated time. Management packets go through
// the product's own code, to a modelled agent.
#pragma once

#include <map>
#include <random>
#include <set>

#include "ibcheck/observe/mad/agent.hpp"
#include "ibcheck/pairtest/rounds.hpp"

namespace simulation {

using ibcheck::PortRef;
using ibcheck::Seconds;

enum class Ailment { None, Dead, OneWay, Lossy, Bursty, Corrupting };

// What the nodes know of their switches.
enum class Knowledge { Measured, Declared, Mixed, Unknown };

struct Span {
    Seconds from{0}, to{0};

    bool covers(Seconds time) const { return time >= from && time < to; }
};

struct ModelPort {
    int fabric = 0, leaf = 0;
    unsigned lid = 0;
    bool limited = false;
    Seconds failure_time{2};  // for its four tries
    Ailment ailment = Ailment::None;
    double loss = 0;  // the share of tries, or for a bursty port of bursts, that fail
    Seconds burst{1};
    // It gets a new LID or P_Key slot. Until the address is read again, its queue pairs use the old one.
    std::optional<Seconds> moves_at;
    Seconds address_read_at{0};
    Span unrouted;              // no switch, not even its own, has a route to it
    bool pings_barred = false;  // by a P_Key that has changed since its switch last answered
};

// Traffic between switches is lost for a while: through one spine, or with -1 through all. With `everywhere`, so is
// that within a switch.
struct Reroute {
    Span span;
    int spine = -1;
    bool everywhere = false;
};

class Model : public ibcheck::pairtest::Group {
  public:
    // Everything follows from the seed: the fabric, the job, and the faults.
    explicit Model(uint32_t seed);

    const ibcheck::NodeInfos& infos() const override { return infos_; }
    bool present(size_t member) const override { return gone_.count(member) == 0; }
    ibcheck::Round exchange(const ibcheck::Pairs& pairs, Seconds limit) override;
    ibcheck::pairtest::Addresses read_addresses() override;
    std::vector<bool> ping(const std::vector<ibcheck::pairtest::Ping>& pings) override;
    ibcheck::Borrowed borrow(const std::vector<PortRef>& suspects, Seconds limit) override;
    Seconds left() const override { return end_ - now_; }
    Seconds now() const override { return now_; }
    bool wait_until(Seconds time) override;

    const ModelPort& port(PortRef ref) const { return ports_[ref.member][ref.port]; }
    PortRef find(const std::string& node, const std::string& name) const;
    // Both are of the first `members`, which are the job's.
    // Whether anything is broken for good, or was broken at some time since then.
    bool broken_since(Seconds time, size_t members) const;
    // The dead ports on nodes that stayed, for which some port on a node that also stayed could be a partner.
    std::vector<PortRef> testable_dead_ports(size_t members) const;
    // Whether some node that answers has a sound port that this one reaches at that time.
    bool could_reach_another(PortRef ref, Seconds time);

    // The group is now a follow-up's: this node, and those of `others` that answer.
    void regroup(size_t node, const std::vector<size_t>& others);
    size_t node_of(size_t member) const { return numbers_[member]; }
    // The cluster's nodes that are no members, the nearest first.
    std::vector<size_t> outsiders(size_t node, size_t most) const;
    void mark_on_fabric(PortRef ref) { infos_[ref.member].ports[ref.port].proven = true; }
    const std::vector<size_t>& unasked() const { return unasked_; }

    size_t job_size = 0;
    bool scattered = false;
    Knowledge knowledge = Knowledge::Measured;
    // There is one dead port, and nothing else is wrong.
    bool plain = false;
    // Some member is starved, or leaves, or gets a new address.
    bool disturbed = false;

  private:
    class Agent;

    size_t below(size_t bound) { return std::uniform_int_distribution<size_t>(0, bound - 1)(rng_); }
    double between(double low, double high) { return std::uniform_real_distribution<double>(low, high)(rng_); }
    bool chance(double share) { return between(0, 1) < share; }
    ModelPort& any_port(size_t member) { return ports_[member][below(ports_[member].size())]; }
    std::vector<size_t> place_job();
    void draw_site();
    struct Node {
        std::vector<ModelPort> ports;
        ibcheck::NodeInfo info;
        bool answers = true, starved = false;
    };
    // The same whenever it is asked for.
    Node make_node(size_t number) const;
    void tell_switch(ibcheck::PortInfo& info, const ModelPort& port, bool measures, int declared) const;
    void add_member(size_t number, Node node);
    // False if it was too late.
    bool call(size_t number, Seconds limit);
    void place_anew();
    void add_faults();
    void add_outages();
    void add_refusals();

    bool cable_carries(const ModelPort& own, Seconds time);
    bool routes(int from_leaf, int to_leaf, unsigned lid, Seconds time, bool adaptive);
    bool delivers(const ModelPort& from, const ModelPort& to, Seconds time);
    std::optional<Seconds> first_success(const ModelPort& own, const ModelPort& peer, Seconds start);
    std::vector<Seconds> begin_step(Seconds limit);

    const uint32_t seed_;
    std::mt19937 rng_;
    struct Site {
        size_t nodes = 0, rails = 1, per_leaf = 0;
        bool rail_optimised = false, two_fabrics = false, mixed = false, partitions = false;
        bool dealt = false;  // neighbours by name are on different leaves
        bool mistakes = false, also_declared = false;
        double absent = 0, ailing = 0, unproven = 0;  // shares of the nodes
    } site_;
    std::vector<size_t> numbers_, unasked_;  // of the members, and of the nodes that `borrow` left out
    std::map<size_t, Node> former_;          // the job's members, once the group is another
    bool follows_up_ = false;
    Seconds end_{11.9};  // when the default Timeout leaves no more time for work
    ibcheck::NodeInfos infos_;
    std::vector<std::vector<ModelPort>> ports_;
    unsigned spines_ = 1;
    bool adaptive_ = false;
    std::set<std::pair<int, unsigned>> dead_links_;  // leaf and spine
    std::set<int> isolated_, hung_;
    std::vector<Reroute> reroutes_;
    std::map<std::pair<unsigned, long>, bool> bursts_;  // by LID and number, drawn when first met
    // By leaf: the share of management packets that it drops, and those whose LID is no longer the remembered one.
    std::map<int, double> drops_;
    std::set<int> renumbered_;
    std::map<size_t, int> dies_in_step_;
    std::map<size_t, Seconds> starved_;  // the longest that it may be late for a step
    std::set<size_t> gone_;
    int steps_ = 0;
    Seconds now_{0}, called_until_{0};
};

}  // namespace simulation
