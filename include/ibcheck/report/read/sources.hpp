// Reads records from files, folders and standard input, a line at a time.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ibcheck/base/result.hpp"
#include "ibcheck/model/record.hpp"

namespace ibcheck::report {

// What was read, and what could not be.
struct Intake {
    uint64_t files = 0, records = 0;
    uint64_t unrelated = 0, damaged = 0, later_format = 0, withheld = 0;  // lines
    uint64_t unreadable = 0;                                              // files that a folder held
    std::string first_damaged, first_unreadable;

    // A sentence for each kind of loss.
    std::vector<std::string> losses() const;
};

template <class Visit>
void fields(Visit& visit, Intake& intake) {
    visit("files", intake.files);
    visit("records", intake.records);
    visit("unrelated", intake.unrelated);
    visit("damaged", intake.damaged);
    visit("later_format", intake.later_format);
    visit("withheld", intake.withheld);
    visit("unreadable", intake.unreadable);
}

// "-" is standard input. A path that cannot be read is an error; a file below it that cannot is only counted.
// Lines without `mention` in them are passed over unparsed and uncounted, which is much faster.
Result<Intake> read_records(const std::vector<std::string>& paths, const std::function<void(Record)>& take,
                            const std::string& mention = "");

}  // namespace ibcheck::report
