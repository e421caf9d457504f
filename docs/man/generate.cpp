// generate_man TEMPLATE PAGE: makes a man page. A template is roff, with two additions. A line such as @KEYS@ stands
// for one of the product's tables, and text in backquotes is code, which is set in bold.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <set>

#include "cli/command_line.hpp"
#include "cli/examples.hpp"
#include "config/keys.hpp"
#include "ibcheck/base/file.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck {
namespace {

constexpr size_t max_template_bytes = 1 << 20;

std::string with_minus_signs(std::string_view text) {
    std::string roff;
    for (const char letter : text) roff += letter == '-' ? "\\-" : std::string(1, letter);
    return roff;
}

std::string keys_roff() {
    std::string roff;
    for (const std::string& name : config::config_keys()) {
        const config::Key& key = *config::find_key(name);
        roff += fmt::format(".TP\n.BI {}= {}\n{}\n", name, with_minus_signs(key.form), key.help);
        if (key.needs != nullptr) roff += fmt::format("It belongs on a `{}` line.\n", key.needs);
        if (key.preset != nullptr) roff += fmt::format("The default is `{}`.\n", key.preset);
    }
    return roff;
}

const char* proof_text(Life::Proof proof) {
    switch (proof) {
        case Life::Check:
            return "it passes its own check";
        case Life::Traffic:
            return "the port passes with a witness";
        case Life::Load:
            return "the port passes with a witness, and has no link error under load";
    }
    return "";
}

std::string consequence_of(const Code& kind) {
    if (kind.ceiling == Severity::Unknown) return "It drains no node, and its severity is fixed.";
    Finding at_worst = kind("");
    at_worst.severity = kind.ceiling;
    if (!at_worst.drains()) return "It never drains a node.";
    const bool by_default = kind.severity == Severity::Fault;
    return fmt::format("It drains the node{}.\nThe node returns once {}, {} `ibcheck resume`.",
                       by_default ? "" : " only if the configuration makes it a fault", proof_text(kind.life.proof),
                       kind.life.needs_person ? "but only by" : "by itself or by");
}

std::string codes_roff() {
    std::map<std::string_view, const Code*> by_name;
    for (const Code* kind : all_codes()) by_name[kind->name] = kind;
    std::string roff;
    for (const auto& [name, kind] : by_name) {
        roff += fmt::format(".TP\n`{}` ({})\n{}\n.IP\nRemedy: {}.\n.br\n{}\n", name, name_of(kind->severity),
                            kind->meaning, with_minus_signs(kind->action), consequence_of(*kind));
    }
    return roff;
}

std::string counters_roff() {
    const auto limit = [](const std::optional<uint64_t>& value) { return value ? std::to_string(*value) : "never"; };
    std::string rows;
    for (const CounterRule& rule : all_counter_rules()) {
        std::string name(rule.name);
        if (rule.name == flap_counter) name += ", during jobs in 24 hours";
        if (rule.each) name += ", as a count";
        rows +=
            fmt::format("{}\t{}\t{}\t{}\n", name, limit(rule.limits.warn), limit(rule.limits.fault), rule.code->name);
    }
    return ".PP\n.TS\nnokeep;\nl r r l.\nCounter\tWarn\tFault\tFinding\n_\n" + rows + ".TE\n";
}

std::string option_roff(const CLI::Option& option) {
    const std::string repeat = option.get_items_expected_max() > 1 ? "..." : "";
    std::string tag = fmt::format("\\fI{}\\fP{}", option.get_name(), repeat);
    if (option.nonpositional()) tag = fmt::format("`{}`", option.get_name());
    if (option.nonpositional() && option.get_items_expected_max() > 0) {
        // CLI11 adds a colon and the description of any validator.
        tag += fmt::format(" \\fI{}\\fP{}", split(option.get_type_name(), ":").front(), repeat);
    }
    std::string roff = fmt::format(".TP\n{}\n{}.\n", tag, with_minus_signs(option.get_description()));
    const auto relate = [&](const char* relation, const std::set<CLI::Option*>& others) {
        std::set<std::string> names;
        for (const CLI::Option* other : others) names.insert("`" + other->get_name() + "`");
        if (!names.empty()) roff += fmt::format("It {} {}.\n", relation, list_of({names.begin(), names.end()}, "and"));
    };
    relate("needs", option.get_needs());
    relate("excludes", option.get_excludes());
    return roff;
}

using Commands = std::vector<const CLI::App*>;

bool is_common(const CLI::Option& option, const Commands& commands) {
    return all_in(commands,
                  [&](const CLI::App* one) { return one->get_option_no_throw(option.get_name()) != nullptr; });
}

std::string common_options_roff(const Commands& commands) {
    std::string roff;
    // The first command is the agent, where none of these excludes another option.
    for (const CLI::Option* option : commands.front()->get_options()) {
        if (is_common(*option, commands)) roff += option_roff(*option);
    }
    return roff;
}

std::string command_roff(const CLI::App& command, const Commands& commands) {
    std::string title = command.get_name();
    std::string options;
    for (const CLI::Option* option : command.get_options()) {
        if (is_common(*option, commands)) continue;
        options += option_roff(*option);
        if (!option->nonpositional())
            title += option->get_required() ? " " + option->get_name() : " [" + option->get_name() + "]";
    }
    std::string examples;
    for (const cli::Example& example : cli::examples_of(command.get_name()))
        examples += fmt::format("# {}\n{}\n", example.purpose, example.line());
    if (!examples.empty()) examples = ".PP\n.RS\n.EX\n" + examples + ".EE\n.RE\n";
    return fmt::format(".SS {}\n{}.\n{}{}", title, with_minus_signs(command.get_description()), options, examples);
}

std::string commands_roff(const Commands& commands, bool hidden) {
    std::string roff;
    for (const CLI::App* command : commands) {
        if (command->get_group().empty() == hidden) roff += command_roff(*command, commands);
    }
    return roff;
}

// Code must survive being copied, so it has real minus signs and apostrophes, and is not hyphenated.
std::string with_code_set(const std::string& page) {
    std::string roff;
    bool in_example = false, in_quotes = false;
    for (const std::string& line : split(page, "\n")) {
        if (line == ".EX" || line == ".EE") in_example = line == ".EX";
        for (const char letter : line) {
            const bool in_code = in_example || in_quotes;
            if (letter == '`') {
                roff += in_quotes ? "\\fP" : "\\%\\fB";
                in_quotes = !in_quotes;
            } else if (in_code && letter == '-' && roff.back() != '\\') {
                roff += "\\-";
            } else if (in_code && letter == '\'') {
                roff += "\\(aq";
            } else {
                roff += letter;
            }
        }
        roff += '\n';
    }
    return roff;
}

Status make_page(const std::string& from, const std::string& to) {
    const Result<std::string> text = read_file(from, max_template_bytes);
    if (!text) return text.error();
    cli::CommandLine command_line;
    command_line.add_admin_commands();
    Commands commands = command_line.app().get_subcommands(nullptr);
    std::sort(commands.begin(), commands.end(),
              [](const CLI::App* a, const CLI::App* b) { return a->get_name() < b->get_name(); });
    const std::map<std::string, std::string> tables{{"@KEYS@", keys_roff()},
                                                    {"@CODES@", codes_roff()},
                                                    {"@COUNTERS@", counters_roff()},
                                                    {"@COMMON_OPTIONS@", common_options_roff(commands)},
                                                    {"@COMMANDS@", commands_roff(commands, false)},
                                                    {"@INTERNAL_COMMANDS@", commands_roff(commands, true)}};
    std::string page;
    for (const std::string& line : split(*text, "\n")) {
        const auto table = tables.find(line);
        page += table == tables.end() ? line + "\n" : table->second;
    }
    return replace_file(to, with_code_set(page));
}

}  // namespace
}  // namespace ibcheck

int main(int argc, char** argv) {
    using namespace ibcheck;
    const Status made = argc == 3 ? make_page(argv[1], argv[2]) : Error{"usage: generate_man TEMPLATE PAGE"};
    if (!made) (void)std::fprintf(stderr, "%s\n", made.error().message.c_str());
    return made ? 0 : 1;
}
