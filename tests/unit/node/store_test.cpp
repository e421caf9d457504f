#include "ibcheck/node/store.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "fakes/scratch.hpp"
#include "ibcheck/base/json.hpp"
#include "ibcheck/slurm/notes.hpp"

namespace ibcheck::node {
namespace {

class Stored : public testing::Test {
  protected:
    static Record record(JobId job) { return {.time = wall_now(), .node = "n1", .event = Event::Epilog, .job = job}; }
    static State state(const std::string& node) { return {.node = node}; }

    // The jobs of the lines that are whole.
    std::vector<JobId> jobs() const {
        std::vector<JobId> found;
        for (const std::string& line : split(*read_file(store.records_path(), 1U << 30U), "\n")) {
            if (const Result<Record> read = from_json_text<Record>(line)) found.push_back(read->job);
        }
        return found;
    }

    // The kernel kills the child at the write that would take a file beyond `bytes`.
    static void until_killed_at(rlim_t bytes, const std::function<void()>& work) {
        const pid_t child = fork();
        if (child == 0) {
            const rlimit size{bytes, bytes};
            const rlimit no_core{0, 0};
            setrlimit(RLIMIT_CORE, &no_core);
            setrlimit(RLIMIT_FSIZE, &size);
            work();
            _exit(0);
        }
        int status = 0;
        waitpid(child, &status, 0);
        ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ);
    }

