// A fabric with faults, under one group of one job, in simulated time. Management packets go through the product's own
// code, to a modelled agent.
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
    Seconds left() const override { return end - now_; }
    Seconds now() const override { return now_; }
    bool wait_until(Seconds time) override;

    const ModelPort& port(PortRef ref) const { return ports_[ref.member][ref.port]; }
    PortRef find(const std::string& node, const std::string& name) const;
    // Whether anything is broken for good, or was broken at some time since then.
    bool broken_since(Seconds time) const;
    // The dead ports on nodes that stayed, for which some port on a node that also stayed could be a partner.
    std::vector<PortRef> testable_dead_ports() const;
    // Whether the proof of this port's conviction could rest on a wrong Switch= that no packet could check.
    bool rests_on_a_wrong_declaration(PortRef ref) const;

    // When the default Timeout leaves no more time for work.
    static constexpr Seconds end{11.9};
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
    void build(const std::vector<size_t>& nodes);
    void add_faults();
    void add_outages();
    void add_refusals();
    void tell_switches();

    bool cable_carries(const ModelPort& own, Seconds time);
    bool routes(int from_leaf, int to_leaf, unsigned lid, Seconds time, bool adaptive);
    bool delivers(const ModelPort& from, const ModelPort& to, Seconds time);
    std::optional<Seconds> first_success(const ModelPort& own, const ModelPort& peer, Seconds start);
    std::vector<Seconds> begin_step(Seconds limit);

    std::mt19937 rng_;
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
    Seconds now_{0};
};

}  // namespace simulation
