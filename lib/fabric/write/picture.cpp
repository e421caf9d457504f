// One picture of a large fabric would be a grey panel. So each set of switches that are cabled together between two
// levels, such as the leaves and spines of one pod, gets a picture of its own.
#include <fmt/core.h>

#include <set>

#include "../tiers.hpp"
#include "ibcheck/fabric/write.hpp"
#include "ibcheck/report/write/html.hpp"
#include "summary.hpp"

namespace ibcheck::fabric {
namespace {

using report::element;
using report::Html;
using report::styled;

constexpr std::string_view picture_style = R"(
svg{display:block;font:11px system-ui,sans-serif}svg text{fill:var(--tone,var(--dim))}svg .warn text{font-weight:700}
svg rect{fill:var(--tone,var(--dim))}svg .hosts{fill:var(--card);font-size:10px;text-anchor:middle}
svg path{fill:none;stroke:var(--dim);stroke-opacity:.22}
svg path.odd{stroke:var(--fault);stroke-opacity:1;stroke-width:2.5}svg path.missing{stroke-dasharray:6 4}
.panels{display:flex;flex-wrap:wrap;gap:0 10px}.panels .card{flex:auto;margin:5px 0;max-width:100%}
.panels ul{margin:8px 0 0;padding-left:18px;font-size:13px;width:0;min-width:100%}
)";

constexpr int pitch = 24, box_width = 20, box_height = 14, gap = 120;
constexpr size_t longest_label = 44;

struct Panel {
    size_t level = 0;
    std::array<std::vector<size_t>, 2> rows;  // lower and upper
};

class Painter {
  public:
    Painter(const Fabric& fabric, const Findings& findings) : fabric_(fabric), tiers_(fabric) {
        for (size_t device = 0; device < fabric.devices.size(); ++device) {
            if (fabric.devices[device].is_switch()) switches_[fabric.devices[device].text()] = device;
        }
        for (const Finding& finding : findings) {
            const std::vector<size_t> ends = switches_in(finding);
            for (const size_t device : std::set(ends.begin(), ends.end())) findings_at_[device].push_back(&finding);
        }
    }

    // Those with something odd are open, and the others are folded away.
    Html cards() const {
        Html odd;
        Html plain;
        size_t plain_count = 0;
        for (const Panel& panel : panels()) {
            const std::vector<const Finding*> own = findings_in(panel);
            Html list;
            for (const Finding* finding : own) list += element("li", {}, finding->code + ": " + finding->observed);
            const Html card = styled("div", "card",
                                     element("h3", {}, title_of(panel)) + picture(panel, own) +
                                         (own.empty() ? Html() : element("ul", {}, list)));
            (own.empty() ? plain : odd) += card + Html::trusted("\n");
            plain_count += own.empty() ? 1 : 0;
        }
        const Html folded = element("summary", {}, count_of(plain_count, "part") + " with nothing odd") +
                            styled("div", "panels", plain);
        const std::string open = odd.markup().empty() ? "open" : "";
        return styled("div", "panels", odd) +
               (plain_count == 0 ? Html() : element("details", {{"open", open}}, folded));
    }

  private:
    std::vector<size_t> switches_in(const Finding& finding) const {
        std::vector<std::string> names{finding.cable.switch_name};
        for (const SwitchPort& end : finding.between) names.push_back(end.name);
        std::vector<size_t> devices;
        for (const std::string& name : names) {
            if (const auto found = switches_.find(name); found != switches_.end()) devices.push_back(found->second);
        }
        return devices;
    }

    Panel panel_from(size_t first, std::set<size_t>& drawn_below) const {
        Panel panel{tiers_.level(first), {}};
        std::set<size_t> uppers;
        panel.rows[0] = {first};
        drawn_below.insert(first);
        for (size_t next = 0; next < panel.rows[0].size(); ++next) {
            for (const Hop& up : tiers_.upward(panel.rows[0][next])) {
                if (!uppers.insert(up.far.device).second) continue;
                for (const Hop& down : tiers_.to_switches(up.far.device)) {
                    if (tiers_.level(down.far.device) == panel.level && drawn_below.insert(down.far.device).second)
                        panel.rows[0].push_back(down.far.device);
                }
            }
        }
        panel.rows[1].assign(uppers.begin(), uppers.end());
        return panel;
    }

