#include "ibcheck/report/write/report.hpp"

#include "ibcheck/report/history/builder.hpp"
#include "setup.hpp"

namespace ibcheck::cli {
namespace {

Result<report::Drains> drains_from(const Result<std::vector<slurm::NodeStatus>>& nodes, const DrainCap& cap) {
    if (!nodes) return nodes.error();
    return report::Drains::of(*nodes, cap);
}

Result<report::Report> gather(const Options& options, const DrainCap& cap) {
    const WallTime now = wall_now();
    // Where records are what was asked for, Slurm must not hold them up.
    auto nodes = ask_about_nodes(Seconds(options.records.empty() ? 30 : 2));
    if (options.records.empty()) {
        Result<report::Drains> drains = drains_from(nodes.get(), cap);
        if (!drains) return drains.error();
        return report::Report{now, std::move(drains), std::nullopt};
    }
    std::optional<WallTime> since;
    if (!options.since.empty()) {
        const Result<WallTime> time = report::parse_since(options.since, now);
        if (!time) return time.error();
        since = *time;
    }
    report::HistoryBuilder builder(since);
    const Result<report::Intake> intake =
        report::read_records(options.records, [&](Record record) { builder.add(std::move(record)); });
    if (!intake) return intake.error();
    return report::Report{now, drains_from(nodes.get(), cap), std::move(builder).finish(*intake)};
}

}  // namespace

Exit report_command(const Options& options) {
    const Result<node::CheckContext> context = load_context(options);
    if (!context) return context.error();
    const Result<report::Report> report = gather(options, context->settings.max_drained);
    if (!report) return report.error();
    if (!options.html.empty()) {
        if (const Status written = write_page(options.html, report::report_html(*report)); !written)
            return written.error();
    }
    if (options.json) {
        print(report::report_json(*report));
    } else if (options.html.empty()) {
        print(options.csv ? report::report_csv(*report) : report::report_text(*report, report::Terminal::of_stdout()));
    }
    return 0;
}

}  // namespace ibcheck::cli
