#include "ibcheck/report/job/job_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ibcheck/report/history/deduplicator.hpp"

namespace ibcheck::report {
namespace {

std::pair<Answer, std::string> judge_note(const slurm::JobNote& note) {
    const std::string line = note.fault.value_or(note.lines.empty() ? "no details" : note.lines.front());
    if (note.stops > 0) {
        return {Answer::Yes,
                fmt::format("The AdminComment says that ibcheck stopped the job {}, last in attempt {}: {}.",
                            count_of(note.stops, "time"), note.attempt, line)};
    }
    if (note.fault || note.has_action)
        return {Answer::Yes, fmt::format("The AdminComment tells of a fault: {}.", line)};
    return {Answer::Maybe, fmt::format("The AdminComment has a warning: {}.", line)};
}

void settle_answer(JobReport& report, const Result<slurm::JobStatus>& status) {
    const std::vector<Attempt>& attempts = report.attempts;
    std::vector<std::string> reasons;
    Answer worst = attempts.empty() ? Answer::Unknown : Answer::No;
    for (const Attempt& attempt : attempts) {
        worst = std::max(worst, attempt.answer);
        const bool several = attempts.size() > 1 || attempt.number > 0;
        reasons.push_back(several ? fmt::format("Attempt {}: {}", attempt.number, attempt.reason) : attempt.reason);
    }
    if (attempts.empty() && !report.note) reasons.emplace_back("No record or note of this job was found.");
    // An attempt that was clean does not clear a later attempt whose records are missing.
    if (status && !attempts.empty() && status->attempt > attempts.back().number) {
        worst = std::max(worst, Answer::Unknown);
        reasons.push_back(fmt::format("Attempt {}: There is no record of it.", status->attempt));
    }
    if (report.note) {
        const auto [answer, reason] = judge_note(*report.note);
        if (answer > worst) reasons.insert(reasons.begin(), reason);
        worst = std::max(worst, answer);
    }
    report.answer = worst;
    report.reason = join(reasons, " ");
}

}  // namespace

void JobRecords::add(Record record) {
    if (record.job != job_ || (record.event != Event::Prolog && record.event != Event::Epilog)) return;
    Record& kept = records_[fingerprint_of_check(record)];
    if (record.findings.size() >= kept.findings.size() && record.changes.size() >= kept.changes.size())
        kept = std::move(record);
}

std::map<unsigned, std::vector<const Record*>> JobRecords::by_attempt() const {
    std::map<unsigned, std::vector<const Record*>> attempts;
    for (const auto& [key, record] : records_) attempts[record.attempt].push_back(&record);
    for (auto& [number, records] : attempts) {
        std::sort(records.begin(), records.end(), [](const Record* a, const Record* b) {
            return std::tie(a->time, a->node) < std::tie(b->time, b->node);
        });
    }
    return attempts;
}

JobReport JobReport::of(const JobRecords& records, const Intake& intake, const Result<slurm::JobStatus>& status) {
    JobReport report;
    report.job = records.job();
    report.intake = intake;
    for (const auto& [number, some] : records.by_attempt()) report.attempts.push_back(Attempt::of(number, some));
    const std::optional<slurm::JobNote> note = status ? slurm::JobNote::parse(status->admin_comment) : std::nullopt;
    if (note && (note->stops > 0 || !note->lines.empty())) report.note = note;
    settle_answer(report, status);

    std::vector<std::string>& open = report.not_examined;
    if (report.attempts.empty()) {
        open.push_back("The prolog's verdict and the counters: " +
                       (intake.files == 0
                            ? "there was no records file to read."
                            : fmt::format("no record of the job is in the {} read.", count_of(intake.files, "file"))));
    } else if (const unsigned last = report.attempts.back().number; report.attempts.size() <= last) {
        open.push_back(fmt::format("{} with no record among those read.",
                                   count_of(last - report.attempts.size() + 1, "earlier attempt")));
    }
    if (!status) {
        open.push_back(fmt::format("The AdminComment: {}.", status.error().message));
    } else if (!note) {
        open.emplace_back("The AdminComment: it is somebody else's, so ibcheck could leave no note.");
    }
    if (status && status->state != slurm::JobStatus::State::Over)
        open.emplace_back("The end of the job: it is not over.");
    if (report.has_evidence()) {
        open.emplace_back(
            "Links between switches: clean host links do not clear the spines. ibqueryerrors reads them.");
    }
    return report;
}

}  // namespace ibcheck::report
