#include "ibcheck/node/jobs.hpp"

#include <unistd.h>

#include "ibcheck/base/json.hpp"

namespace ibcheck::node {
namespace {

using Step = Attempt::Step;

// Beyond these, the entry that has been left alone longest is forgotten. Only a missed epilog leaves a running one.
constexpr size_t max_running = 2048, max_ended = 256;
// slurmd may start one node's prolog this long after another's epilog, if the job is cancelled at once.
constexpr Seconds cancel_skew{2};

struct SavedAttempt {
    slurm::Job job;
    bool under_way = false, done = false, stopped = false;
};

template <class Visit>
void fields(Visit& visit, SavedAttempt& saved) {
    visit("job", saved.job);
    visit("node", saved.job.node);
    visit.sparse("under_way", saved.under_way);
    visit.sparse("done", saved.done);
    visit.sparse("stopped", saved.stopped);
}

}  // namespace

bool Attempt::reach(Step step) {
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
    return steps_.insert(step).second;
}

bool Attempt::await(Step step, Deadline deadline) const {
    std::unique_lock lock(mutex_);
    const auto is_reached = [&] { return steps_.count(step) > 0; };
    return is_reached() || (!deadline.passed() && changed_.wait_until(lock, deadline.at(), is_reached));
}

Deadline Attempt::start(Deadline moment) {
    const std::lock_guard lock(mutex_);
    start_ = moment.or_earlier(start_.value_or(moment));
    return *start_;
}

void Attempt::keep(const Record& record) {
    note_recorded(record.findings);
    const std::lock_guard lock(mutex_);
    record_ = record;
    for (const Finding& fault : record.findings) {
        const bool is_own = fault.node == job.node && fault.severity == Severity::Fault;
        if (is_own && (!fault.drains() || fault.life().stops_traffic || fault.life().may_come_up))
            known_faults_.push_back(fault.key());
    }
}

std::vector<std::string> Attempt::known_faults() const {
    const std::lock_guard lock(mutex_);
    return known_faults_;
}

bool Attempt::has_recorded(const Finding& finding) const {
    const std::lock_guard lock(mutex_);
    return recorded_.count({finding.key(), finding.severity}) > 0;
}

void Attempt::note_recorded(const Findings& findings) {
    const std::lock_guard lock(mutex_);
    for (const Finding& finding : findings) recorded_.emplace(finding.key(), finding.severity);
}

void Attempt::note_told(const Finding& fault) {
    const std::lock_guard lock(mutex_);
    if (!contains(known_faults_, fault.key())) known_faults_.push_back(fault.key());
}

std::optional<Record> Attempt::record() const {
    const std::lock_guard lock(mutex_);
    return record_;
}

std::string Jobs::path_of(JobId job) const {
    return machine_.run_folder() + "/" + std::to_string(job) + ".job";
}

// Without the file, only a successor knows less.
void Jobs::save(const Attempt& attempt, bool under_way) const {
    const auto entry = entries_.find(attempt.job.whole());
    if (entry == entries_.end() || entry->second.attempt.get() != &attempt || entry->second.ended) return;
    const SavedAttempt saved{.job = attempt.job,
                             .under_way = under_way,
                             .done = attempt.reached(Step::Done),
                             .stopped = attempt.reached(Step::Stopped)};
    (void)replace_file(path_of(attempt.job.whole()), json_line(to_json(saved)) + "\n");
}

SharedAttempt Jobs::add(const slurm::Job& job, bool ended) {
    size_t alike = 0;
    auto oldest = entries_.end();
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
        if (entry->second.ended.has_value() != ended) continue;
        ++alike;
        if (oldest == entries_.end() || entry->second.touched.at() < oldest->second.touched.at()) oldest = entry;
    }
    if (alike >= (ended ? max_ended : max_running)) {
        unlink(path_of(oldest->first).c_str());
        entries_.erase(oldest);
    }
    const Deadline now = Deadline::in(Seconds(0));
    Entry& entry = entries_[job.whole()];
    entry = {entry.attempt && ended ? entry.attempt : std::make_shared<Attempt>(job), now};
    if (ended) entry.ended = now;
    return entry.attempt;
}

