// What is known of one job, and whether it was the network.
#pragma once

#include <json/value.h>

#include <map>

#include "ibcheck/report/read/sources.hpp"
#include "ibcheck/report/write/terminal.hpp"
#include "ibcheck/slurm/notes.hpp"

namespace ibcheck::report {

// In order of rank.
enum class Answer { No, Unknown, Maybe, Yes };
constexpr auto names(Answer) {
    return std::array{"no", "unknown", "maybe", "yes"};
}

// One job's records, each once.
class JobRecords {
  public:
    explicit JobRecords(JobId job) : job_(job) {}

    // Those of other jobs are ignored. Of two copies the fuller is kept, since syslog's may be cut.
    void add(Record record);
    JobId job() const { return job_; }
    // Oldest first.
    std::map<unsigned, std::vector<const Record*>> by_attempt() const;

  private:
    JobId job_;
    std::map<uint64_t, Record> records_;
};

// The prolog or the epilog of one attempt, on all the nodes whose records were read.
struct Stage {
    WallTime time;
    std::vector<std::string> nodes;
    Verdict verdict = Verdict::Ok;
    Level level = Level::Full;  // the lowest
    unsigned ports = 0, exchanges = 0;
    Findings findings;
    Actions actions;
};

struct Attempt {
    unsigned number = 0;
    std::optional<Stage> prolog, epilog;
    std::map<std::string, std::vector<Change>> changes;  // by node
    Answer answer = Answer::Unknown;
    std::string reason;
    std::vector<std::string> not_examined;

    static Attempt of(unsigned number, const std::vector<const Record*>& records);
};

struct JobReport {
    JobId job = 0;
    std::vector<Attempt> attempts;
    std::optional<slurm::JobNote> note;  // from the AdminComment, if it says anything
    Intake intake;
    Answer answer = Answer::Unknown;
    std::string reason;
    std::vector<std::string> not_examined;

    static JobReport of(const JobRecords& records, const Intake& intake, const Result<slurm::JobStatus>& status);
    bool has_evidence() const { return !attempts.empty() || note; }
};

// `records_path` is where nodes keep their records, for the advice on collecting them.
std::string job_text(const JobReport& report, const std::string& records_path, const Terminal& terminal);
Json::Value job_json(const JobReport& report);

}  // namespace ibcheck::report
