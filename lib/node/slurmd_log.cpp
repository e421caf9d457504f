#include "ibcheck/node/slurmd_log.hpp"

#include <fstream>

#include "ibcheck/base/text.hpp"

namespace ibcheck::node {
namespace {

// The log may lie on a file system that has stopped.
template <class T>
std::optional<T> read_log(const CheckContext& context,
                          const std::function<std::optional<T>(const std::string&)>& read) {
    const Result<slurm::SlurmConf>& conf = context.site->slurm;
    const std::string path = conf ? conf->slurmd_log(context.node, context.machine->host_name()) : "";
    if (path.empty()) return std::nullopt;
    Worker& worker = context.machine->worker("slurmd's log");
    return worker.start(Deadline::in(context.budget.file), [read, path] { return read(path); })
        .get()
        .value_or(std::nullopt);
}

std::optional<uint64_t> size_of(const std::string& path) {
    std::error_code error;
    const uint64_t size = fs::file_size(path, error);
    return error ? std::nullopt : std::optional(size);
}

// "[TIME] error: [job 7] epilog failed status=1:0". A step's lines, which can hold a user's words, name the step first.
std::string reason_in(const std::string& line) {
    const size_t stamp = line.find("] ");
    if (stamp == std::string::npos || line.compare(stamp, 9, "] error: ") != 0) return "";
    if (contains(line, " epilog failed status=")) return "Epilog error";
    return contains(line, " prolog failed status=") ? "Prolog error" : "";
}

}  // namespace

std::optional<uint64_t> slurmd_log_size(const CheckContext& context) {
    return read_log<uint64_t>(context, size_of);
}

std::optional<LogReading> find_failed_script(const CheckContext& context, uint64_t from) {
    return read_log<LogReading>(context, [from](const std::string& path) -> std::optional<LogReading> {
        const std::optional<uint64_t> size = size_of(path);
        if (!size) return std::nullopt;
        LogReading reading{.end = *size};
        std::ifstream log(path);
        log.seekg(static_cast<std::streamoff>(*size < from ? 0 : from));
        for (std::string line; reading.reason.empty() && std::getline(log, line);) reading.reason = reason_in(line);
        return reading;
    });
}

}  // namespace ibcheck::node
