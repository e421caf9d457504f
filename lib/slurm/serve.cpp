// The child process that runs libslurm, and answers the calls of child.cpp.
#include <dlfcn.h>
#include <poll.h>
#include <unistd.h>

#include <iostream>
#include <thread>
#include <tuple>

#include "call_fields.hpp"
#include "ibcheck/base/file.hpp"
#include "ibcheck/slurm/conf.hpp"

namespace ibcheck::slurm {
namespace {

Json::Value refusal(const std::string& message) {
    JsonWriter write;
    write("error", message);
    return write.object;
}

template <class T>
Json::Value answer_of(const Result<T>& result) {
    if (!result) return refusal(result.error().message);
    JsonWriter write;
    write("value", *result);
    return write.object;
}

template <class T, class... Parameters>
Json::Value carry_out(Scheduler& scheduler, Result<T> (Scheduler::*method)(Parameters...), const Json::Value& request) {
    std::tuple<std::decay_t<Parameters>...> arguments;
    [[maybe_unused]] Json::ArrayIndex index = 0;
    if (!std::apply([&](auto&... each) { return (read_json(request[++index], each) && ...); }, arguments))
        return refusal("a malformed call");
    return answer_of(std::apply([&](const auto&... each) { return (scheduler.*method)(each...); }, arguments));
}

// libslurm has no call for it, and keeps it in a file in memory that has this name. Empty if slurmctld has none.
Result<std::string> fetched_plugstack() {
    Result<std::string> text;
    for (const std::string& path : match_paths("/proc/self/fd/*")) {
        std::error_code closed;
        if (starts_with(fs::read_symlink(path, closed).string(), "/memfd:plugstack.conf"))
            text = read_file(path, SlurmConf::max_file_size);
    }
    return text;
}

Json::Value answer_to(Scheduler& scheduler, const Json::Value& request) {
    if (request.isArray() && request[0] == "fetched_plugstack") return answer_of(fetched_plugstack());
    Json::Value answer = refusal("an unknown call");
    const auto offer = [&](const char* name, auto method) {
        if (request.isArray() && request[0] == name) answer = carry_out(scheduler, method, request);
    };
    offer("node", &Scheduler::node);
    offer("nodes", &Scheduler::nodes);
    offer("drain", &Scheduler::drain);
    offer("undrain", &Scheduler::undrain);
    offer("resume", &Scheduler::resume);
    offer("comment", &Scheduler::set_node_comment);
    offer("job", &Scheduler::job);
    offer("components", &Scheduler::components);
    offer("partition", &Scheduler::partition_nodes);
    offer("reservations", &Scheduler::reservations);
    offer("running_conf", &Scheduler::running_conf);
    offer("admin_comment", &Scheduler::set_admin_comment);
    offer("requeue", &Scheduler::requeue);
    offer("exclude", &Scheduler::set_excluded);
    offer("fail", &Scheduler::fail);
    offer("notify", &Scheduler::notify);
    offer("current_runs", &Scheduler::current_runs);
    offer("accounted_runs", &Scheduler::accounted_runs);
    offer("node_events", &Scheduler::node_events);
    offer("accounted_comment", &Scheduler::set_accounted_comment);
    return answer;
}

Result<std::string> accounted_cluster() {
    const Result<SlurmConf> conf = SlurmConf::load();
    if (!conf) return conf.error();
    if (!contains(lower(conf->value("AccountingStorageType")), "slurmdbd"))
        return Error{"this cluster has no slurmdbd"};
    return lower(conf->value("ClusterName"));
}

Result<Scheduler*> load_module(const std::string& path) {
    // Slurm's own plugins look for libslurm's symbols in the global scope.
    void* module = dlopen(path.c_str(), RTLD_LAZY | RTLD_GLOBAL);
    void* entry = module == nullptr ? nullptr : dlsym(module, "ibcheck_slurm_scheduler_8");
    if (entry == nullptr) return Error{std::string("cannot load the Slurm module: ") + dlerror()};
    return reinterpret_cast<decltype(&ibcheck_slurm_scheduler_8)>(entry)(
        SlurmConf::locate().empty() ? nullptr : accounted_cluster);
}

// A call that is still retrying must not reach slurmctld after the check that made it has gone.
void exit_with_parent() {
    pollfd entry{STDIN_FILENO, POLLRDHUP, 0};
    while (poll(&entry, 1, -1) <= 0) continue;
    _exit(0);
}

}  // namespace

void serve_scheduler(const std::string& module) {
    std::thread(exit_with_parent).detach();
    const Result<Scheduler*> scheduler = load_module(module);
    for (std::string line; std::getline(std::cin, line);) {
        const Result<Json::Value> request = scheduler ? parse_json(line) : scheduler.error();
        const Json::Value answer = request ? answer_to(**scheduler, *request) : refusal(request.error().message);
        if (!write_all(STDIN_FILENO, json_line(answer) + "\n")) break;
    }
    _exit(0);
}

}  // namespace ibcheck::slurm
