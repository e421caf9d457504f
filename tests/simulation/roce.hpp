// Ethernet rails of leaves and spines. No packet can ask a switch, and every fault is silent: all links stay up.
#pragma once

#include "model.hpp"

namespace simulation {

class Roce : public Model {
  public:
    // What is wrong in a trial. Only the last has more than one fault.
    enum class Trouble { None, DeadPort, DeadPath, SwitchMtu, Route, Blocked, Mixture };

    explicit Roce(uint32_t seed);

    ibcheck::Round exchange(const ibcheck::Pairs& pairs, Seconds limit) override;
    ibcheck::pairtest::Addresses read_addresses() override;
    std::vector<bool> ping(const std::vector<ibcheck::pairtest::Ping>& pings) override;

    bool honours_labels() const { return ignoring_ == 0; }
    // Whether another node has a port on its leaf and its network.
    bool has_leaf_mate(PortRef ref) const;

    Trouble trouble = Trouble::Mixture;

  private:
    // How many ports of a rail have one subnet.
    enum class Subnets { Flat, PerTwoLeaves, PerLeaf, PerPort };
    // The network beside the rails, to which they have no route.
    struct FrontEnd {
        double share = 0;  // of the nodes
        bool is_first = false, carries_roce = false, shares_leaves = false;
        Subnets subnets = Subnets::Flat;
        ibcheck::Use use = ibcheck::Use::Unknown;
    };
    static constexpr size_t front_rail = 8;

    void draw_site();
    void draw_knowledge();
    size_t racks() const;
    size_t rack_of(size_t number) const;
    ModelPort make_port(size_t number, size_t rack, size_t rail) const;
    ibcheck::PortInfo describe(const ModelPort& port, size_t rail) const;
    std::vector<std::string> networks_met(size_t number, size_t rail, std::minstd_rand& own) const;
    std::string name_of_leaf(const ModelPort& port) const;
    Node make_node(size_t number) const final;

    ModelPort& any_rail_port();
    int any_switch();
    void add_dead_path();
    void add_switch_mtu();
    void add_missing_route();
    void add_mixture();
    void add_trouble();

    uint64_t hash(uint64_t a, uint64_t b, uint64_t c) const;
    int switch_of(const ModelPort& port, unsigned leg) const;
    bool switch_carries(int number, unsigned bytes, Seconds time) const;
    bool spine_carries(int spine, int from, int to, unsigned bytes, Seconds time) const;
    bool forwards(const ModelPort& from, const ModelPort& to, uint32_t label, unsigned bytes, Seconds time) const;
    bool delivers(const ModelPort& from, const ModelPort& to, const ibcheck::Path& path, Seconds time) override;
    bool has_path(const ModelPort& own, const ModelPort& other, Seconds time) override;

    bool carries_arp(const ModelPort& own, const ModelPort& peer, Seconds time) const;
    bool knows_next_hop(const ModelPort& own, const ModelPort& peer) const;
    // How connecting to a peer ends, and how long that takes.
    struct Resolution {
        ibcheck::ExchangeStatus status = ibcheck::ExchangeStatus::Passed;
        Seconds took{0};
    };
    Resolution resolve(const ModelPort& own, const ModelPort& peer, bool is_brief);

    Subnets subnets_ = Subnets::Flat;
    FrontEnd front_;
    bool rails_meet_ = false, rails_share_subnet_ = false, is_named_ = false;
    bool symmetric_ = false, two_switches_ = false, pins_legs_ = false;
    unsigned mtu_ = 4096;
    ibcheck::Use unproven_use_ = ibcheck::Use::Unknown;
    // Shares: of the nodes that have bonds, that ignore labels, and that have met other subnets; of the addresses that
    // are already resolved.
    double bonded_ = 0, ignoring_ = 0, met_ = 0, cached_ = 0;

    std::set<int> dead_spines_, small_spines_, small_switches_;
    bool all_small_ = false, blocked_ = false;
    std::set<std::pair<int, int>> unrouted_;  // the leaf that lacks a route, or -1 for the spines, and the subnet
    std::map<int, Span> restarts_;            // by switch
    std::set<std::pair<unsigned, unsigned>> resolved_;  // a port and its next hop
};

}  // namespace simulation
