// What to do about a situation, as a pure function. docs/decisions.md has the table that it follows.
#pragma once

#include <map>
#include <optional>

#include "ibcheck/act/situation.hpp"
#include "ibcheck/slurm/notes.hpp"

namespace ibcheck::act {

// What Slurm has said so far, and what has been tried. An answer is absent until it has been asked for.
struct SlurmView {
    template <class T>
    using Answer = std::optional<Result<T>>;

    Answer<slurm::JobStatus> job;
    // The one node of a situation that has only one. That spares slurmctld the whole table when there is no drain.
    Answer<slurm::NodeStatus> node;
    Answer<std::vector<slurm::NodeStatus>> nodes;
    Answer<std::string> partition;
    Answer<std::vector<slurm::Reservation>> reservations;

    // Slurm did not keep our AdminComment, so our own stops cannot be counted.
    bool note_refused = false;
    std::map<std::string, Action> drains_tried;  // by node
    std::optional<Action> stop_tried;

    // Of `node`, where Slurm has answered. `written` is the Reason that the node remembers.
    std::optional<Service> service(const std::string& written) const {
        return node && *node ? std::optional(slurm::service_of(**node, written)) : std::nullopt;
    }
};

// The last two matter only to an exclusion.
enum class Question { Job, Node, Nodes, Partition, Reservations };

struct Drain {
    Action action;
    Evidence evidence;
    // False if the node's Comment is somebody else's.
    bool with_comment = false;
    // The node is drained already, and has a fault that its Comment, or also its Reason, does not yet show.
    bool new_comment = false, new_reason = false;
};

// An action whose outcome is Done is to be carried out. Any other outcome says why it is not.
struct Plan {
    // The next thing that Slurm must be asked. Until it is answered, the rest is incomplete, but for a requeue.
    std::optional<Question> question;
    Faults faults;
    std::vector<Drain> drains;
    std::map<std::string, std::string> reasons;  // by node, once they are written
    std::optional<Action> stop, exclusion;
    // The job's whole exclude list, if it is to change, and ibcheck's part of it.
    std::optional<std::string> exclude_list;
    std::string our_exclusions;

    Actions actions() const;
    // That the node has been given, or empty.
    std::string reason_of(const std::string& node) const;
};

Plan decide(const Situation& situation, const SlurmView& view);

// Whether to lift the node's drain. Only a person can `force` that under maintenance.
Action decide_resume(const slurm::NodeStatus& node, bool force, const std::string& written);

}  // namespace ibcheck::act
