#include "ibcheck/act/execute.hpp"

#include <algorithm>

#include "acting.hpp"

namespace ibcheck::act {
namespace {

class Executing : public Acting {
  protected:
    Executing() { found(2, code::port_down); }

    std::string acted() { return words(act(slurm, situation).actions()); }
    ptrdiff_t place_of(const std::string& call) const {
        return std::find(slurm.calls.begin(), slurm.calls.end(), call) - slurm.calls.begin();
    }
    // How often the job is requeued when it meets the fault every time.
    unsigned requeues() {
        unsigned count = 0;
        for (; count < 10 && contains(acted(), "requeue 42 done"); ++count) {
            situation.job->attempt = ++slurm.the_job.attempt;
            slurm.the_job.state = slurm::JobStatus::State::Running;
        }
        return count;
    }
};

TEST_F(Executing, TheJobIsStoppedBeforeTheNodeTableIsRead) {
    EXPECT_EQ(acted(), "drain n2 done, requeue 42 done");
    EXPECT_LT(place_of("requeue"), place_of("nodes"));
    EXPECT_EQ(slurm.all["n2"].reason, "ibcheck: port.down mlx5_0:1: seen (expected wanted), job 42");
    EXPECT_EQ(slurm::parse_node_comment(slurm.all["n2"].comment)->cap, 2U);
    EXPECT_EQ(slurm::JobNote::parse(slurm.the_job.admin_comment)->stops, 1U);
}

TEST_F(Executing, TheReasonIsRaisedToTheStrictestFaultAndTheCommentNamesTheOthers) {
    situation.job.reset();
    acted();
    const auto shown_after = [&](const Code& kind) {
        node(2).facts.faults.clear();
        found(2, kind);
        EXPECT_EQ(acted(), "drain n2 already");
        const Evidence shown = slurm::evidence_of(slurm.all["n2"]);
        return slurm::drained_by_us(slurm.all["n2"]) ? shown.finding.code + ", " + join(shown.also, ", ") : "";
    };
    EXPECT_EQ(shown_after(code::link_flap), "link.flap, port.down mlx5_0:1");
    EXPECT_EQ(shown_after(code::link_errors), "link.flap, port.down mlx5_0:1, link.errors mlx5_0:1");
    slurm.calls.clear();
    shown_after(code::port_down);
    EXPECT_EQ(slurm.calls, std::vector<std::string>{"nodes"});
}

TEST_F(Executing, AReturnIsReportedOnlyWhenSlurmShowsTheNodeInService) {
    slurm::NodeStatus& status = slurm.all["n2"];
    slurm.hold("n2", "ibcheck: port.down : Not responding");
    status.down = status.silent = true;
    EXPECT_EQ(resume_node(slurm, "n2", false, "").outcome, Outcome::Failed);
    status.silent = false;
    slurm.after["resume"] = [&] { status.down = true; };
    EXPECT_EQ(resume_node(slurm, "n2", false, "").outcome, Outcome::Failed);
    slurm.after.clear();
    EXPECT_EQ(resume_node(slurm, "n2", false, "").outcome, Outcome::Done);
    EXPECT_FALSE(status.down || status.drained);
}

TEST_F(Executing, AFailedJobIsToldWhy) {
    slurm.the_job.batch = slurm.the_job.requeueable = false;
    found(3, code::loopback_failed);
    EXPECT_EQ(acted(), "drain n2 done, drain n3 done, fail 42 done");
    EXPECT_EQ(slurm.calls.at(static_cast<size_t>(place_of("fail")) + 1), "drain");
    EXPECT_TRUE(
        ends_with(slurm.told, "n[2-3] are drained; job 42 is stopped before it started. Please submit it again."))
        << slurm.told;
}

TEST_F(Executing, ARefusedDrainFailsNoJob) {
    slurm.refused = {"drain"};
    EXPECT_EQ(acted(), "drain n2 failed, requeue 42 done, exclude n2 done");
    slurm.the_job.state = slurm::JobStatus::State::Running;
    slurm.the_job.requeueable = false;
    EXPECT_EQ(acted(), "drain n2 failed, fail 42 waived");
    EXPECT_EQ(slurm.the_job.state, slurm::JobStatus::State::Running);
}

TEST_F(Executing, AJobThatIsCancelledMeanwhileIsNotCalledRequeued) {
    slurm.after["note"] = [&] { slurm.the_job.state = slurm::JobStatus::State::Over; };
    set_cap(0);
    EXPECT_EQ(acted(), "drain n2 capped, requeue 42 already");
}

TEST_F(Executing, TurningRequeueOffMeanwhileDoesNotDodgeTheStop) {
    slurm.after["note"] = [&] { slurm.the_job.requeueable = false; };
    EXPECT_EQ(acted(), "drain n2 done, fail 42 done");
    EXPECT_EQ(slurm.the_job.state, slurm::JobStatus::State::Over);
}

TEST_F(Executing, RequeuesEnd) {
    EXPECT_EQ(requeues(), 2U);
}

TEST_F(Executing, RequeuesEndWhenTheAdminCommentIsRefused) {
    slurm.refused = {"note"};
    EXPECT_EQ(requeues(), 2U);
}

TEST_F(Executing, RequeuesEndWhenTheAdminCommentIsSilentlyDropped) {
    slurm.after["note"] = [&] { slurm.the_job.admin_comment = ""; };
    EXPECT_EQ(requeues(), 2U);
}

TEST_F(Executing, WhatOthersWroteStays) {
    slurm.the_job.admin_comment = "billing";
    slurm.all["n2"].comment = "rack7";
    EXPECT_EQ(requeues(), 2U);
    EXPECT_EQ(slurm.the_job.admin_comment + slurm.all["n2"].comment, "billingrack7");
}

TEST_F(Executing, ObservingChangesNothing) {
    node(2).facts.mode = Mode::Observe;
    EXPECT_EQ(acted(), "drain n2 observed, requeue 42 observed");
    EXPECT_EQ(slurm.calls, std::vector<std::string>{"job"});
}

TEST_F(Executing, WhoeverLosesARaceForTheCapLiftsTheirOwnDrainAndNoOther) {
    node(2).facts.faults.clear();
    found(3, code::port_down);
    slurm.add_nodes(9);
    slurm.after["drain"] = [&] {
        for (const char* name : {"n1", "n2", "n5"}) slurm.hold(name, "ibcheck: x");
    };
    EXPECT_EQ(acted(), "drain n3 capped, requeue 42 done, exclude n3 done");
    EXPECT_TRUE(slurm.all["n1"].drained && slurm.all["n2"].drained && !slurm.all["n3"].drained &&
                slurm.all["n5"].drained);
    EXPECT_EQ(slurm.all["n3"].comment, "");
}

// Slurm's times are whole seconds. Two drains that come later in the second of n4's have smaller names, and stay.
TEST_F(Executing, ADrainIsCountedOnlyWhenNoOtherCanStillSortBeforeIt) {
    node(2).facts.faults.clear();
    found(4, code::port_down);
    slurm.spare_time = Seconds(10);
    slurm.after["drain"] = [&] {
        slurm.on(slurm.nodes, [&, others_drain = Deadline::in(Seconds(0.9))] {
            if (others_drain.passed()) {
                for (const char* name : {"n1", "n2"}) slurm.hold(name, "ibcheck: x");
            }
            return std::vector{slurm.all["n1"], slurm.all["n2"], slurm.all["n4"]};
        });
    };
    EXPECT_EQ(acted(), "drain n4 capped, requeue 42 done, exclude n4 done");
    EXPECT_FALSE(slurm.all["n4"].drained);
}

// Each has the Comment of an earlier drain for the same fault, so that its new Reason looks edited.
class RacingAgain : public Executing {
  protected:
    RacingAgain() {
        situation.job.reset();
        situation.found_in = 0;
        node(2).facts.faults.clear();
        found(3, code::port_down).evidence.job = 0;
        for (const size_t number : {1U, 2U, 3U}) {
            Evidence earlier{.finding = on(number, code::port_down)};
            earlier.finding.observed = "earlier";
            slurm.all[earlier.finding.node].comment = slurm::node_comment(earlier);
        }
        slurm.after["drain"] = [this] {
            for (const char* name : {"n1", "n2"}) slurm.hold(name, slurm.all["n3"].reason);
            for (const char* name : {"n1", "n2", "n3"}) slurm.all[name].reason_time = situation.time;
            slurm.all["n3"].reason += added_by_hand;
        };
    }

