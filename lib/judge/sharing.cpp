#include "ibcheck/judge/sharing.hpp"

#include <algorithm>

#include "ibcheck/base/text.hpp"

namespace ibcheck::judge {
namespace {

// Whether one neighbour shows one fault.
class Comparison {
  public:
    Comparison(const Finding& fault, const Signs& own, const config::Settings& settings)
        : fault_(fault), flap_limit_(settings.limits_of(counter_rules.front()).fault.value_or(1)) {
        for (const PortSigns& port : own.ports) {
            if (port.name == fault.port) port_ = port;
        }
    }

    // A node that has no port of that name is judged by all its ports.
    bool on_rail(const Signs& other, bool lately) const {
        const auto is_rail = [&](const PortSigns& port) { return port.name == fault_.port; };
        if (lists(other, fault_.port, lately)) return true;
        const bool has_rail = fault_.port.empty() || any_in(other.ports, is_rail);
        return any_in(other.ports, [&](const PortSigns& port) {
            return (is_rail(port) || !has_rail) && shows(other, port, lately);
        });
    }

    bool has_like_port(const Signs& other) const {
        return any_in(other.ports,
                      [&](const PortSigns& port) { return port_.name.empty() || port.roce == port_.roce; });
    }

    std::vector<PortSigns> leaf_mates(const Signs& other) const {
        return filtered(other.ports, [&](const PortSigns& port) {
            return (!port_.leaf.empty() && port.leaf == port_.leaf) ||
                   (!port_.declared_leaf.empty() && port.declared_leaf == port_.declared_leaf);
        });
    }

    bool shows(const Signs& other, const PortSigns& port, bool lately) const {
        // The falls that it has beyond the neighbour's are the cable's own.
        if (fault_.code == code::link_flap.name) return port.falls > 0 && port_.falls < port.falls + flap_limit_;
        return lists(other, port.name, lately) || (lately && is_of_link() && port.fell_lately);
    }

    // The port is known to be on a switch, so only that switch's other ports can show that it has not restarted.
    bool needs_leaf() const { return is_of_link() && !port_.leaf.empty(); }

  private:
    // The ports of a switch that restarts go through both states, each in its own time.
    bool is_of_link() const { return fault_.code == code::port_down.name || fault_.code == code::port_init.name; }

    bool lists(const Signs& other, const std::string& port, bool lately) const {
        const auto has = [&](std::string_view name) {
            const std::string key = std::string(name) + " " + port;
            return contains(other.now, key) || (lately && contains(other.lately, key));
        };
        if (fault_.code == code::link_flap.name) return false;
        return is_of_link() ? has(code::port_down.name) || has(code::port_init.name) : has(fault_.code);
    }

    const Finding& fault_;
    const uint64_t flap_limit_;
    PortSigns port_;
};

bool is_showing(const Tally::value_type& answer) {
    return answer.second;
}

bool is_half(const Tally& tally) {
    const size_t showing = count_where(tally, is_showing);
    return showing >= 2 && 2 * showing >= tally.size();
}

// The undecided are left out, or else taken to show the fault.
Poll count_answers(const Finding& fault, const Signs& own, const Neighbours& neighbours,
                   const config::Settings& settings, bool with_undecided) {
    const Comparison comparison(fault, own, settings);
    Tally leaf, rail, adjacent, sample;
    for (const Signs& other : neighbours.answers) {
        const bool is_known_to_show = comparison.on_rail(other, true);
        if (other.undecided && !is_known_to_show && !with_undecided) continue;
        const bool shows_on_rail = is_known_to_show || other.undecided;
        // A node with no port of this link layer says nothing of the fabric.
        if (!comparison.has_like_port(other) && !shows_on_rail) continue;
        if (contains(neighbours.nearest, other.node)) rail.emplace_back(other.node, shows_on_rail);
        if (contains(neighbours.adjacent, other.node)) adjacent.emplace_back(other.node, shows_on_rail);
        if (contains(neighbours.sample, other.node)) sample.emplace_back(other.node, comparison.on_rail(other, false));
        const std::vector<PortSigns> mates = comparison.leaf_mates(other);
        const auto shows = [&](const PortSigns& port) { return comparison.shows(other, port, true); };
        if (!mates.empty()) leaf.emplace_back(other.node, any_in(mates, shows) || other.undecided);
    }
    Poll poll = poll_of(own.node, leaf, rail, sample);
    if (const Poll beside = poll_of(own.node, {}, adjacent, sample); beside.shared && !poll.shared) poll = beside;
    // One answer is enough if no other speaks against it. With no neighbour at all, there may be no subnet manager.
    const bool none_is_clear = all_in(rail, is_showing) && all_in(leaf, is_showing);
    const bool none_answers = rail.empty() && leaf.empty();
    poll.shared = poll.shared || (none_is_clear && (!none_answers || fault.code == code::port_init.name));
    const bool is_unanswered = none_answers ? !neighbours.nearest.empty() : leaf.empty() && comparison.needs_leaf();
    poll.inconclusive = is_unanswered && !poll.shared;
    return poll;
}

}  // namespace

Poll poll_of(const std::string& node, const Tally& leaf, Tally nearest, const Tally& sample) {
    constexpr ptrdiff_t others_in_a_row = 3;
    std::sort(nearest.begin(), nearest.end(),
              [](const auto& a, const auto& b) { return natural_less(a.first, b.first); });
    const auto own =
        std::find_if(nearest.begin(), nearest.end(), [&](const auto& one) { return natural_less(node, one.first); });
    const auto row_begin = std::find_if_not(std::make_reverse_iterator(own), nearest.rend(), is_showing).base();
    const auto row_end = std::find_if_not(own, nearest.end(), is_showing);
    Poll poll{.shared = is_half(leaf) || is_half(nearest) || row_end - row_begin >= others_in_a_row,
              .widespread = 2 * (count_where(sample, is_showing) + 1) > sample.size() + 1};
    append(nearest, leaf);
    for (const auto& [name, shows] : nearest) {
        if (shows && !contains(poll.sharers, name)) poll.sharers.push_back(name);
    }
    return poll;
}

Poll poll_neighbours(const Finding& fault, const Signs& own, const Neighbours& neighbours,
                     const config::Settings& settings) {
    Poll poll = count_answers(fault, own, neighbours, settings, false);
    // The trouble that they share may be the very thing that slows them down.
    if (!poll.shared && count_answers(fault, own, neighbours, settings, true).shared) poll.inconclusive = true;
    return poll;
}

Standing standing_of(const Finding& fault, const Poll& poll, bool lasted) {
    if (poll.inconclusive) return lasted ? Standing::Own : Standing::Unsure;
    if (!poll.shared) return Standing::Own;
    if (!lasted || !fault.life().stops_traffic) return Standing::Shared;
    return poll.widespread ? Standing::Widespread : Standing::Own;
}

}  // namespace ibcheck::judge