    std::vector<Panel> panels() const {
        std::vector<Panel> all;
        Panel loose;
        std::set<size_t> drawn_below;
        for (const auto& [name, device] : switches_) {
            const bool is_on_top = tiers_.level(device) > 0 && tiers_.level(device) != Tiers::no_level;
            if (tiers_.upward(device).empty() && !is_on_top) loose.rows[0].push_back(device);
            if (!tiers_.upward(device).empty() && drawn_below.count(device) == 0)
                all.push_back(panel_from(device, drawn_below));
        }
        if (!loose.rows[0].empty()) all.push_back(loose);
        const auto by_name = [&](size_t a, size_t b) { return natural_less(name(a), name(b)); };
        for (Panel& panel : all) {
            for (std::vector<size_t>& row : panel.rows) std::sort(row.begin(), row.end(), by_name);
        }
        std::sort(all.begin(), all.end(), [&](const Panel& a, const Panel& b) {
            return a.level != b.level ? a.level < b.level : by_name(a.rows[0][0], b.rows[0][0]);
        });
        return all;
    }

    // A host's cable belongs where its switch is in the lower row, or is on top of the fabric.
    std::vector<const Finding*> findings_in(const Panel& panel) const {
        std::set<size_t> own(panel.rows[0].begin(), panel.rows[0].end());
        own.insert(panel.rows[1].begin(), panel.rows[1].end());
        std::set<const Finding*> found;
        for (const size_t device : own) {
            const auto here = findings_at_.find(device);
            if (here == findings_at_.end()) continue;
            if (tiers_.level(device) != panel.level && !tiers_.upward(device).empty()) continue;
            for (const Finding* finding : here->second) {
                if (all_in(switches_in(*finding), [&](size_t end) { return own.count(end) > 0; }))
                    found.insert(finding);
            }
        }
        return {found.begin(), found.end()};
    }

    std::string name(size_t device) const { return fabric_.devices[device].text(); }

    std::string title_of(const Panel& panel) const {
        const auto row_text = [&](size_t side) {
            const std::vector<size_t>& row = panel.rows.at(side);
            const size_t level = panel.level + side;
            const char* sort = level == 0 ? "leaves" : level == 1 ? "spines" : level == 2 ? "cores" : "switches";
            return row.size() == 1 ? name(row[0]) : fmt::format("{} {}", row.size(), sort);
        };
        return panel.rows[1].empty() ? row_text(0) : row_text(0) + " under " + row_text(1);
    }

    // The middle of each switch's edge that faces the other row.
    using Points = std::map<size_t, std::pair<int, int>>;

    static std::string line(const Points& points, size_t from, size_t to) {
        const auto [x1, y1] = points.at(from);
        const auto [x2, y2] = points.at(to);
        if (y1 != y2) return fmt::format("M{} {}L{} {}", x1, y1, x2, y2);
        return fmt::format("M{} {}Q{} {} {} {}", x1, y1, (x1 + x2) / 2, y1 - gap / 2, x2, y2);
    }

    Html box(size_t device, std::pair<int, int> point, bool is_upper, bool is_odd) const {
        const int top = is_upper ? -box_height : 0;
        const size_t hosts = tiers_.to_hosts(device).size();
        const std::string shapes = fmt::format(
            R"svg(<rect x="{}" y="{}" width="{}" height="{}" rx="3"/><text class="hosts" y="{}">{}</text>)svg",
            -box_width / 2, top, box_width, box_height, top + 11, hosts == 0 ? "" : std::to_string(hosts));
        const std::string turn = is_upper ? "translate(3 -19) rotate(-60)" : "translate(-3 22) rotate(60)";
        const std::string tip = fmt::format("{}: {} to hosts, {} upward", name(device), count_of(hosts, "cable"),
                                            tiers_.upward(device).size());
        const std::string place = fmt::format("translate({} {})", point.first, point.second);
        return element("g", {{"class", is_odd ? "warn" : ""}, {"transform", place}},
                       element("title", {}, tip) + Html::trusted(shapes) +
                           element("text", {{"transform", turn}}, shorten(name(device), longest_label)));
    }

