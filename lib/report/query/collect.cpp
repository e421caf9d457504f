#include "ibcheck/report/query/collect.hpp"

#include <fmt/core.h>

#include <future>

#include "ibcheck/agent/requests.hpp"
#include "ibcheck/base/process.hpp"
#include "ibcheck/base/progress.hpp"
#include "ibcheck/rpc/fanout.hpp"

namespace ibcheck::report {
namespace {

// Shared out evenly among the nodes.
constexpr size_t max_bytes = 512U << 20U;
constexpr size_t max_bytes_of_node = 2 * node::Store::max_records_size;

// Writes the nodes' records to `sink`, and gives a sentence for each reason why some are missing.
std::vector<std::string> fetch(rpc::Cluster& cluster, const std::vector<slurm::NodeStatus>& nodes, const Wanted& wanted,
                               Seconds limit, const Descriptor& sink) {
    const size_t share = std::min(max_bytes / std::max<size_t>(nodes.size(), 1), max_bytes_of_node);
    std::map<std::string, std::vector<std::string>> by_cause;
    std::vector<std::string> cut;
    // It fails only if the reader has given up.
    const auto pass_on = [&](const std::string&, const std::string& lines) { (void)write_all(sink.get(), lines); };
    const agent::RecordsRequest request{wanted.job, wanted.since, share};
    cluster.ask(nodes, rpc::Request::of(request), rpc::Fanout{.limit = limit, .on_line = pass_on},
                [&](rpc::Call& call) {
                    const Result<bool> was_cut = call.answer<bool>();
                    if (!was_cut) by_cause[was_cut.error().message].push_back(call.node());
                    if (was_cut && *was_cut) cut.push_back(call.node());
                });
    std::vector<std::string> notes;
    for (const auto& [cause, names] : by_cause)
        notes.push_back(fmt::format("No records came from {}: {}.", shorten(compress_names(names), 300), cause));
    if (!cut.empty()) {
        notes.push_back(fmt::format("Only the newest {} KiB of records came from {}; ask fewer nodes with --nodes.",
                                    share / 1024, shorten(compress_names(cut), 300)));
    }
    return notes;
}

Result<Intake> read_with_progress(const std::vector<std::string>& paths, const std::function<void(Record)>& take,
                                  const std::string& mention) {
    ProgressLine progress;
    size_t count = 0;
    const auto take_and_count = [&](Record record) {
        take(std::move(record));
        ++count;
        if (progress.due()) progress.show(count_of(count, "record") + " read");
    };
    return read_records(paths, take_and_count, mention);
}

}  // namespace

std::vector<std::string> own_record_files(const node::CheckContext& context) {
    const std::string own = context.store().records_path();
    return filtered(std::vector{own + ".1", own}, may_exist);
}

Result<Intake> gather_records(const node::CheckContext& context, Sources sources, const Wanted& wanted,
                              const std::function<void(Record)>& take) {
    if (!sources.collect) return read_with_progress(sources.paths, take, wanted.mention);
    rpc::Dialer dialer(rpc::tcp());
    Result<rpc::Cluster> cluster = rpc::Cluster::open(context, dialer);
    const auto failed = [](const Error& why) { return Error{"--collect: " + why.message}; };
    if (!cluster) return failed(cluster.error());
    const auto nodes = cluster->select(wanted.nodes);
    if (!nodes) return failed(nodes.error());
    Result<Pipe> pipe = Pipe::open();
    if (!pipe) return failed(pipe.error());
    // The records are read as they come, so they are never all in memory. The pipe is first, and so is read to its end.
    sources.paths.insert(sources.paths.begin(), "/proc/self/fd/" + std::to_string(pipe->read_end.get()));
    auto missing = std::async(std::launch::async, [&] {
        const Descriptor sink = std::move(pipe->write_end);
        return fetch(*cluster, *nodes, wanted, 2 * context.settings.timeout, sink);
    });
    Result<Intake> intake = read_records(sources.paths, take, wanted.mention);
    pipe->read_end = Descriptor();
    if (intake) intake->missing = missing.get();
    return intake;
}

}  // namespace ibcheck::report
