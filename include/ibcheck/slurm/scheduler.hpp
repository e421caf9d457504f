#pragma once

#include <functional>
#include <memory>
#include <tuple>

#include "ibcheck/base/json.hpp"
#include "ibcheck/slurm/values.hpp"

namespace ibcheck::slurm {

// slurmdbd pastes texts into SQL statements.
inline constexpr std::string_view sql_quotes = "'\"\\";

// An agent that outlives an upgrade starts the new release's helper, which refuses calls of another number. Raise it
// with any change to the calls or to their values.
inline constexpr int calls_version = 3;

struct SlurmRequest {
    int version = 0;
    std::string call;
    Json::Value arguments;
    std::string daemon;  // that answers it, which only the caller needs to know
};

template <class Visit>
void fields(Visit& visit, SlurmRequest& request) {
    visit("version", request.version);
    visit("call", request.call);
    visit("arguments", request.arguments);
}

// The workload manager. Each call is one RPC, made only when there is something to say or do, and its error is fit
// for the log. A call on one task of an array touches only that task.
class Scheduler {
  public:
    using Text = const std::string&;

    // It is used like a method of this signature, and goes through `ask`.
    template <class Signature>
    struct Call;
    template <class Value, class... Parameters>
    struct Call<Result<Value>(Parameters...)> {
        Scheduler* scheduler;
        const char* name;
        const char* daemon = "slurmctld";

        Result<Value> operator()(Parameters... arguments) const {
            SlurmRequest request{.version = calls_version, .call = name, .daemon = daemon};
            (request.arguments.append(to_json(arguments)), ...);
            const Result<Json::Value> answer = scheduler->ask(request);
            if (!answer) return answer.error();
            return from_json<Value>(*answer);
        }
    };

    Scheduler() = default;
    Scheduler(const Scheduler&) = delete;
    Scheduler& operator=(const Scheduler&) = delete;
    virtual ~Scheduler() = default;

    virtual Result<Json::Value> ask(const SlurmRequest& request) = 0;
    // After this, no call is made.
    virtual Seconds time_left() const { return Seconds::max(); }

    Call<Result<NodeStatus>(Text name)> node{this, "node"};
    Call<Result<std::vector<NodeStatus>>()> nodes{this, "nodes"};
    // Overwrites whatever reason is there.
    Call<Status(Text name, Text reason)> drain{this, "drain"};
    // Lifts a drain and nothing else: a node that is down or due to reboot stays so.
    Call<Status(Text name)> undrain{this, "undrain"};
    // Also brings back a node that is down, and cancels a pending reboot.
    Call<Status(Text name)> resume{this, "resume"};
    Call<Status(Text name, Text comment)> set_node_comment{this, "comment"};

    Call<Result<JobStatus>(JobId id)> job{this, "job"};
    // The parts of the heterogeneous job with this id, in order, or else the job itself.
    Call<Result<std::vector<Component>>(JobId whole)> components{this, "components"};
    // The partition's host list.
    Call<Result<std::string>(Text partition)> partition_nodes{this, "partition"};
    Call<Result<Partitions>()> partitions{this, "partitions"};
    Call<Result<std::vector<Reservation>>()> reservations{this, "reservations"};
    // The running controller's settings, as `scontrol show config` prints them.
    Call<Result<std::string>()> running_conf{this, "conf"};
    // The plugstack.conf that slurmctld has given a configless client. Empty if it has none.
    Call<Result<std::string>()> fetched_plugstack{this, "plugstack"};
    Call<Status(JobId id, Text comment)> set_admin_comment{this, "note"};
    // Does not hold the job, and leaves alone one that no longer runs. False if the job may not be requeued.
    Call<Result<bool>(JobId id)> requeue{this, "requeue"};
    // Replaces the exclude list. Works only on a pending job.
    Call<Status(JobId id, Text list)> set_excluded{this, "exclude"};
    // Ends the job as FAILED, and drains nothing.
    Call<Status(JobId id)> fail{this, "fail"};
    // To the job's steps, or to its batch script. That also gets it if no step runs. SIGKILL cancels the job.
    Call<Status(JobId id, int number, bool to_script)> signal{this, "signal"};
    // Reaches srun and salloc, and a batch job's output only while its script runs.
    Call<Status(JobId id, Text message)> notify{this, "notify"};

    // What slurmctld has under this id, an array's tasks and a job's components included. Empty if it has forgotten.
    Call<Result<std::vector<JobRun>>(JobId id)> current_runs{this, "current_runs"};

    // The rest ask slurmdbd, and fail at once on a cluster that has none.
    // Every run with this name, those of older jobs included. A plain id also brings tasks and components.
    Call<Result<std::vector<JobRun>>(const JobName& name)> accounted_runs{this, "accounted_runs", "slurmdbd"};
    // The events since then that have this text in their reason.
    Call<Result<std::vector<NodeEvent>>(Text reason, WallTime since)> node_events{this, "events", "slurmdbd"};
    // Replaces the AdminComment of one run that accounting has as ended. It refuses `sql_quotes` in the text.
    Call<Status(const JobRun& run, Text comment)> set_accounted_comment{this, "accounted_comment", "slurmdbd"};
};

// One that answers in this process, as the helper does with libslurm.
class LocalScheduler : public Scheduler {
  public:
    // `answer` takes the call's arguments, and gives its result.
    template <class Value, class... Parameters, class Answer>
    void on(const Call<Result<Value>(Parameters...)>& call, Answer answer) {
        answers_[call.name] = [answer](const Json::Value& given) -> Result<Json::Value> {
            std::tuple<std::decay_t<Parameters>...> arguments;
            if (!read_arguments(given, arguments, std::index_sequence_for<Parameters...>()))
                return Error{"a malformed call"};
            const Result<Value> result = std::apply(answer, arguments);
            if (!result) return result.error();
            return to_json(*result);
        };
    }

    Result<Json::Value> ask(const SlurmRequest& request) override {
        if (request.version != calls_version) return Error{"cannot ask Slurm: its helper is of another release"};
        const auto answer = answers_.find(request.call);
        if (answer == answers_.end()) return Error{"an unknown call"};
        return answer->second(request.arguments);
    }

  private:
    template <class Tuple, size_t... Place>
    static bool read_arguments(const Json::Value& given, [[maybe_unused]] Tuple& arguments,
                               std::index_sequence<Place...>) {
        return given.size() == std::tuple_size_v<Tuple> &&
               (read_json(given[Json::ArrayIndex{Place}], std::get<Place>(arguments)) && ...);
    }

    std::map<std::string, std::function<Result<Json::Value>(const Json::Value&)>> answers_;
};

// Slurm, through the helper program, which is started at the first call. No call takes more than half of the time that
// there is, or outlasts the deadline. It may be used from several threads.
std::unique_ptr<Scheduler> open_scheduler(Deadline deadline);
std::unique_ptr<Scheduler> open_scheduler(std::vector<std::string> helper, Deadline deadline);

}  // namespace ibcheck::slurm
