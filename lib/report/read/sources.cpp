#include "ibcheck/report/read/sources.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <set>

#include "ibcheck/base/file.hpp"
#include "ibcheck/report/read/unpack.hpp"
#include "pieces.hpp"
#include "record_line.hpp"

namespace ibcheck::report {
namespace {

using Kind = RecordLine::Kind;

bool is_state(const std::string& path) {
    return starts_with(fs::path(path).filename().string(), "state.json");
}

bool is_journal(const std::string& path) {
    return ends_with(path, ".journal") || ends_with(path, ".journal~");
}

// A node's own file holds nothing but records.
bool is_own_file(const std::string& path) {
    return ends_with(path, "records.jsonl") || ends_with(path, "records.jsonl.1");
}

// Visits every file below a folder, through links too.
class Walk {
  public:
    using Visit = std::function<Status(const std::string& path, const struct stat& about, bool named)>;

    Walk(Visit visit, SkipFile skip) : visit_(std::move(visit)), skip_(std::move(skip)) {}

    Status from(const std::string& path, bool named = true) {
        struct stat about {};
        if (stat(path.c_str(), &about) != 0) return system_error(path, errno);
        if (!S_ISDIR(about.st_mode)) return visit_(path, about, named);
        if (!folders_.emplace(about.st_dev, about.st_ino).second) return {};
        const Result<std::vector<std::string>> entries = list_folder(path);
        if (!entries) return entries.error();
        const std::string folder = ends_with(path, "/") ? path : path + "/";
        for (const std::string& entry : *entries) {
            if (const Status done = from(folder + entry, false); !done) skip_(done.error());
        }
        return {};
    }

  private:
    Visit visit_;
    SkipFile skip_;
    std::set<std::pair<dev_t, ino_t>> folders_;  // so that a link to a parent ends
};

class RecordReader {
  public:
    RecordReader(std::function<void(Record)> take, std::string mention, uint64_t enough = UINT64_MAX)
        : take_(std::move(take)), mention_(std::move(mention)), enough_(enough) {}

    const Intake& intake() const { return intake_; }

    Status read_path(const std::string& path) {
        const auto visit = [this](const InputFile& file) -> Status {
            if (file.in_archive && is_state(file.path)) return {};
            return read_text(file);
        };
        return unpack(path, visit, [this](const Error& why) { skip(why); });
    }

    Status read_text(const InputFile& file) {
        if (is_journal(file.path))
            return Error{file.name +
                         " is a journal's own file; use: journalctl -t ibcheck --file FILE | ibcheck ... --records -"};
        Result<std::string_view> bytes = file.next();
        const bool binary = bytes && starts_as_binary(*bytes), own = is_own_file(file.path);
        const Intake before = intake_;
        bool marked = false;
        Pieces pieces([&](const Piece& piece) {
            marked = marked || (binary && has_mark_of_record(piece.text));
            take_piece(piece, file.name, own);
        });
        for (; bytes && !bytes->empty() && intake_.records < enough_; bytes = file.next()) pieces.add(*bytes);
        pieces.finish();
        if (!bytes) return bytes.error();
        // Otherwise it would look like a cluster where nothing happened.
        if (binary && !marked) {
            intake_ = before;
            return Error{file.name +
                         " holds no record, and is not plain text; if it is UTF-16, use: iconv -f UTF-16 -t UTF-8 FILE "
                         "| ibcheck ... --records -"};
        }
        ++intake_.files;
        return {};
    }

    void skip(const Error& why) {
        if (intake_.unreadable++ == 0) intake_.first_unreadable = why.message;
    }

