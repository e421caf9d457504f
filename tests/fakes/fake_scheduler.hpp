#pragma once

#include <functional>
#include <map>
#include <set>

#include "ibcheck/base/text.hpp"
#include "ibcheck/slurm/scheduler.hpp"

namespace ibcheck {

// Nodes n1 to n6 in one partition, and one running batch job.
struct FakeScheduler : slurm::Scheduler {
    using Text = const std::string&;

    FakeScheduler() {
        add_nodes(6);
        the_job.id = the_job.whole = 42;
        the_job.state = slurm::JobStatus::State::Running;
        the_job.batch = the_job.requeueable = true;
    }

    Result<slurm::NodeStatus> node(Text name) override { return ask("node", all.at(name)); }
    Result<std::vector<slurm::NodeStatus>> nodes() override {
        std::vector<slurm::NodeStatus> list;
        for (const auto& entry : all) list.push_back(entry.second);
        return ask("nodes", list);
    }
    Status drain(Text name, Text reason) override {
        return change("drain", [&] { hold(name, reason); });
    }
    Status undrain(Text name) override {
        return change("undrain", [&] { all[name].drained = false; });
    }
    Status resume(Text name) override {
        return change("resume", [&] { all[name].drained = all[name].down = false; });
    }
    Status set_node_comment(Text name, Text comment) override {
        return change("comment", [&] { all[name].comment = comment; });
    }
    Result<slurm::JobStatus> job(JobId) override { return ask("job", the_job); }
    Result<std::vector<slurm::Component>> components(JobId) override { return ask("components", parts); }
    Result<std::string> partition_nodes(Text) override { return ask("partition", partition); }
    Result<std::vector<slurm::Reservation>> reservations() override { return ask("reservations", reserved); }
    Result<std::string> running_conf() override { return ask("conf", std::string("PrologFlags = Alloc\n")); }
    Status set_admin_comment(JobId, Text comment) override {
        return change("note", [&] { the_job.admin_comment = comment; });
    }
    Result<bool> requeue(JobId) override {
        const Status done = change("requeue", [&] {
            if (the_job.requeueable && the_job.state == slurm::JobStatus::State::Running)
                the_job.state = slurm::JobStatus::State::Pending;
        });
        return done ? Result<bool>(the_job.requeueable) : done.error();
    }
    Status set_excluded(JobId, Text list) override {
        return change("exclude", [&] { the_job.excluded = list; });
    }
    Status fail(JobId) override {
        return change("fail", [&] { the_job.state = slurm::JobStatus::State::Over; });
    }
    Status notify(JobId, Text message) override {
        return change("notify", [&] { told = message; });
    }
    Result<std::vector<slurm::JobRun>> current_runs(JobId) override { return ask("current_runs", current); }
    Result<std::vector<slurm::JobRun>> accounted_runs(const slurm::JobName&) override {
        return ask("accounted_runs", accounted);
    }
    Result<std::vector<slurm::NodeEvent>> node_events(Text, WallTime) override { return ask("events", events); }
    Status set_accounted_comment(const slurm::JobRun& run, Text comment) override {
        return change("accounted_comment", [&] {
            for (slurm::JobRun& row : accounted) {
                if (row.id == run.id && row.end == run.end) row.admin_comment = comment;
            }
        });
    }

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
    std::vector<slurm::JobRun> current, accounted;
    std::vector<slurm::NodeEvent> events;

    std::vector<std::string> calls;
    std::set<std::string> refused;
    // By call, what others do just after it.
    std::map<std::string, std::function<void()>> after;

  private:
    Status change(Text call, const std::function<void()>& effect) {
        calls.push_back(call);
        if (refused.count(call) > 0) return Error{call + " refused"};
        effect();
        if (after.count(call) > 0) after[call]();
        return {};
    }
    template <class T>
    Result<T> ask(Text call, T answer) {
        const Status done = change(call, [] {});
        return done ? Result<T>(answer) : done.error();
    }
};

}  // namespace ibcheck
