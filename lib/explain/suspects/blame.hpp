// Ranks the hosts that a log's errors point at, each with its evidence.
#pragma once

#include "ibcheck/explain/explain.hpp"
#include "partners.hpp"

namespace ibcheck::explain {

struct Blame {
    std::vector<Suspect> suspects;  // likeliest first; a rank or a LID where the log gives no host for it
    bool widespread = false;        // many fail with many, so no host stands out
};

class Evidence {
  public:
    // Every event, kept in the list or not.
    void add(const Event& event);
    Blame blame(const std::vector<Event>& events) const;

  private:
    Blame by_failed_pairs() const;
    std::string host_of(const std::string& peer) const;

    Partners reporters_, peers_;  // of each peer, and of each reporter
    std::unordered_map<unsigned, std::string> host_of_rank_;
};

}  // namespace ibcheck::explain
