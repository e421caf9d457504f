// The Scheduler on libslurm. It is a module of its own because slurm_init parses all of slurm.conf, which a healthy
// job should not wait for, and because libslurm's name changes with every Slurm release.
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "accounting.hpp"
#include "conversions.hpp"

namespace ibcheck::slurm {
namespace {

// Without SHOW_LOCAL, a federated job is read from the cluster that it came from, where it is pending and revoked.
constexpr uint16_t show = SHOW_ALL | SHOW_LOCAL;

NodeStatus status_of(const node_info_t& node) {
    NodeStatus status;
    status.name = text_of(node.name);
    status.host = text_of(node.node_hostname);
    status.address = text_of(node.node_addr);
    status.drained = (node.node_state & NODE_STATE_DRAIN) != 0;
    status.down = (node.node_state & NODE_STATE_BASE) == NODE_STATE_DOWN || (node.node_state & NODE_STATE_FAIL) != 0;
    status.maintenance =
        (node.node_state & (NODE_STATE_MAINT | NODE_STATE_REBOOT_REQUESTED | NODE_STATE_REBOOT_ISSUED)) != 0;
    status.powering_up = (node.node_state & NODE_STATE_POWERING_UP) != 0;
    status.powered_down = (node.node_state & (NODE_STATE_POWERED_DOWN | NODE_STATE_POWERING_DOWN)) != 0;
    status.silent = (node.node_state & NODE_STATE_NO_RESPOND) != 0;
    status.idle = (node.node_state & NODE_STATE_BASE) == NODE_STATE_IDLE;
    status.busy = (node.node_state & NODE_STATE_BASE) == NODE_STATE_ALLOCATED ||
                  (node.node_state & NODE_STATE_BASE) == NODE_STATE_MIXED ||
                  (node.node_state & NODE_STATE_COMPLETING) != 0;
    status.reason = text_of(node.reason);
    status.comment = text_of(node.comment);
    status.reason_time = time_of(node.reason_time);
    status.shape = std::to_string(node.cpus) + "|" + std::to_string(node.real_memory) + "|" + text_of(node.features) +
                   "|" + text_of(node.gres);
    status.hardware = std::to_string(node.cpus) + "|" + text_of(node.gres);
    return status;
}

JobStatus status_of(const slurm_job_info_t& job) {
    const uint32_t state = job.job_state & JOB_STATE_BASE;
    JobStatus status;
    status.id = id_of(job);
    status.whole = job.het_job_id != 0 ? job.het_job_id : status.id;
    status.state = state == JOB_PENDING                             ? JobStatus::State::Pending
                   : state == JOB_RUNNING || state == JOB_SUSPENDED ? JobStatus::State::Running
                                                                    : JobStatus::State::Over;
    status.batch = job.batch_flag != 0;
    status.requeueable = status.batch && job.requeue != 0;
    status.contiguous = job.contiguous != 0;
    if (job.time_limit != INFINITE && job.time_limit != NO_VAL)
        status.time_limit = std::chrono::minutes(job.time_limit);
    status.reservation = text_of(job.resv_name);
    status.batch_host = text_of(job.batch_host);
    status.attempt = job.restart_cnt;
    status.required = text_of(job.req_nodes);
    status.excluded = text_of(job.exc_nodes);
    status.admin_comment = text_of(job.admin_comment);
    return status;
}

std::vector<std::string> outputs_of(slurm_job_info_t job) {
    std::vector<std::string> paths;
    if (job.batch_flag == 0) return paths;
    for (const auto get : {slurm_get_job_stdout, slurm_get_job_stderr}) {
        std::array<char, PATH_MAX> path{};
        get(path.data(), PATH_MAX, &job);
        if (path[0] != 0 && (paths.empty() || paths[0] != path.data())) paths.emplace_back(path.data());
    }
    return paths;
}

JobRun run_of(const slurm_job_info_t& job) {
    JobRun run{.id = id_of(job), .name = name_in(job, id_of(job)), .state = state_of(job.job_state & JOB_STATE_BASE)};
    run.waiting_tasks = text_of(job.array_task_str);
    run.attempt = job.restart_cnt;
    run.submitted = time_of(job.submit_time);
    run.admin_comment = text_of(job.admin_comment);
    run.outputs = outputs_of(job);
    // With no count of tasks, a step chooses its own. With uneven nodes, their processors decide.
    const bool is_even = job.num_nodes > 0 && job.ntasks_per_node != 0 && job.ntasks_per_node < NO_VAL16;
    if (is_even) run.tasks = job.num_nodes * job.ntasks_per_node;
    const bool completing = (job.job_state & JOB_COMPLETING) != 0;
    // Until its epilogs are over, a requeued job has the next run's state and count, and the last run's times.
    if (completing && run.state == JobRun::State::Pending && job.restart_cnt > 0) {
        run.state = JobRun::State::Requeued;
        run.attempt = job.restart_cnt - 1U;
    }
    // The list of a completing job has only the nodes whose epilog still runs.
    if (!completing && run.state != JobRun::State::Pending) run.nodes = text_of(job.nodes);
    // A start or an end that is still to come is given as an estimate.
    if (completing || !run.nodes.empty()) run.start = time_of(job.start_time);
    if (run.state != JobRun::State::Pending && run.state != JobRun::State::Running) run.end = time_of(job.end_time);
    return run;
}

Result<std::vector<NodeStatus>> take_nodes(int result, node_info_msg_t* message) {
    if (result != SLURM_SUCCESS) return failure("slurm_load_node", result);
    const std::unique_ptr<node_info_msg_t, void (*)(node_info_msg_t*)> owner(message, slurm_free_node_info_msg);
    std::vector<NodeStatus> nodes;
    for (uint32_t i = 0; i < message->record_count; ++i) {
        if (message->node_array[i].name != nullptr) nodes.push_back(status_of(message->node_array[i]));
    }
    return nodes;
}

template <class Fill>
Status update_node(Text node, Fill fill) {
    update_node_msg_t update;
    slurm_init_update_node_msg(&update);
    update.node_names = borrowed(node);
    fill(update);
    return outcome("slurm_update_node", slurm_update_node(&update));
}

Status update_job(JobId id, char* job_desc_msg_t::*member, Text value) {
    job_desc_msg_t update;
    slurm_init_job_desc_msg(&update);
    address_to(update, id);
    update.*member = borrowed(value);
    return outcome("slurm_update_job", slurm_update_job(&update));
}

class SlurmScheduler : public Scheduler {
  public:
    explicit SlurmScheduler(ClusterSource cluster) : accounting_(cluster) { slurm_init(nullptr); }

