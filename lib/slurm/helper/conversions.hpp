// Between libslurm's values and ours.
#pragma once

#include "ibcheck/slurm/scheduler.hpp"
#include "versions.hpp"

namespace ibcheck::slurm {

using Text = Scheduler::Text;

template <class T>
std::unique_ptr<T, void (*)(T*)> owned(T* pointer, void (*release)(T*)) {
    return {pointer, release};
}

inline std::string text_of(const char* text) {
    return text == nullptr ? "" : text;
}

inline WallTime time_of(time_t time) {
    return WallTime(std::chrono::seconds(time));
}

// libslurm asks for writable strings that it only reads.
inline char* borrowed(Text text) {
    return const_cast<char*>(text.c_str());
}

inline Error failure(const char* call, int result) {
    return {std::string(call) + ": " + slurm_strerror(error_number(result))};
}

inline Status outcome(const char* call, int result) {
    return result == SLURM_SUCCESS ? Status{} : failure(call, result);
}

// Accounting keeps JOB_REQUEUE and JOB_RESIZING as states of their own.
inline JobRun::State state_of(uint32_t state) {
    using State = JobRun::State;
    if ((state & JOB_REQUEUE) != 0) return State::Requeued;
    if ((state & JOB_RESIZING) != 0) return State::Resized;
    switch (state & JOB_STATE_BASE) {
        case JOB_PENDING:
            return State::Pending;
        case JOB_RUNNING:
        case JOB_SUSPENDED:
            return State::Running;
        case JOB_COMPLETE:
            return State::Completed;
        case JOB_CANCELLED:
            return State::Cancelled;
        case JOB_TIMEOUT:
        case JOB_DEADLINE:
            return State::TimedOut;
        case JOB_NODE_FAIL:
            return State::NodeFailed;
        case JOB_PREEMPTED:
            return State::Preempted;
        default:
            return State::Failed;
    }
}

// slurmctld's record of a job and slurmdbd's call these members the same.
template <class Job>
JobName name_in(const Job& job, JobId id) {
    if (job.array_job_id != 0 && job.array_task_id != NO_VAL)
        return {JobName::Kind::Task, job.array_job_id, job.array_task_id};
    if (job.het_job_id != 0) return {JobName::Kind::Component, job.het_job_id, job.het_job_offset};
    return {JobName::Kind::Plain, id};
}

}  // namespace ibcheck::slurm
