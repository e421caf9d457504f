// The fabric against a plan, which may be an earlier dump or a person's list.
#include <fmt/core.h>

#include <set>

#include "ibcheck/fabric/rules.hpp"
#include "locator.hpp"

namespace ibcheck::fabric {
namespace {

// A cable of the plan, and its ends in the fabric.
struct Planned {
    const Link* link = nullptr;
    std::array<Located, 2> ends;
};

// The chips of one director are named "core/L01/U1" and "core/S01/U1".
bool is_inside_director(const Fabric& fabric, const Link& link) {
    const std::string& name = fabric.at(link.ends[0]).name;
    const size_t slash = name.find('/');
    return slash != std::string::npos && starts_with(fabric.at(link.ends[1]).name, name.substr(0, slash + 1));
}

// A list often has only one of these.
enum class Sort { OfHosts, BetweenSwitches, InsideDirectors };

Sort sort_of(const Fabric& fabric, const Link& link) {
    if (!fabric.joins_switches(link)) return Sort::OfHosts;
    return is_inside_director(fabric, link) ? Sort::InsideDirectors : Sort::BetweenSwitches;
}

std::string cable_text(const Fabric& fabric, const Link& link) {
    return fabric.text(link.ends[0]) + " <-> " + fabric.text(link.ends[1]);
}

class Comparison {
  public:
    Comparison(const Fabric& fabric, const Fabric& plan) : fabric_(fabric), plan_(plan), hops_(fabric.devices.size()) {
        for (const Link& link : fabric.links) {
            const auto& [first, second] = link.ends;
            hops_[first.device].push_back({first, second, &link});
            hops_[second.device].push_back({second, first, &link});
        }
    }

    Findings run(std::vector<Planned> planned) {
        // One that names both its ports goes first, so that no vaguer one takes its cable.
        std::stable_partition(planned.begin(), planned.end(),
                              [](const Planned& one) { return one.ends[0].is_exact() && one.ends[1].is_exact(); });
        erase_where(planned, [&](const Planned& one) { return claim(one, is_as_planned) != nullptr; });
        for (const auto likeness : {keeps_its_host, keeps_a_port, keeps_its_devices})
            erase_where(planned, [&](const Planned& one) { return add_moved(one, claim(one, likeness)); });
        for (const Planned& one : planned) add_missing(one);
        add_extra();
        return std::move(findings_);
    }

  private:
    // Whether a cable that leaves the device at one planned end may be the planned cable.
    using Likeness = bool (*)(const Located& near, const Located& far, const Hop& hop);

    static bool is_as_planned(const Located& near, const Located& far, const Hop& hop) {
        return near.may_be(hop.near) && far.may_be(hop.far);
    }
    static bool keeps_its_host(const Located& near, const Located&, const Hop& hop) {
        return near.is_host && near.may_be(hop.near);
    }
    static bool keeps_a_port(const Located& near, const Located&, const Hop& hop) { return near.may_be(hop.near); }
    static bool keeps_its_devices(const Located&, const Located& far, const Hop& hop) {
        return far.has(hop.far.device);
    }

    const Link* claim(const Planned& planned, Likeness likeness) {
        for (size_t side = 0; side < 2; ++side) {
            const Located& near = planned.ends.at(side);
            for (const size_t device : near.devices) {
                for (const Hop& hop : hops_[device]) {
                    if (likeness(near, planned.ends.at(1 - side), hop) && claimed_.insert(hop.link).second)
                        return hop.link;
                }
            }
        }
        return nullptr;
    }

    std::string as_planned(const Planned& planned) const {
        return fmt::format("{}, by line {} of the plan", cable_text(plan_, *planned.link), planned.link->line);
    }

    bool add_moved(const Planned& planned, const Link* link) {
        if (link == nullptr) return false;
        const Finding moved = code::fabric_plan("moved: " + cable_text(fabric_, *link), as_planned(planned));
        findings_.push_back(fabric_.place(moved, *link));
        return true;
    }

    void add_missing(const Planned& planned) {
        const auto is_whole = [&](size_t device) { return !fabric_.devices[device].partial; };
        const auto shows_it = [&](const Located& end) { return !end.devices.empty() && all_in(end.devices, is_whole); };
        if (!any_in(planned.ends, shows_it) && has_partial_devices_) {
            ++unseen_;
            return;
        }
        Finding missing = code::fabric_plan("missing: " + cable_text(plan_, *planned.link), as_planned(planned));
        for (const Located& end : planned.ends) {
            if (end.devices.empty()) continue;
            if (end.is_host) missing.node = fabric_.devices[end.devices[0]].name;
            if (!end.is_host) missing.between.push_back(fabric_.switch_port({end.devices[0], end.port}));
        }
        findings_.push_back(plan_.place(missing, *planned.link));
    }

    void add_extra() {
        std::set<Sort> listed;
        for (const Link* link : claimed_) listed.insert(sort_of(fabric_, *link));
        const bool is_dump = plan_.switches() > 0;
        size_t unlisted = 0;
        for (const Link& link : fabric_.links) {
            if (claimed_.count(&link) > 0) continue;
            if (!is_dump && listed.count(sort_of(fabric_, link)) == 0) {
                ++unlisted;
                continue;
            }
            const Finding extra = code::fabric_plan("extra: " + cable_text(fabric_, link), "no such cable");
            findings_.push_back(fabric_.place(extra, link));
        }
        if (unlisted > 0)
            findings_.push_back(code::check_skipped("not compared: " + count_of(unlisted, "cable") +
                                                    " of a sort that the plan does not list at all"));
        if (unseen_ > 0)
            findings_.push_back(
                code::check_skipped("not compared: " + count_of(unseen_, "cable") + " of the plan that no node sees"));
    }

    const Fabric &fabric_, &plan_;
    const bool has_partial_devices_ = any_in(fabric_.devices, [](const Device& device) { return device.partial; });
    std::vector<std::vector<Hop>> hops_;  // by device
    std::set<const Link*> claimed_;
    size_t unseen_ = 0;
    Findings findings_;
};

}  // namespace

Result<Findings> compare(const Fabric& fabric, const Fabric& plan) {
    const Locator locator(fabric);
    std::vector<Planned> planned;
    bool shares_a_device = false;
    for (const Link& link : plan.links) {
        Planned& one = planned.emplace_back(Planned{&link});
        for (size_t side = 0; side < 2; ++side) {
            const Result<Located> end = locator.locate(plan.at(link.ends.at(side)), link.ends.at(side).port);
            if (!end) return Error{fmt::format("line {}: {}", link.line, end.error().message)};
            one.ends.at(side) = *end;
            shares_a_device = shares_a_device || !end->devices.empty();
        }
    }
    if (!shares_a_device && !plan.links.empty()) {
        const Link& first = plan.links[0];
        return Error{fmt::format("line {}: this fabric has neither end of {}, nor any other device of the plan",
                                 first.line, shorten(cable_text(plan, first), 200))};
    }
    return Comparison(fabric, plan).run(std::move(planned));
}

}  // namespace ibcheck::fabric