    // How far the row's slanted names reach.
    int label_height(const std::vector<size_t>& row) const {
        size_t longest = 0;
        for (const size_t device : row) longest = std::max(longest, std::min(name(device).size(), longest_label));
        return row.empty() ? 0 : box_height + 14 + static_cast<int>(longest) * 13 / 2;
    }

    Html picture(const Panel& panel, const std::vector<const Finding*>& findings) const {
        const auto& [lower, upper] = panel.rows;
        const int width = std::max(pitch * static_cast<int>(std::max(lower.size(), upper.size())), 480);
        const int upper_y = label_height(upper);
        const int lower_y = upper_y + (upper.empty() ? gap / 3 : gap);
        Points points;
        for (const auto& [row, y] : {std::pair(&lower, lower_y), std::pair(&upper, upper_y)}) {
            const int count = static_cast<int>(row->size());
            for (int i = 0; i < count; ++i)
                points[row->at(static_cast<size_t>(i))] = {width * (2 * i + 1) / 2 / count, y};
        }
        std::set<std::string> cables;
        for (const size_t device : lower) {
            for (const Hop& hop : tiers_.to_switches(device)) {
                if (points.count(hop.far.device) == 0) continue;
                cables.insert(line(points, std::min(device, hop.far.device), std::max(device, hop.far.device)));
            }
        }
        Html drawing = element("path", {{"d", join({cables.begin(), cables.end()}, "")}});
        std::set<size_t> odd;
        for (const Finding* finding : findings) {
            const std::vector<size_t> ends = switches_in(*finding);
            odd.insert(ends.begin(), ends.end());
            for (size_t i = 0; i + 1 < ends.size(); i += 2) {
                const char* style = has_cable(finding->between.at(i), ends[i], ends[i + 1]) ? "odd" : "odd missing";
                drawing += element("path", {{"class", style}, {"d", line(points, ends[i], ends[i + 1])}},
                                   element("title", {}, finding->observed));
            }
        }
        for (const auto& [device, point] : points)
            drawing += box(device, point, point.second == upper_y, odd.count(device) > 0);
        const int overhang = std::max(upper_y, label_height(lower)) / 2;
        return element("svg",
                       {{"width", std::to_string(width + overhang)},
                        {"height", std::to_string(lower_y + label_height(lower))},
                        {"role", "img"},
                        {"aria-label", title_of(panel)}},
                       drawing);
    }

    bool has_cable(const SwitchPort& end, size_t device, size_t far) const {
        return any_in(tiers_.to_switches(device), [&](const Hop& hop) {
            return hop.near.port == std::to_string(end.port) && hop.far.device == far;
        });
    }

    const Fabric& fabric_;
    const Tiers tiers_;
    std::map<std::string, size_t> switches_;
    std::map<size_t, std::vector<const Finding*>> findings_at_;
};

Html tile(size_t figure, const std::string& label, const std::string& tone = "") {
    return styled("div", "tile " + tone, element("b", {}, std::to_string(figure)) + label);
}

}  // namespace

std::string fabric_html(const Fabric& fabric, const Findings& findings) {
    const Summary summary = Summary::of(fabric);
    const Findings odd = at_least(Severity::Warn, findings);
    Html body = styled("div", "tiles",
                       tile(odd.size(), "findings", odd.empty() ? "ok" : "warn") + tile(summary.switches, "switches") +
                           tile(summary.hosts, "named hosts") + tile(summary.host_cables, "cables to hosts") +
                           tile(summary.switch_cables, "cables between switches"));
    std::vector<std::vector<Html>> rows;
    for (const Finding& finding : findings) {
        if (finding.severity == Severity::Info) body += styled("div", "alert unknown", finding.observed);
        if (finding.severity == Severity::Info) continue;
        rows.push_back({styled("span", "pill warn", finding.code), finding.observed, finding.expected, finding.action});
    }
    body += element("h2", {}, "Cables") +
            styled("p", "dim",
                   "A red line is an odd cable, and a dashed one is missing. The number in a switch is its cables to "
                   "hosts.") +
            Painter(fabric, odd).cards();
    if (!rows.empty()) {
        body += element("h2", {}, "Findings") +
                styled("div", "card", report::html_table({"Code", "Observed", "Expected", "Next"}, rows));
    }
    return report::html_page("ibcheck fabric", summary.text(), body, picture_style);
}

}  // namespace ibcheck::fabric
