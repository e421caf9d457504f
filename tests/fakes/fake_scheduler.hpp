#pragma once

#include <functional>
#include <map>
#include <set>

#include "ibcheck/base/text.hpp"
#include "ibcheck/slurm/scheduler.hpp"

namespace ibcheck {

// Nodes n1 to n6 in one partition, and one running batch job.
struct FakeScheduler : slurm::LocalScheduler {
    FakeScheduler() {
        using State = slurm::JobStatus::State;
        add_nodes(6);
        the_job.id = the_job.whole = 42;
        the_job.state = State::Running;
        the_job.batch = the_job.requeueable = true;

        on(node, [this](Text name) { return all.at(name); });
        on(nodes, [this] {
            std::vector<slurm::NodeStatus> list;
            for (const auto& entry : all) list.push_back(entry.second);
            return list;
        });
        on(job, [this](JobId) { return the_job; });
        on(components, [this](JobId) { return parts; });
        on(partition_nodes, [this](Text) { return partition; });
        on(partitions, [this] { return slurm::Partitions{{"lab", partition}, {"first", "n1"}}; });
        on(reservations, [this] { return reserved; });
        on(running_conf, [] { return std::string("PrologFlags = Alloc\n"); });
        on(current_runs, [this](JobId) { return current; });
        on(accounted_runs, [this](const slurm::JobName&) { return accounted; });
        on(node_events, [this](Text, WallTime) { return events; });
        on(requeue, [this](JobId) {
            if (the_job.requeueable && the_job.state == State::Running) the_job.state = State::Pending;
            return the_job.requeueable;
        });
        grant(drain, [this](Text name, Text reason) { hold(name, reason); });
        grant(undrain, [this](Text name) { all[name].drained = false; });
        grant(resume, [this](Text name) { all[name].drained = all[name].down = false; });
        grant(set_node_comment, [this](Text name, Text comment) { all[name].comment = comment; });
        grant(set_admin_comment, [this](JobId, Text comment) { the_job.admin_comment = comment; });
        grant(set_excluded, [this](JobId, Text list) { the_job.excluded = list; });
        grant(fail, [this](JobId) { the_job.state = State::Over; });
        grant(signal, [this](JobId, int number, bool to_script) { signals.emplace_back(number, to_script); });
        grant(notify, [this](JobId, Text message) { told = message; });
        grant(set_accounted_comment, [this](const slurm::JobRun& run, Text comment) {
            for (slurm::JobRun& row : accounted) {
                if (row.id == run.id && row.end == run.end) row.admin_comment = comment;
            }
        });
    }

    Result<Json::Value> ask(const slurm::SlurmRequest& request) override {
        calls.push_back(request.call);
        if (refused.count(request.call) > 0) return Error{request.call + " refused"};
        Result<Json::Value> answer = LocalScheduler::ask(request);
        if (after.count(request.call) > 0) after[request.call]();
        return answer;
    }

    Seconds time_left() const override { return spare_time; }

    void add_nodes(size_t count) {
        for (size_t i = 1; i <= count; ++i) all["n" + std::to_string(i)].name = "n" + std::to_string(i);
        partition = "n[1-" + std::to_string(count) + "]";
    }
    void hold(Text name, Text reason) {
        all[name].drained = true;
        all[name].reason = reason;
    }

    std::map<std::string, slurm::NodeStatus> all;
    std::string partition;
    std::vector<slurm::Reservation> reserved;
    slurm::JobStatus the_job;
    std::vector<slurm::Component> parts;
    std::string told;
    std::vector<std::pair<int, bool>> signals;
    std::vector<slurm::JobRun> current, accounted;
    std::vector<slurm::NodeEvent> events;

    std::vector<std::string> calls;
    std::set<std::string> refused;
    // With none, a drain is counted without a wait.
    Seconds spare_time{0};
    // By call, what others do just after it.
    std::map<std::string, std::function<void()>> after;

  private:
    template <class Signature, class Effect>
    void grant(const Call<Signature>& call, Effect effect) {
        on(call, [effect](const auto&... arguments) {
            effect(arguments...);
            return Status{};
        });
    }
};

}  // namespace ibcheck
