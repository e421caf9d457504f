// The frame, style and escaping of ibcheck's pages. A page is one file, with no scripts and nothing to fetch.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ibcheck::report {

// Markup. Text is escaped on its way in, so a name can become markup only through `Html::trusted`.
class Html {
  public:
    Html() = default;
    Html(const std::string& text);
    Html(const char* text) : Html(std::string(text)) {}
    static Html trusted(std::string markup);

    Html& operator+=(const Html& more);
    friend Html operator+(Html first, const Html& second) { return std::move(first += second); }
    const std::string& markup() const { return markup_; }

  private:
    std::string markup_;
};

// Safe between tags and in a quoted attribute. Controls and bytes that are not UTF-8 become '?'.
std::string html_escape(std::string_view text);

// Those with an empty value are left out.
using Attributes = std::vector<std::pair<const char*, std::string>>;
Html element(const char* tag, const Attributes& attributes, const Html& content = {});
// <tag class="style">
Html styled(const char* tag, const std::string& style, const Html& content = {});
Html html_table(const std::vector<std::string>& headings, const std::vector<std::vector<Html>>& rows);

// The style sheet has the classes card, tiles, tile, pill, alert, dim and nowrap; the colour classes ok, warn, unknown
// and fault, which set --tone; and variables of those names and --ink, --dim, --line, --card and --page, for light and
// dark. `style` is added to it as it stands.
std::string html_page(const std::string& title, const std::string& subtitle, const Html& body,
                      std::string_view style = "");

}  // namespace ibcheck::report
