// Management packets go through the product's own code, to a modelled agent.
#pragma once

#include "model.hpp"

namespace simulation {

class Infiniband : public Model {
  public:
    explicit Infiniband(uint32_t seed);

    ibcheck::pairtest::Addresses read_addresses() override;
    std::vector<bool> ping(const std::vector<ibcheck::pairtest::Ping>& pings) override;
    void remember(const ibcheck::pairtest::PairReport& report) override;

  private:
    class Agent;

    void draw_site();
    Node make_node(size_t number) const final;
    void tell_switch(ibcheck::PortInfo& info, const ModelPort& port, bool measures, int declared) const;
    void add_moves();
    void add_refusals();

    bool routes(int from_leaf, int to_leaf, unsigned lid, Seconds time, bool adaptive);
    bool delivers(const ModelPort& from, const ModelPort& to, const ibcheck::Path& path, Seconds time) override;
    bool has_path(const ModelPort& own, const ModelPort& other, Seconds time) override;

    bool two_fabrics_ = false, partitions_ = false, adaptive_ = false;
    // By leaf: the share of management packets that it drops, and those whose LID is no longer the remembered one.
    std::map<int, double> drops_;
    std::set<int> renumbered_;
};

}  // namespace simulation
