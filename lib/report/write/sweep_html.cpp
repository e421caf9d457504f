#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "ibcheck/base/lists.hpp"
#include "ibcheck/report/write/html.hpp"
#include "ibcheck/report/write/sweep.hpp"
#include "sweep_figures.hpp"

namespace ibcheck::report {
namespace {

constexpr const char* style = R"(
.maps { display: flex; flex-wrap: wrap; gap: 1rem; } .maps .card { flex: 1 1 24rem; margin: 0; }
.maps svg { width: 100%; max-width: 44rem; } .maps text { fill: var(--ink); }
.s0 { fill: #cfe3f3; background: #cfe3f3; } .s1 { fill: #fde7a9; background: #fde7a9; }
.s2 { fill: #f9b45c; background: #f9b45c; } .s3 { fill: #e2691f; background: #e2691f; }
.s4 { fill: #9b0f1e; background: #9b0f1e; } .s5 { fill: #8a8f98; background: #8a8f98; }
.key i { display: inline-block; width: .9em; height: .9em; margin-right: .3em; vertical-align: -.1em; }
.key span { display: inline-block; margin-right: 1em; } ul { padding-left: 1.2em; }
)";
constexpr std::array shades{
    "near the median, or better", "1.25 times worse", "1.6 times", "2.5 times", "failed", "no result"};
constexpr size_t cell = 22;
constexpr size_t max_names = 20;
// Beyond this a tooltip on every cell makes the page too heavy, so only the unusual ones have one.
constexpr size_t small_rail = 64;

size_t shade_of(const ExchangeResult& result, double badness) {
    constexpr size_t failed = 4, no_result = 5;
    if (result.status == ExchangeStatus::Aborted) return no_result;
    if (result.status != ExchangeStatus::Passed) return failed;
    if (result.speed.gbps <= 0) return no_result;
    return count_where(std::array{1.25, 1.6, 2.5}, [&](double step) { return badness >= step; });
}

Html square(size_t column, size_t row, size_t cells, size_t shade, const Html& title) {
    const std::string side = std::to_string(cells * cell - 1);
    return element("rect",
                   {{"x", std::to_string(column * cell)},
                    {"y", std::to_string(row * cell)},
                    {"width", side},
                    {"height", side},
                    {"class", fmt::format("s{}", shade)}},
                   title);
}

// Ports that are at least `step` apart, so that their names have room. Those with the most bad pairs are taken first.
std::set<size_t> named_ports(const Rail& rail, const Figure& figure, size_t step) {
    const double usual = figure.median(rail);
    std::vector<size_t> bad(rail.ports.size());
    for (const auto& [a, b, exchange] : rail.pairs) {
        if (shade_of(exchange, figure.badness(exchange, usual)) == 0) continue;
        ++bad.at(a);
        ++bad.at(b);
    }
    std::vector<size_t> order(bad.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return bad[a] > bad[b]; });
    std::set<size_t> named;
    for (const size_t port : order) {
        if (all_in(named, [&](size_t other) { return other >= port + step || port >= other + step; }))
            named.insert(port);
    }
    return named;
}

Html heat_map(const Rail& rail, const Figure& figure) {
    const double usual = figure.median(rail);
    const size_t size = rail.ports.size();
    // The map shrinks to fit the screen, so a large rail has fewer and larger names.
    const size_t step = std::max<size_t>((size + max_names - 1) / max_names, 1);
    const size_t font = std::max<size_t>(12, size * cell * 3 / (4 * max_names));
    size_t longest = 0;
    Html drawing = size > small_rail ? square(0, 0, size, 0, {}) : Html();
    for (const size_t i : named_ports(rail, figure, step)) {
        const std::string name = shorten(rail.ports[i], 48);
        const size_t middle = i * cell + cell / 2 + font / 3;
        longest = std::max(longest, name.size());
        drawing += element("text", {{"x", "-6"}, {"y", std::to_string(middle)}, {"text-anchor", "end"}}, name);
        drawing += element("text", {{"transform", fmt::format("translate({} -6) rotate(-90)", middle)}}, name);
    }
    const size_t margin = 12 + longest * font * 5 / 8;
    for (const auto& [a, b, exchange] : rail.pairs) {
        const size_t shade = shade_of(exchange, figure.badness(exchange, usual));
        if (shade == 0 && size > small_rail) continue;
        const std::string result = shade < 4 ? fmt::format("{:.4g} {}", exchange.speed.*figure.value, figure.unit)
                                             : name_of(exchange.status) + " " + exchange.detail;
        const Html title = element("title", {}, fmt::format("{} with {}: {}", rail.ports[a], rail.ports[b], result));
        drawing += square(a, b, 1, shade, title) + square(b, a, 1, shade, title);
    }
    const std::string heading = fmt::format("{}, median {:.4g} {}", figure.name, usual, figure.unit);
    return styled("div", "card",
                  element("h3", {}, heading) +
                      element("svg",
                              {{"viewBox", fmt::format("-{0} -{0} {1} {1}", margin,
                                                       margin + std::max<size_t>(size, 12) * cell + font / 2)},
                               {"font-size", std::to_string(font)},
                               {"role", "img"},
                               {"aria-label", heading}},
                              drawing));
}

}  // namespace

std::string sweep_html(const Sweep& sweep) {
    Html body;
    std::vector<std::vector<Html>> rows;
    for (const Finding& finding : sweep.findings) {
        rows.push_back({styled("span", "pill " + name_of(finding.severity), finding.code), finding.node,
                        finding.detail(), finding.action});
    }
    if (!rows.empty()) body += element("h2", {}, "Findings") + html_table({"Code", "Node", "Observed", "Next"}, rows);
    Html slow;
    for (const std::string& line : slow_pairs(sweep)) slow += element("li", {}, line);
    if (!slow.markup().empty()) body += element("h2", {}, "The slowest pairs") + element("ul", {}, slow);
    rows.clear();
    for (const LineRate& line : slowest_first(sweep)) {
        if (rows.size() == 10) break;
        rows.push_back({line.node, line.port, fmt::format("{:.3g}", line.sent), fmt::format("{:.3g}", line.received),
                        fmt::format("{:.0f}%", 100 * line.share())});
    }
    if (!rows.empty()) {
        body += element("h2", {}, "Line rate") + element("p", {}, "In a stream, " + line_rate_summary(sweep) + ".") +
                html_table({"Node", "Port", "Sent, Gb/s", "Received, Gb/s", "Of its rate"}, rows);
    }
    Html key =
        "Ports are in the order of their switches: a bad port is a cross, and a bad link between switches is a block. "
        "A large rail names only some ports, the worst first.";
    key += Html::trusted("<br>");
    for (size_t shade = 0; shade < shades.size(); ++shade)
        key += element("span", {}, styled("i", fmt::format("s{}", shade)) + shades.at(shade));
    for (size_t index = 0; index < sweep.rails.size(); ++index) {
        const Rail& rail = sweep.rails[index];
        body += element("h2", {}, fmt::format("Rail {}", index + 1)) + styled("p", "key dim", key) +
                styled("div", "maps", heat_map(rail, figures[0]) + heat_map(rail, figures[1]));
    }
    return html_page("ibcheck sweep", sweep_summary(sweep), body, style);
}

}  // namespace ibcheck::report