    Result<NodeStatus> node(Text name) override {
        node_info_msg_t* message = nullptr;
        const int result = slurm_load_node_single(&message, borrowed(name), show);
        const Result<std::vector<NodeStatus>> found = take_nodes(result, message);
        if (!found) return found.error();
        if (found->empty()) return Error{"Slurm has no node " + name};
        return found->front();
    }

    Result<std::vector<NodeStatus>> nodes() override {
        node_info_msg_t* message = nullptr;
        const int result = slurm_load_node(0, &message, show);
        return take_nodes(result, message);
    }

    Status drain(Text node, Text reason) override {
        return update_node(node, [&](update_node_msg_t& update) {
            update.node_state = NODE_STATE_DRAIN;
            update.reason = borrowed(reason);
        });
    }

    Status undrain(Text node) override {
        return update_node(node, [](update_node_msg_t& update) { update.node_state = NODE_STATE_UNDRAIN; });
    }

    Status resume(Text node) override {
        return update_node(node, [](update_node_msg_t& update) { update.node_state = NODE_RESUME; });
    }

    Status set_node_comment(Text node, Text comment) override {
        return update_node(node, [&](update_node_msg_t& update) { update.comment = borrowed(comment); });
    }

    Result<JobStatus> job(JobId id) override {
        job_info_msg_t* message = nullptr;
        if (const int result = (slurm_load_job)(&message, handle_of(id), show))
            return failure("slurm_load_job", result);
        const std::unique_ptr<job_info_msg_t, void (*)(job_info_msg_t*)> owner(message, slurm_free_job_info_msg);
        // One task of an array has the array's id, and asking for it gives them all.
        for (uint32_t i = 0; i < message->record_count; ++i) {
            if (id_of(message->job_array[i]) == id) return status_of(message->job_array[i]);
        }
        return Error{"Slurm has no job " + std::to_string(id)};
    }

    Result<std::vector<Component>> components(JobId whole) override {
        job_info_msg_t* message = nullptr;
        if (const int result = (slurm_load_job)(&message, handle_of(whole), show))
            return failure("slurm_load_job", result);
        const std::unique_ptr<job_info_msg_t, void (*)(job_info_msg_t*)> owner(message, slurm_free_job_info_msg);
        std::vector<Component> all;
        for (uint32_t i = 0; i < message->record_count; ++i) {
            const slurm_job_info_t& job = message->job_array[i];
            // One task of an array has the array's id, and asking for it gives them all.
            if (id_of(job) != whole && job.het_job_id != whole) continue;
            all.push_back({id_of(job), text_of(job.nodes), text_of(job.partition)});
        }
        std::sort(all.begin(), all.end(), [](const Component& a, const Component& b) { return a.id < b.id; });
        return all;
    }

