// Reads job logs, and says what their first real error means and whom it points at.
#pragma once

#include <json/value.h>

#include <memory>
#include <vector>

#include "ibcheck/base/result.hpp"
#include "ibcheck/explain/event.hpp"

namespace ibcheck::explain {

struct Suspect {
    std::string host;
    std::string grounds;
};

struct Explanation {
    std::vector<std::string> files;
    std::vector<Event> events;      // in the order read, repeats folded
    uint64_t omitted = 0;           // messages that were weighed, but for which `events` had no room
    std::optional<size_t> first;    // the event that explains the log; none if all are notices
    std::vector<Suspect> suspects;  // likeliest first
    std::string headline, meaning, blame;
    std::vector<std::string> next;
};

// Takes logs of any size, in pieces of any size, in bounded memory.
class Explainer {
  public:
    Explainer();
    ~Explainer();

    // A whole file, or standard input for "-". One that is not text, and holds no message, is an error.
    Status read(const std::string& path);

    // Or the caller brings the bytes: `begin` once for each log, then `feed`.
    void begin(const std::string& name);
    void feed(std::string_view bytes);

    Explanation finish();

  private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

// "retry exceeded on n1 mlx5_0:1 to n2 (status 12, vendor error 129)"
std::string describe(const Event& event);
Json::Value explanation_json(const Explanation& explanation);

}  // namespace ibcheck::explain
