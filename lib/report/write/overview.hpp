// The opening of a report, as text and as HTML.
#pragma once

#include "ibcheck/report/history/overview.hpp"
#include "ibcheck/report/write/html.hpp"
#include "ibcheck/view/terminal.hpp"

namespace ibcheck::report {

// `missing` has a sentence for each reason why nodes gave no records.
std::string overview_text(const Overview& overview, const std::vector<std::string>& missing, const Terminal& terminal);
Html overview_html(const Overview& overview, const std::vector<std::string>& missing);

extern const std::string_view overview_style;

}  // namespace ibcheck::report