    Scratch scratch;
    Store store{scratch.path(), Seconds(60)};
};

TEST_F(Stored, AWriterKilledAtAnyByteLosesNothingEarlier) {
    ASSERT_TRUE(store.write(state("old")));
    ASSERT_TRUE(store.append(record(1)));
    std::vector<JobId> wanted{1};
    for (rlim_t bytes = 0; bytes < 100; bytes += 7) {
        until_killed_at(bytes, [&] { (void)Store(scratch.path(), Seconds(60)).write(state("new")); });
        EXPECT_EQ(store.read()->node, "old");
        until_killed_at(read_file(store.records_path(), 1U << 20U)->size() + bytes,
                        [&] { (void)Store(scratch.path(), Seconds(60)).append(record(999)); });
        ASSERT_TRUE(store.append(record(wanted.emplace_back(wanted.back() + 1))));
    }
    EXPECT_EQ(jobs(), wanted);
}

TEST_F(Stored, AStateThatAnotherCheckHasWrittenIsReadAgain) {
    ASSERT_TRUE(store.write(state("n1")));
    ASSERT_TRUE(Store(scratch.path(), Seconds(60)).write(state("n2")));
    EXPECT_EQ(store.read()->node, "n2");
    EXPECT_EQ(store.read("n1")->node, "") << "as on a disk that was cloned from n2";
}

TEST_F(Stored, AFolderThatItMakesIsPrivateWhateverTheUmask) {
    const mode_t before = umask(0);
    EXPECT_TRUE(Store(scratch / "new", Seconds(60)).check_folder());
    umask(before);
}

TEST_F(Stored, ADamagedStateIsSetAside) {
    for (const char* text : {"", "{\"format\":1,\"no", "[]", "{\"format\":1,\"memory\":7}"}) {
        scratch.put("state.json", text);
        EXPECT_EQ(store.read()->node, "");
        ASSERT_TRUE(store.write(state("n1")));
        EXPECT_EQ(*read_file(scratch / "state.json.damaged", 100), text);
    }
}

TEST_F(Stored, ALaterFormatOrAnOpenFolderIsNotUsed) {
    scratch.put("state.json", R"({"format":2,"memory":[]})");
    EXPECT_TRUE(contains(store.read().error().message, "later release"));
    chmod(scratch.path().c_str(), 0777);
    EXPECT_TRUE(contains(store.read().error().message, "writable by nobody else"));
    EXPECT_FALSE(store.append(record(1)));
}

TEST_F(Stored, RecordsAreBoundedAndAFullFileIsKept) {
    scratch.put("records.jsonl", std::string(Store::max_records_size, '\n'));
    ASSERT_TRUE(store.append(record(1)));
    ASSERT_TRUE(store.append(record(2)));
    EXPECT_EQ(jobs(), (std::vector<JobId>{1, 2}));
    EXPECT_EQ(read_file(scratch / "records.jsonl.1", 1U << 30U)->size(), Store::max_records_size);
}

TEST_F(Stored, ARecordIsCompletedInItsPlaceBetweenOthersAndAfterARotation) {
    ASSERT_TRUE(store.append(record(1)));
    const Result<RecordSlot> slot = store.reserve(record(2));
    ASSERT_TRUE(store.append(record(3)));
    EXPECT_EQ(jobs(), (std::vector<JobId>{1, 2, 3}));
    Record whole = record(2222);
    whole.actions = {
        {.kind = ActionKind::Drain, .target = "n1", .outcome = Outcome::Done, .detail = std::string(1000, 'x')}};
    ASSERT_EQ(rename(store.records_path().c_str(), (scratch / "old").c_str()), 0);
    ASSERT_TRUE(store.rewrite(*slot, whole));
    ASSERT_EQ(rename((scratch / "old").c_str(), store.records_path().c_str()), 0);
    EXPECT_EQ(jobs(), (std::vector<JobId>{1, 2222, 3}));
    whole.actions[0].detail.resize(5000, 'x');
    EXPECT_FALSE(store.rewrite(*slot, whole));
    EXPECT_EQ(jobs(), (std::vector<JobId>{1, 2222, 3}));
}

TEST_F(Stored, ChangesFromManyThreadsAreAllKept) {
    std::vector<std::future<Status>> changes;
    for (int i = 0; i < 20; ++i)
        changes.push_back(
            std::async(std::launch::async, [&] { return store.change("n1", [](State& one) { ++one.totals["x"]; }); }));
    for (std::future<Status>& change : changes) EXPECT_TRUE(change.get());
    EXPECT_EQ(store.read()->totals["x"], 20U);
}

// Every later release must open these whole. Add files for a new format, and never change one.
TEST(StoredByFormatOne, OpensWhole) {
    const auto whole = [](auto sample, const std::string& text) {
        const auto value = from_json_text<decltype(sample)>(text);
        EXPECT_EQ(value ? json_line(to_json(*value)) : value.error().message, json_line(*parse_json(text)));
    };
    // Its pending fault goes into the table.
    Json::Value stored = *parse_json(*read_file(STORED "/format-1/state.json", 1U << 20U));
    State state = *from_json<State>(stored);
    const OpenFault fault = std::exchange(state.faults, {}).at(0);
    EXPECT_TRUE(fault.once && fault.stage == OpenFault::Stage::Due);
    EXPECT_EQ(json_line(to_json(fault.evidence)), json_line(stored["pending"]));
    stored.removeMember("pending");
    EXPECT_EQ(json_line(to_json(state)), json_line(stored));
    const std::vector<std::string> lines = split(*read_file(STORED "/format-1/records.jsonl", 1U << 20U), "\n");
    EXPECT_GT(lines.size(), 3U);
    for (const std::string& line : lines) whole(Record(), line);

    // A Reason, a Comment and an AdminComment.
    const std::vector<std::string> slurm = split(*read_file(STORED "/format-1/slurm.txt", 1U << 20U), "\n");
    slurm::NodeStatus node;
    node.reason = slurm.at(0);
    EXPECT_EQ(slurm::evidence_of(node).finding.cable.switch_port, 2);
    EXPECT_EQ(slurm::node_comment(*slurm::parse_node_comment(slurm.at(1))), slurm.at(1));
    EXPECT_EQ(slurm::JobNote::parse(slurm.at(2))->text(), slurm.at(2));
}

}  // namespace
}  // namespace ibcheck::node
