// Keeps a node's log of counter samples, and judges it.
#pragma once

#include "ibcheck/config/settings.hpp"
#include "ibcheck/model/record.hpp"
#include "ibcheck/model/snapshot.hpp"
#include "ibcheck/model/state.hpp"

namespace ibcheck::judge {

// Samples must be added in the order in which they were read: an older one would look like a reset.
void add_samples(CounterHistory& history, const Snapshot& snapshot);

// A job starts at the time of a sample, and is closed right after one. Flaps count only once a job that spans them is
// closed or seen to be running, so a job whose epilog never runs cannot make a later reseat look like a fault.
void open_job(CounterHistory& history, JobId job, Seconds start);
void note_running(CounterHistory& history, JobId job);
std::vector<Change> close_job(CounterHistory& history, JobId job, const std::vector<Port>& ports);

// Findings on the counters that have risen since they were last judged, and marks those rises as judged.
Findings judge_counters(CounterHistory& history, const std::vector<Port>& ports, const config::Settings& settings);

// The ports whose link fell, during a job or not, since the counters were last judged.
std::vector<std::string> newly_fallen(const CounterHistory& history, const std::vector<Port>& ports);
// How often the port's link has fallen between samples of which the later was taken since then.
uint64_t falls_since(const CounterHistory& history, const Port& port, Seconds time);
// Whether a link fell during a job so lately that one more fall would add to it.
bool has_job_flap(const CounterHistory& history);

// Counters that can show nothing new, and those that cannot be read.
Findings judge_blindness(const std::vector<Port>& ports);

}  // namespace ibcheck::judge
