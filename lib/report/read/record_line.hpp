// Finds the record in one line of a records file, of clush's output, of syslog or of the journal.
#pragma once

#include <string_view>

#include "ibcheck/model/record.hpp"

namespace ibcheck::report {

struct RecordLine {
    enum class Kind {
        Record,
        Unrelated,  // it was never a record
        Damaged,
        Later,     // of a format that this version cannot read
        Withheld,  // journalctl -o json prints a long message as null, unless it is given --all
    } kind = Kind::Unrelated;
    Record record;

    static RecordLine parse(std::string_view line);
};

}  // namespace ibcheck::report