std::vector<SharedAttempt> Jobs::recover() {
    const std::lock_guard lock(mutex_);
    std::vector<SharedAttempt> unfinished;
    for (const std::string& path : match_paths(machine_.run_folder() + "/*.job")) {
        const Result<SavedAttempt> saved = from_json_text<SavedAttempt>(read_file(path, 1U << 20U).value_or(""));
        if (!saved) continue;
        const SharedAttempt attempt = add(saved->job, false);
        // Its check is still to begin, and its tasks have not come yet.
        if (!saved->under_way && !saved->done && machine_.run_dir(saved->job.id).has_gate()) continue;
        for (const Step step : {Step::Sought, Step::Driven, Step::Called, Step::Joined}) attempt->reach(step);
        if (saved->stopped) attempt->reach(Step::Stopped);
        if (saved->done) attempt->reach(Step::Done);
        if (!saved->done) unfinished.push_back(attempt);
    }
    return unfinished;
}

SharedAttempt Jobs::enter(const slurm::Job& job) {
    const std::lock_guard lock(mutex_);
    const auto known = entries_.find(job.whole());
    // Another node may have other settings, and call this one to the check of a job that it has let pass.
    if (known != entries_.end() && !known->second.ended && !known->second.is_unchecked) {
        if (known->second.attempt->job.attempt == job.attempt) return known->second.attempt;
        machine_.run_dir(job.id).clear();  // the epilog of the earlier attempt was missed
    }
    SharedAttempt attempt = add(job, false);
    save(*attempt, false);
    return attempt;
}

void Jobs::note_unchecked(const slurm::Job& job) {
    const std::lock_guard lock(mutex_);
    const auto known = entries_.find(job.whole());
    if (known != entries_.end() && !known->second.ended) return;
    add(job, false);
    entries_[job.whole()].is_unchecked = true;
}

SharedAttempt Jobs::enter_called(const slurm::Job& job, Deadline began) {
    std::unique_lock lock(mutex_);
    const auto known = entries_.find(job.whole());
    if (known != entries_.end() && known->second.ended) {
        // Under Serial, a prolog may begin long after its job was cancelled. Only a later attempt has a number.
        const bool never_ran = job.attempt == 0 && !known->second.attempt->reached(Step::Joined);
        if (never_ran || known->second.ended->at() > (began - cancel_skew).at()) return nullptr;
    }
    lock.unlock();
    return enter(job);
}

SharedAttempt Jobs::find(const slurm::Job& job) {
    const std::lock_guard lock(mutex_);
    const auto known = entries_.find(job.whole());
    return known != entries_.end() ? known->second.attempt : add(job, true);
}

std::vector<SharedAttempt> Jobs::running() {
    const std::lock_guard lock(mutex_);
    std::vector<SharedAttempt> attempts;
    for (const auto& [id, entry] : entries_) {
        if (!entry.ended && entry.attempt->reached(Step::Done) && !entry.attempt->reached(Step::Stopped))
            attempts.push_back(entry.attempt);
    }
    return attempts;
}

bool Jobs::has_any() {
    const std::lock_guard lock(mutex_);
    return any_in(entries_, [](const auto& entry) { return !entry.second.ended; });
}

bool Jobs::has_ended(const slurm::Job& job) {
    const std::lock_guard lock(mutex_);
    const auto known = entries_.find(job.whole());
    if (known == entries_.end()) return false;
    const unsigned attempt = known->second.attempt->job.attempt;
    return attempt > job.attempt || (attempt == job.attempt && known->second.ended);
}

bool Jobs::begin(Attempt& attempt, Step step) {
    const std::lock_guard lock(mutex_);
    const bool under_way = attempt.reached(Step::Sought) || attempt.reached(Step::Joined);
    if (!attempt.reach(step)) return false;
    if (!under_way) save(attempt, true);
    return true;
}

void Jobs::finish(Attempt& attempt, bool stopped) {
    const std::lock_guard lock(mutex_);
    if (stopped) attempt.reach(Step::Stopped);
    if (!stopped) machine_.run_dir(attempt.job.id).open_gate();
    for (const Step step : {Step::Joined, Step::Called, Step::Done}) attempt.reach(step);
    save(attempt, false);
}

SharedAttempt Jobs::end(const slurm::Job& job) {
    const std::lock_guard lock(mutex_);
    unlink(path_of(job.whole()).c_str());
    SharedAttempt attempt = add(job, true);
    attempt->reach(Step::Ended);
    return attempt;
}

}  // namespace ibcheck::node
