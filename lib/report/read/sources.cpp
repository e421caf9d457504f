#include "ibcheck/report/read/sources.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <set>

#include "ibcheck/base/file.hpp"
#include "record_line.hpp"

namespace ibcheck::report {
namespace {

using Kind = RecordLine::Kind;

// Several times the largest record that a prolog writes.
constexpr size_t max_line = 1U << 20U;

class Reader {
  public:
    Reader(const std::function<void(Record)>& take, const std::string& mention) : take_(take), mention_(mention) {}

    const Intake& intake() const { return intake_; }

    Status read_path(const std::string& path, bool named) {
        if (path == "-") return read_lines(STDIN_FILENO, "standard input");
        struct stat about {};
        if (stat(path.c_str(), &about) != 0) return system_error(path, errno);
        if (S_ISDIR(about.st_mode))
            return folders_.emplace(about.st_dev, about.st_ino).second ? read_folder(path) : Status{};
        // A pipe that nobody named might never end.
        if (!named && (!S_ISREG(about.st_mode) || starts_with(fs::path(path).filename().string(), "state.json")))
            return {};
        const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
        return file ? read_lines(file.get(), path) : system_error(path, errno);
    }

  private:
    Status read_folder(const std::string& path) {
        const Result<std::vector<std::string>> entries = list_folder(path);
        if (!entries) return entries.error();
        const std::string folder = ends_with(path, "/") ? path : path + "/";
        for (const std::string& entry : *entries) {
            const Status done = read_path(folder + entry, false);
            if (!done && intake_.unreadable++ == 0) intake_.first_unreadable = done.error().message;
        }
        return {};
    }

    Status read_lines(int descriptor, const std::string& name) {
        std::string line;
        uint64_t number = 0;
        const Intake before = intake_;
        bool binary = false;
        for (bool first = true;; first = false) {
            ssize_t length = 0;
            while ((length = read(descriptor, chunk_.data(), chunk_.size())) < 0) {
                if (errno != EINTR) return system_error(name, errno);
            }
            if (length == 0) break;
            std::string_view rest(chunk_.data(), static_cast<size_t>(length));
            if (first) binary = starts_as_binary(rest);
            while (!rest.empty()) {
                const size_t end = rest.find('\n');
                if (line.size() <= max_line) line += rest.substr(0, end);
                if (end == std::string_view::npos) break;
                take_line(line, name, ++number);
                line.clear();
                rest.remove_prefix(end + 1);
            }
        }
        take_line(line, name, ++number);
        // Otherwise it would look like a cluster where nothing happened.
        if (binary && intake_.records == before.records) {
            intake_ = before;
            return Error{name +
                         " holds no record, and is not plain text; pipe a compressed file through zcat, or UTF-16 "
                         "through iconv, to --records -"};
        }
        ++intake_.files;
        return {};
    }

    void take_line(std::string_view text, const std::string& name, uint64_t number) {
        if (trim(text).empty() || !contains(text, mention_)) return;
        // The start of an overlong line is enough to tell whose it is.
        RecordLine line = RecordLine::parse(text.size() > max_line ? text.substr(0, 4096) : text);
        // A node's own file holds nothing but records.
        const bool stray =
            line.kind == Kind::Unrelated && (ends_with(name, "records.jsonl") || ends_with(name, "records.jsonl.1"));
        const Kind kind = stray ? Kind::Damaged : line.kind;
        if (kind == Kind::Damaged && intake_.damaged++ == 0)
            intake_.first_damaged = fmt::format("line {} of {}", number, name);
        if (kind == Kind::Unrelated) ++intake_.unrelated;
        if (kind == Kind::Later) ++intake_.later_format;
        if (kind == Kind::Withheld) ++intake_.withheld;
        if (kind != Kind::Record) return;
        ++intake_.records;
        take_(std::move(line.record));
    }

    const std::function<void(Record)>& take_;
    const std::string& mention_;
    Intake intake_;
    std::set<std::pair<dev_t, ino_t>> folders_;  // so that a link to a parent ends
    std::vector<char> chunk_ = std::vector<char>(1U << 16U);
};

}  // namespace

std::vector<std::string> Intake::losses() const {
    std::vector<std::string> lines;
    const auto skipped = [&](uint64_t count, const char* noun, const std::string& rest) {
        if (count > 0) lines.push_back(fmt::format("Skipped {}{}.", count_of(count, noun), rest));
    };
    skipped(damaged, "damaged line", "; the first is " + first_damaged);
    skipped(later_format, "record", " of a later format; use a newer ibcheck");
    skipped(withheld, "message", " that journalctl left out as too long; give it --all");
    skipped(unreadable, "unreadable file", "; the first: " + first_unreadable);
    return lines;
}

Result<Intake> read_records(const std::vector<std::string>& paths, const std::function<void(Record)>& take,
                            const std::string& mention) {
    Reader reader(take, mention);
    for (const std::string& path : paths) {
        if (const Status done = reader.read_path(path, true); !done)
            return Error{"cannot read records: " + done.error().message};
    }
    return reader.intake();
}

}  // namespace ibcheck::report
