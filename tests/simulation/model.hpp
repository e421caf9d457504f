// A fabric with faults, under one group of one job. Routes go by destination LID, as a subnet manager lays them.
#pragma once

#include <map>
#include <random>
#include <set>

#include "ibcheck/pairtest/rounds.hpp"

namespace simulation {

using ibcheck::PortRef;
using ibcheck::Seconds;

enum class Ailment { None, Dead, OneWay, Lossy, Corrupting };

struct ModelPort {
    int fabric = 0, leaf = 0;
    unsigned lid = 0;
    bool limited = false;
    Ailment ailment = Ailment::None;
    double loss = 0;  // the share of exchanges that fail
};

// Traffic between switches is lost for a while: through one spine, or with -1 through all. With `everywhere`, so is
// that within a switch.
struct Reroute {
    Seconds from{0}, to{0};
    int spine = -1;
    bool everywhere = false;
};

class Model : public ibcheck::pairtest::Group {
  public:
    // Everything follows from the seed: the fabric, the job, and the faults.
    explicit Model(uint32_t seed);

    const ibcheck::NodeInfos& infos() const override { return infos_; }
    bool present(size_t member) const override { return gone_.count(member) == 0; }
    ibcheck::Round exchange(const ibcheck::Pairs& pairs) override;
    Seconds now() const override { return now_; }
    bool wait_until(Seconds time) override;

    const ModelPort& port(PortRef ref) const { return ports_[ref.member][ref.port]; }
    const ModelPort& port(const std::string& node, const std::string& name) const;
    // Whether anything is broken for good.
    bool broken() const;
    // The dead ports on nodes that stayed, for which some port on a node that also stayed could be a partner.
    std::vector<PortRef> testable_dead_ports() const;

    size_t job_size = 0;
    bool scattered = false;
    // There is one dead port, and nothing else is wrong.
    bool plain = false;

  private:
    size_t below(size_t bound) { return std::uniform_int_distribution<size_t>(0, bound - 1)(rng_); }
    double between(double low, double high) { return std::uniform_real_distribution<double>(low, high)(rng_); }
    bool chance(double share) { return between(0, 1) < share; }
    std::vector<size_t> place_job();
    void build(const std::vector<size_t>& nodes);
    void add_faults();
    bool delivers(const ModelPort& from, const ModelPort& to) const;

    std::mt19937 rng_;
    ibcheck::NodeInfos infos_;
    std::vector<std::vector<ModelPort>> ports_;
    unsigned spines_ = 1;
    std::set<std::pair<int, unsigned>> dead_links_;  // leaf and spine
    std::set<int> isolated_, hung_;
    std::optional<Reroute> reroute_;
    std::map<size_t, int> dies_in_round_;
    std::set<size_t> gone_;
    int rounds_ = 0;
    Seconds now_{0};
};

}  // namespace simulation
