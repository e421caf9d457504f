// The nodes of the cluster that are not in the job: borrowed, called by a follow-up, or only within a port's reach.
#include <utility>

#include "ibcheck/judge/switches.hpp"
#include "ibcheck/pairtest/isolation.hpp"
#include "model.hpp"

namespace simulation {

std::vector<size_t> Model::outsiders(size_t node, size_t most) const {
    const std::set<size_t> members(numbers_.begin(), numbers_.end());
    std::vector<size_t> nodes;
    for (size_t distance = 1; distance < site_.nodes && nodes.size() < most; ++distance) {
        for (const size_t other : {node - distance, node + distance}) {
            if (other < site_.nodes && members.count(other) == 0 && nodes.size() < most) nodes.push_back(other);
        }
    }
    return nodes;
}

bool Model::call(size_t number, Seconds limit) {
    const auto former = former_.find(number);
    Node node = former != former_.end() ? former->second : make_node(number);
    const Seconds delay = !node.answers ? Seconds(1) : node.starved ? Seconds(between(0.1, 3)) : Seconds(0.1);
    called_until_ = std::max(called_until_, now_ + std::min(delay, limit));
    if (!node.answers) return true;
    if (delay > limit) return false;
    if (node.starved) starved_[infos_.size()] = Seconds(3);
    node.info.is_witness = true;
    // It has just read its addresses, and knows if they are new.
    for (size_t port = 0; port < node.ports.size(); ++port) {
        ModelPort& own = node.ports[port];
        own.address_read_at = now_;
        if (own.moves_at && *own.moves_at <= now_ && own.unrouted.to > own.unrouted.from)
            node.info.ports[port].unsettled = true;
    }
    add_member(number, std::move(node));
    return true;
}

ibcheck::Borrowed Model::borrow(const std::vector<PortRef>& suspects, Seconds limit) {
    using ibcheck::pairtest::max_borrowed;
    limit = std::min(limit, Seconds(follows_up_ ? 4.65 : 1.4));
    const bool is_small = site_.nodes - numbers_.size() <= max_borrowed;
    const size_t first = infos_.size();
    std::set<size_t> called;
    ibcheck::Borrowed borrowed{.everyone = is_small};
    std::vector<size_t> chosen;
    for (const PortRef suspect : suspects) {
        for (const size_t node : outsiders(numbers_[suspect.member], is_small || follows_up_ ? max_borrowed : 16)) {
            if (chosen.size() < max_borrowed && called.insert(node).second) chosen.push_back(node);
        }
    }
    if (follows_up_) unasked_ = outsiders(numbers_[suspects.front().member], site_.nodes);
    ibcheck::erase_where(unasked_, [&](size_t node) { return called.count(node) > 0; });
    for (const size_t node : chosen) borrowed.everyone = (call(node, limit) || follows_up_) && borrowed.everyone;
    now_ = std::max(now_, called_until_);
    disturbed = disturbed || (!starved_.empty() && starved_.rbegin()->first >= first);
    for (const PortRef suspect : suspects) {
        const size_t own = numbers_[suspect.member];
        const auto is_near = [own](size_t other) { return other != own && other + 4 >= own && other <= own + 4; };
        if (!ibcheck::any_in(numbers_, is_near)) borrowed.without_neighbours.insert(suspect.member);
    }
    place_anew();
    return borrowed;
}

void Model::place_anew() {
    for (ibcheck::NodeInfo& info : infos_) {
        for (ibcheck::PortInfo& port : info.ports) {
            if (std::exchange(port.leaf_is_declared, false)) port.leaf.clear();
        }
    }
    infos_ = ibcheck::judge::place_on_switches(std::move(infos_));
}

void Model::regroup(size_t node, const std::vector<size_t>& others) {
    for (size_t member = 0; member < infos_.size(); ++member) {
        if (!infos_[member].is_witness)
            former_[numbers_[member]] = {std::move(ports_[member]), std::move(infos_[member]),
                                         present(member) || numbers_[member] == node};
    }
    numbers_.clear();
    ports_.clear();
    infos_.clear();
    gone_.clear();
    starved_.clear();
    dies_in_step_.clear();
    follows_up_ = true;
    end_ = now_ + Seconds(24.5);
    former_.at(node).answers = true;
    call(node, Seconds(5));
    for (const size_t other : others) call(other, Seconds(5));
    // A thousand calls and queue pairs take about two seconds.
    now_ = called_until_ + Seconds(0.002) * static_cast<double>(others.size());
    place_anew();
}

bool Model::could_reach_another(PortRef ref, Seconds time) {
    const ModelPort own = port(ref);
    for (size_t number = 0; number < site_.nodes; ++number) {
        const size_t member =
            static_cast<size_t>(std::find(numbers_.begin(), numbers_.end(), number) - numbers_.begin());
        const auto former = former_.find(number);
        Node node = former != former_.end() ? former->second : make_node(number);
        if (member < numbers_.size()) node = {.ports = ports_[member], .answers = present(member)};
        for (const ModelPort& other : node.ports) {
            if (member == ref.member || !node.answers || other.ailment != Ailment::None || other.limited) continue;
            if (has_path(own, other, time)) return true;
        }
    }
    return false;
}

}  // namespace simulation
