// Slurm's answers as JSON, between ibcheck and the child process that runs libslurm.
#pragma once

#include <array>

#include "ibcheck/base/json.hpp"
#include "ibcheck/slurm/scheduler.hpp"

namespace ibcheck::slurm {

constexpr auto names(JobStatus::State) {
    return std::array{"pending", "running", "over"};
}

constexpr auto names(JobName::Kind) {
    return std::array{"plain", "task", "component"};
}

template <class Visit>
void fields(Visit& visit, NodeStatus& node) {
    visit("name", node.name);
    visit("host", node.host);
    visit("address", node.address);
    visit.sparse("drained", node.drained);
    visit.sparse("down", node.down);
    visit.sparse("maintenance", node.maintenance);
    visit.sparse("powering_up", node.powering_up);
    visit.sparse("powered_down", node.powered_down);
    visit.sparse("silent", node.silent);
    visit.sparse("idle", node.idle);
    visit.sparse("busy", node.busy);
    visit.sparse("reason", node.reason);
    visit.sparse("comment", node.comment);
    visit.sparse("reason_time", node.reason_time);
    visit("shape", node.shape);
    visit("hardware", node.hardware);
}

template <class Visit>
void fields(Visit& visit, JobStatus& job) {
    visit("id", job.id);
    visit("whole", job.whole);
    visit("state", job.state);
    visit("batch", job.batch);
    visit("requeueable", job.requeueable);
    visit("contiguous", job.contiguous);
    visit("attempt", job.attempt);
    visit("time_limit", job.time_limit);
    visit("reservation", job.reservation);
    visit("batch_host", job.batch_host);
    visit("required", job.required);
    visit("excluded", job.excluded);
    visit("admin_comment", job.admin_comment);
}

template <class Visit>
void fields(Visit& visit, JobName& name) {
    visit("kind", name.kind);
    visit("id", name.id);
    visit("index", name.index);
}

template <class Visit>
void fields(Visit& visit, JobRun& run) {
    visit("id", run.id);
    visit("name", run.name);
    visit("state", run.state);
    visit("waiting_tasks", run.waiting_tasks);
    visit("attempt", run.attempt);
    visit("nodes", run.nodes);
    visit("submitted", run.submitted);
    visit("start", run.start);
    visit("end", run.end);
    visit("admin_comment", run.admin_comment);
    visit.sparse("outputs", run.outputs);
    visit.sparse("tasks", run.tasks);
}

template <class Visit>
void fields(Visit& visit, NodeEvent& event) {
    visit("node", event.node);
    visit("reason", event.reason);
    visit("start", event.start);
}

template <class Visit>
void fields(Visit& visit, Reservation& reservation) {
    visit("name", reservation.name);
    visit("nodes", reservation.nodes);
    visit("start", reservation.start);
    visit("end", reservation.end);
}

}  // namespace ibcheck::slurm