    std::string added_by_hand;
};

TEST_F(RacingAgain, DrainsThatAwaitTheirCommentsCountTowardTheCap) {
    EXPECT_EQ(acted(), "drain n3 capped");
    EXPECT_FALSE(slurm.all["n3"].drained);
}

TEST_F(RacingAgain, ADrainThatIsTakenOverMeanwhileIsNotLifted) {
    added_by_hand = " keep out, ticket 7";
    acted();
    EXPECT_TRUE(slurm.all["n3"].drained);
}

TEST_F(Executing, AnotherGroupsExclusionIsKept) {
    set_cap(0);
    slurm.add_nodes(9);
    slurm.after["reservations"] = [&] { slurm.the_job.excluded = "n4"; };
    acted();
    EXPECT_EQ(slurm.the_job.excluded, "n4,n2");
}

TEST_F(Executing, OurExclusionsAreTakenBackWhenADrainLeavesTheJobNowhereToRun) {
    resize(2);
    broken(1, 2);
    slurm.the_job.excluded = "n[5-6]";
    EXPECT_EQ(acted(), "requeue 42 done, exclude n[1-2] done");

    resize(4);
    situation.nodes.erase(situation.nodes.begin(), situation.nodes.begin() + 2);
    situation.nodes[0].facts.faults = {OpenFault::of({.finding = on(3, code::port_down)}, false)};
    situation.between.clear();
    situation.job->nodes = "n[3-4]";
    situation.job->attempt = slurm.the_job.attempt = 1;
    slurm.the_job.state = slurm::JobStatus::State::Running;
    EXPECT_EQ(acted(), "drain n3 done, requeue 42 done, exclude n[1-2] waived");
    EXPECT_EQ(slurm.the_job.excluded, "n[5-6]") << "the owner's own exclusions stay";
}

// By how many kinds of fault there are, and whether Slurm refuses drains.
struct AFullGroupOfFaultyNodes : Executing, testing::WithParamInterface<std::tuple<unsigned, bool>> {};
INSTANTIATE_TEST_SUITE_P(Executing, AFullGroupOfFaultyNodes,
                         testing::Combine(testing::Values(1U, 3U), testing::Bool()));

TEST_P(AFullGroupOfFaultyNodes, CostsFewCalls) {
    const auto [variety, refusing] = GetParam();
    const std::array kinds{&code::port_down, &code::port_slow, &code::loopback_failed};
    slurm.add_nodes(200);
    if (refusing) slurm.refused = {"drain"};
    resize(128);
    for (size_t number = 1; number <= 128; ++number)
        found(number, *kinds.at(number % variety), variety == 1 ? Standing::Shared : Standing::Own);
    acted();
    const auto drained = count_where(slurm.all, [](const auto& entry) { return entry.second.drained; });
    EXPECT_EQ(drained, variety == 1 || refusing ? 0U : 20U);
    EXPECT_LE(slurm.calls.size(), 12 + 2 * drained);
}

}  // namespace
}  // namespace ibcheck::act
