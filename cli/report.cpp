#include "ibcheck/report/write/report.hpp"

#include "ibcheck/report/history/builder.hpp"
#include "setup.hpp"

namespace ibcheck {
namespace {

Result<Drains> drains_from(const Result<std::vector<NodeStatus>>& nodes, const DrainCap& cap) {
    if (!nodes) return nodes.error();
    return Drains::of(*nodes, cap);
}

Result<Report> gather(const Options& options, const DrainCap& cap) {
    const WallTime now = wall_now();
    // Where records are what was asked for, Slurm must not hold them up.
    auto nodes = ask_about_nodes(Seconds(options.records.empty() ? 30 : 2));
    if (options.records.empty()) {
        Result<Drains> drains = drains_from(nodes.get(), cap);
        if (!drains) return drains.error();
        return Report{now, std::move(drains), std::nullopt};
    }
    std::optional<WallTime> since;
    if (!options.since.empty()) {
        const Result<WallTime> time = parse_since(options.since, now);
        if (!time) return time.error();
        since = *time;
    }
    HistoryBuilder builder(since);
    const Result<Intake> intake = read_records(options.records, [&](Record record) { builder.add(std::move(record)); });
    if (!intake) return intake.error();
    return Report{now, drains_from(nodes.get(), cap), std::move(builder).finish(*intake)};
}

}  // namespace

Exit report_command(const Options& options) {
    const Result<CheckContext> context = load_context(options);
    if (!context) return context.error();
    const Result<Report> report = gather(options, context->settings.max_drained);
    if (!report) return report.error();
    if (!options.html.empty()) {
        if (const Status written = write_page(options.html, report_html(*report)); !written) return written.error();
    }
    if (options.json) {
        print(report_json(*report));
    } else if (options.html.empty()) {
        print(options.csv ? report_csv(*report) : report_text(*report, Terminal::of_stdout()));
    }
    return 0;
}

}  // namespace ibcheck
