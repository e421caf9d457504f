#include "explained.hpp"

namespace ibcheck::explain {

Explanation explained(const std::string& log, const JobFacts& facts, size_t piece) {
    Explainer explainer;
    explainer.begin("job.out");
    for (size_t start = 0; start < log.size(); start += piece)
        explainer.feed(std::string_view(log).substr(start, piece));
    return explainer.finish(facts);
}

std::vector<std::string> suspects(const std::string& log, const JobFacts& facts) {
    std::vector<std::string> hosts;
    for (const Suspect& suspect : explained(log, facts).suspects) hosts.push_back(suspect.host);
    return hosts;
}

}  // namespace ibcheck::explain