  private:
    void take_piece(const Piece& piece, const std::string& name, bool own) {
        const auto place = [&] { return fmt::format("line {} of {}", piece.line, name); };
        if (starts_compressed(piece.text.substr(label_length(piece.text))))
            skip({place() + " starts compressed data after text; give each file by itself"});
        if (!piece.overlong && !contains(piece.text, mention_)) return;
        for (RecordLine& line : RecordLine::parse(piece.text)) {
            const Kind kind = own && line.kind == Kind::Unrelated ? Kind::Damaged : line.kind;
            if (kind == Kind::Damaged && intake_.damaged++ == 0) intake_.first_damaged = place();
            if (kind == Kind::Unrecognised && intake_.unrecognised++ == 0) intake_.first_unrecognised = place();
            if (kind == Kind::Unrelated) ++intake_.unrelated;
            if (kind == Kind::Later) ++intake_.later_format;
            if (kind == Kind::Withheld) ++intake_.withheld;
            if (kind != Kind::Record) continue;
            ++intake_.records;
            take_(std::move(line.record));
        }
    }

    std::function<void(Record)> take_;
    std::string mention_;
    uint64_t enough_;
    Intake intake_;
};

}  // namespace

std::vector<std::string> Intake::losses() const {
    std::vector<std::string> lines = missing;
    const auto skipped = [&](uint64_t count, const char* noun, const std::string& rest) {
        if (count > 0) lines.push_back(fmt::format("Skipped {}{}.", count_of(count, noun), rest));
    };
    skipped(damaged, "damaged line", "; the first is " + first_damaged);
    skipped(unrecognised, "line",
            fmt::format(" with a record among other text; the first is {}. To read them, cut the records out with "
                        "grep -o '{{.*}}'",
                        first_unrecognised));
    skipped(later_format, "record", " of a later format; use a newer ibcheck");
    skipped(withheld, "message", " that journalctl left out as too long; give it --all");
    skipped(unreadable, "unreadable file", "; the first: " + first_unreadable);
    return lines;
}

Result<Intake> read_records(const std::vector<std::string>& paths, const std::function<void(Record)>& take,
                            const std::string& mention) {
    RecordReader reader(take, mention);
    Walk walk(
        [&](const std::string& path, const struct stat& about, bool named) -> Status {
            // A pipe that nobody named might never end.
            if (!named && (!S_ISREG(about.st_mode) || is_state(path))) return {};
            return reader.read_path(path);
        },
        [&](const Error& why) { reader.skip(why); });
    for (const std::string& path : paths) {
        const Status done = path == "-" ? reader.read_path(path) : walk.from(path);
        if (!done) return Error{"cannot read records: " + done.error().message};
    }
    return reader.intake();
}

std::optional<std::string> why_not_overwrite(const std::string& output, const std::vector<std::string>& inputs) {
    struct stat target {};
    // A terminal or a pipe loses nothing by being written to.
    if (stat(output.c_str(), &target) != 0 || !S_ISREG(target.st_mode)) return std::nullopt;
    const auto is_target = [&](const struct stat& about) {
        return about.st_dev == target.st_dev && about.st_ino == target.st_ino;
    };
    if (struct stat about{}; fstat(STDIN_FILENO, &about) == 0 && is_target(about)) return "it is standard input";
    std::optional<std::string> why;
    Walk walk(
        [&](const std::string& path, const struct stat& about, bool) {
            if (is_target(about)) why = "it is the input " + path;
            return Status{};
        },
        [](const Error&) {});
    for (const std::string& input : inputs) {
        if (input != "-") (void)walk.from(input);  // an input that is missing is reported when it is read
    }
    if (why || access(output.c_str(), R_OK) != 0) return why;
    RecordReader reader([](const Record&) {}, "", 1);
    bool packed = false;
    const auto read_plain_text = [&](const InputFile& file) -> Status {
        packed = file.compressed || file.in_archive;
        if (packed) return {};
        return reader.read_text(file);
    };
    // A page named "-" is a file of that name.
    const Status read = unpack(fs::absolute(output), read_plain_text, [&](const Error&) { packed = true; });
    const Intake& found = reader.intake();
    if (found.records + found.later_format + found.withheld + found.unrecognised > 0) return "it holds records";
    if (!read || packed || found.unreadable > 0) return "it is not plain text, and may hold records";
    return std::nullopt;
}

}  // namespace ibcheck::report
