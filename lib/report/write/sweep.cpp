#include "ibcheck/report/write/sweep.hpp"

#include <fmt/core.h>

#include "ibcheck/base/json.hpp"
#include "ibcheck/view/node.hpp"
#include "sweep_figures.hpp"

namespace ibcheck::report {

double Figure::median(const Rail& rail) const {
    std::vector<double> values;
    for (const Rail::Cell& cell : rail.pairs) {
        if (cell.result.speed.*value > 0) values.push_back(cell.result.speed.*value);
    }
    return median_of(values);
}

double Figure::badness(const ExchangeResult& result, double usual) const {
    if (result.speed.*value <= 0 || usual <= 0) return 1;
    return more_is_better ? usual / (result.speed.*value) : (result.speed.*value) / usual;
}

std::string sweep_summary(const Sweep& sweep) {
    size_t pairs = 0;
    size_t passed = 0;
    for (const Rail& rail : sweep.rails) {
        pairs += rail.pairs.size();
        for (const Rail::Cell& cell : rail.pairs) passed += cell.result.status == ExchangeStatus::Passed ? 1 : 0;
    }
    if (pairs == 0) return fmt::format("{}: no two ports share a fabric, so no pair was tested", sweep.nodes);
    const std::string medians = sweep.speed.gbps > 0
                                    ? fmt::format("; median of each port's best {:.1f} us, {:.3g} Gb/s",
                                                  sweep.speed.microseconds, sweep.speed.gbps)
                                    : "";
    return fmt::format("{}: {} of {} passed on {}{}", sweep.nodes, passed, count_of(pairs, "pair"),
                       count_of(sweep.rails.size(), "rail"), medians);
}

std::vector<std::string> slow_pairs(const Sweep& sweep) {
    std::multimap<double, std::string, std::greater<>> worst;
    for (const Rail& rail : sweep.rails) {
        for (const Figure& figure : figures) {
            const double usual = figure.median(rail);
            for (const auto& [a, b, result] : rail.pairs) {
                if (figure.badness(result, usual) <= 2) continue;
                worst.emplace(figure.badness(result, usual),
                              fmt::format("{} with {}: {:.4g} {} (median {:.4g})", rail.ports[a], rail.ports[b],
                                          result.speed.*figure.value, figure.unit, usual));
                if (worst.size() > 10) worst.erase(std::prev(worst.end()));
            }
        }
    }
    std::vector<std::string> lines;
    for (const auto& entry : worst) lines.push_back(entry.second);
    return lines;
}

std::vector<LineRate> slowest_first(const Sweep& sweep) {
    std::vector<LineRate> lines = sweep.line_rates;
    std::stable_sort(lines.begin(), lines.end(), [](const LineRate& a, const LineRate& b) {
        return std::pair(a.share(), a.gbps()) < std::pair(b.share(), b.gbps());
    });
    return lines;
}

std::string line_rate_summary(const Sweep& sweep) {
    const std::vector<LineRate> lines = slowest_first(sweep);
    if (lines.empty()) return "";
    return fmt::format("the median port of {} carried {}; the slowest, {} {}, {}", lines.size(),
                       lines[lines.size() / 2].text(), lines.front().node, lines.front().port, lines.front().text());
}

std::string sweep_text(const Sweep& sweep, const Terminal& terminal) {
    std::string text = findings_text(sweep.findings, terminal, true);
    for (const std::string& line : slow_pairs(sweep)) text += paragraph("slow pair: ", line, terminal);
    if (!sweep.line_rates.empty()) text += paragraph("line rate: ", line_rate_summary(sweep), terminal);
    const Verdict verdict = verdict_of(sweep.findings);
    return text + paragraph("", sweep_summary(sweep), terminal) +
           terminal.paint(name_of(verdict), static_cast<Severity>(verdict)) +
           (verdict == Verdict::Fault ? " (a sweep drains nothing)\n" : "\n");
}

Json::Value sweep_json(const Sweep& sweep) {
    JsonWriter write{to_json(sweep)};
    write("format", format_version);
    write("verdict", verdict_of(sweep.findings));
    write("slow_pairs", slow_pairs(sweep));
    return write.object;
}

}  // namespace ibcheck::report