    Result<std::string> partition_nodes(Text partition) override {
        partition_info_msg_t* message = nullptr;
        if (const int result = slurm_load_partitions(0, &message, show))
            return failure("slurm_load_partitions", result);
        const std::unique_ptr<partition_info_msg_t, void (*)(partition_info_msg_t*)> owner(
            message, slurm_free_partition_info_msg);
        for (uint32_t i = 0; i < message->record_count; ++i) {
            if (text_of(message->partition_array[i].name) == partition)
                return text_of(message->partition_array[i].nodes);
        }
        return Error{"Slurm has no partition " + partition};
    }

    Result<std::vector<Reservation>> reservations() override {
        reserve_info_msg_t* message = nullptr;
        if (const int result = slurm_load_reservations(0, &message)) return failure("slurm_load_reservations", result);
        const std::unique_ptr<reserve_info_msg_t, void (*)(reserve_info_msg_t*)> owner(message,
                                                                                       slurm_free_reservation_info_msg);
        std::vector<Reservation> all(message->record_count);
        for (uint32_t i = 0; i < message->record_count; ++i) {
            const reserve_info_t& one = message->reservation_array[i];
            all[i].name = text_of(one.name);
            all[i].nodes = text_of(one.node_list);
            all[i].start = time_of(one.start_time);
            all[i].end = time_of(one.end_time);
        }
        return all;
    }

    // The answer is not freed: the function for that has changed its name, and this process is about to end.
    Result<std::string> running_conf() override {
        slurm_conf_t* conf = nullptr;
        if (const int result = slurm_load_ctl_conf(0, &conf)) return failure("slurm_load_ctl_conf", result);
        char* text = nullptr;
        size_t size = 0;
        FILE* stream = open_memstream(&text, &size);
        if (stream == nullptr) return system_error("open_memstream", errno);
        slurm_print_ctl_conf(stream, conf);
        const int closed = std::fclose(stream);
        const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
        if (closed != 0) return system_error("slurm_print_ctl_conf", errno);
        return std::string(text, size);
    }

    Status set_admin_comment(JobId id, Text comment) override {
        return update_job(id, &job_desc_msg_t::admin_comment, comment);
    }
    Status set_excluded(JobId id, Text nodes) override { return update_job(id, &job_desc_msg_t::exc_nodes, nodes); }

    // Without JOB_RUNNING, Slurm would bring back a job that its owner has just cancelled.
    Result<bool> requeue(JobId id) override {
        const int result = (slurm_requeue)(handle_of(id), JOB_RUNNING);
        const int error = error_number(result);
        if (error == SLURM_SUCCESS || error == ESLURM_JOB_PENDING) return true;
        if (error == ESLURM_DISABLED || error == ESLURM_BATCH_ONLY) return false;
        return failure("slurm_requeue", result);
    }

    // A wait status of "exit 1". Cancelling instead would take a whole array with it.
    Status fail(JobId id) override {
        const int result = complete_job(id, 1U << 8U);
        return error_number(result) == ESLURM_ALREADY_DONE ? Status{} : outcome("slurm_complete_job", result);
    }

    Status notify(JobId id, Text message) override {
        return outcome("slurm_notify_job", (slurm_notify_job)(handle_of(id), borrowed(message)));
    }

    Result<std::vector<JobRun>> current_runs(JobId id) override {
        job_info_msg_t* message = nullptr;
        std::vector<JobRun> runs;
        const int result = (slurm_load_job)(&message, handle_of(id), show);
        if (error_number(result) == ESLURM_INVALID_JOB_ID) return runs;
        if (result != SLURM_SUCCESS) return failure("slurm_load_job", result);
        const std::unique_ptr<job_info_msg_t, void (*)(job_info_msg_t*)> owner(message, slurm_free_job_info_msg);
        for (uint32_t i = 0; i < message->record_count; ++i) runs.push_back(run_of(message->job_array[i]));
        return runs;
    }

    Result<std::vector<JobRun>> accounted_runs(const JobName& name) override { return accounting_.runs(name); }
    Result<std::vector<NodeEvent>> node_events(Text reason, WallTime since) override {
        return accounting_.events(reason, since);
    }
    Status set_accounted_comment(const JobRun& run, Text comment) override {
        return accounting_.set_comment(run, comment);
    }

  private:
    Accounting accounting_;
};

}  // namespace

extern "C" __attribute__((visibility("default"))) Scheduler* ibcheck_slurm_scheduler_8(
    ClusterSource accounted_cluster) {
    static SlurmScheduler scheduler(accounted_cluster);
    return &scheduler;
}

}  // namespace ibcheck::slurm
