// One node alone: its ports, its stack, a loopback on every port, and its counters.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "ibcheck/config/budget.hpp"
#include "ibcheck/model/node_facts.hpp"
#include "ibcheck/model/record.hpp"
#include "ibcheck/model/snapshot.hpp"
#include "ibcheck/model/state.hpp"
#include "ibcheck/node/store.hpp"

namespace ibcheck {

struct Endpoint;
using Endpoints = std::map<std::string, std::shared_ptr<const Endpoint>>;  // by port name

// This node, as Slurm names it, and the time that there is.
struct CheckContext {
    std::string node;
    Settings settings;
    Deadline deadline;
    // False for a check that must leave the state as it is for those that have the site's settings.
    bool keeps_state = true;

    Deadline start() const { return deadline - settings.timeout; }
    Budget budget() const { return {settings.timeout}; }
    Deadline at(Seconds since_start) const { return start() + since_start; }
    Store store() const { return {settings.state_dir, budget().file}; }
};

enum class CheckKind {
    ReadOnly,      // changes nothing
    JobStart,      // opens the job in the log of samples
    LoneJobStart,  // also reuses a recent loopback, and waits for no lock
    JobEnd,        // judges the counters, and sends no traffic
    Health,        // does both
    Retest,        // before a resume
};

struct Request {
    CheckKind kind = CheckKind::ReadOnly;
    JobId job = 0;
    // Whether the node is drained, down or under maintenance, where Slurm was asked.
    std::optional<bool> out_of_service;
    bool slurm_silent = false;  // it was asked, and did not answer
    // Drop the node's memory of its ports first.
    bool forget = false;
    // Since boot, for a job whose prolog could not open it in the log.
    std::optional<Seconds> started_at;
};

struct CheckResult {
    Snapshot snapshot;
    std::string stack;  // in words
    Findings findings;
    Endpoints endpoints;  // of the ports that are fit to test against other nodes
    std::vector<Change> changes;
    State state;
    std::vector<std::string> active;  // the ports that were ACTIVE at every look

    NodeFacts facts(const Settings& settings) const;
    // Why a node that is drained on this evidence stays out though it passed; nothing if it may return.
    std::optional<std::string> why_kept_out(const Evidence& evidence, const Settings& settings) const;
    unsigned counted_ports() const;
};

CheckResult inspect(const CheckContext& context, const Request& request);

// The same judges on a capture. With `since`, an earlier capture, it is as if a job ran between the two.
Result<CheckResult> check_capture(const std::string& root, const std::string& since, const Settings& settings);

// Saves what `inspect` reads, for `inspect_capture`.
Status capture(const std::string& folder, const Settings& settings);

// What is remembered of this node. Fresh if there is nothing, or only another node's state from a cloned disk.
State recall_state(const CheckContext& context);

// Whether a health check must ask Slurm about this node even if it passes, such as to return it to service.
bool must_ask_slurm(const CheckContext& context);

}  // namespace ibcheck
