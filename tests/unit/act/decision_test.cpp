#include "acting.hpp"

namespace ibcheck::act {
namespace {

using namespace std::chrono_literals;

class Deciding : public Acting {
  protected:
    std::string decided() {
        SlurmView view;
        view.job = slurm.the_job;
        view.nodes = slurm.nodes();
        view.partition = slurm.partition;
        view.reservations = slurm.reserved;
        const Plan plan = decide(situation, view);
        EXPECT_FALSE(plan.question);
        return words(plan.actions());
    }

    // The node's part of a row of the table, and then those of a job that can be requeued and of one that cannot.
    void expect_row(const std::string& nodes, const std::string& requeueable, const std::string& other) {
        const std::string before = nodes.empty() ? "" : nodes + ", ";
        EXPECT_EQ(decided(), before + requeueable);
        slurm.the_job.requeueable = false;
        EXPECT_EQ(decided(), before + other);
        slurm.the_job.requeueable = true;
    }

    std::optional<Question> first_question() const { return decide(situation, {}).question; }
};

TEST_F(Deciding, NoFaultNeedsNoSlurm) {
    situation.between = {on(2, code::pair_flaky)};
    EXPECT_FALSE(first_question());
    EXPECT_EQ(decided(), "");
}

TEST_F(Deciding, AProvenFaultAndTheNodeIsTakenOut) {
    found(2, code::port_down);
    expect_row("drain n2 done", "requeue 42 done", "fail 42 done");
    slurm.hold("n2", "bad DIMM");
    expect_row("drain n2 foreign", "requeue 42 done", "fail 42 done");
    slurm.hold("n2", "ibcheck: x");
    expect_row("drain n2 already", "requeue 42 done", "fail 42 done");
}

TEST_F(Deciding, AProvenFaultBeyondTheCap) {
    found(2, code::port_down);
    set_cap(1);
    slurm.hold("n6", "bad DIMM");
    EXPECT_EQ(decided(), "drain n2 done, requeue 42 done") << "only our own drains count";
    slurm.hold("n6", "ibcheck: x");
    expect_row("drain n2 capped", "requeue 42 done, exclude n2 done", "fail 42 waived");
}

TEST_F(Deciding, AJobIsNotFailedWhileOneOfItsFaultyNodesStaysIn) {
    found(2, code::port_down);
    found(3, code::loopback_failed);
    set_cap(1);
    expect_row("drain n2 done, drain n3 capped", "requeue 42 done, exclude n3 done", "fail 42 waived");
}

TEST_F(Deciding, ASharedFaultThatTheJobsTrafficSurvivesAsksSlurmNothing) {
    found(1, code::stack_mismatch, Standing::Shared);
    found(2, code::port_down, Standing::Widespread);
    EXPECT_EQ(decided(), "drain n1 waived, drain n2 waived");
    EXPECT_FALSE(first_question());
}

TEST_F(Deciding, ASharedFaultThatStopsTrafficExcludesAllWhoShareItOrNone) {
    slurm.add_nodes(7);
    found(4, code::port_down, Standing::Shared).sharers = {"n5", "n6"};
    expect_row("drain n4 waived", "requeue 42 done, exclude n[4-6] done", "fail 42 waived");
    node(4).facts.faults[0].sharers.emplace_back("n7");
    expect_row("drain n4 waived", "requeue 42 done, exclude n[4-7] waived", "fail 42 waived");
}

TEST_F(Deciding, ANodeThatCannotTellWhoseTheFaultIsLosesItsJobAndStays) {
    found(2, code::port_down, Standing::Unsure);
    expect_row("drain n2 waived", "requeue 42 done, exclude n2 done", "fail 42 waived");
}

TEST_F(Deciding, ANodesOwnFaultIsNotHiddenByASharedOne) {
    for (const size_t number : {1U, 2U, 3U}) found(number, code::stack_mismatch, Standing::Shared);
    found(2, code::loopback_failed);
    expect_row("drain n1 waived, drain n2 done, drain n3 waived", "requeue 42 done", "fail 42 done");
}

TEST_F(Deciding, TooFewPortsForWantOfASubnetManagerIsNoProofEither) {
    resize(1);
    found(1, code::port_init, Standing::Shared);
    found(1, code::port_missing).evidence.finding.port = "";
    EXPECT_TRUE(starts_with(decided(), "drain n1 waived, requeue 42 done"));
}

TEST_F(Deciding, APortThatIsNotUpYetAfterBoot) {
    node(2).facts.booting = true;
    for (const Code* kind : {&code::port_down, &code::port_init, &code::port_missing, &code::stack_modules}) {
        node(2).facts.faults.clear();
        found(2, *kind);
        expect_row("drain n2 waived", "requeue 42 done", "fail 42 waived");
    }
    found(2, code::port_slow);
    expect_row("drain n2 done", "requeue 42 done", "fail 42 done");
}

TEST_F(Deciding, ANodeThatIsPoweringUpIsNeverDrained) {
    slurm.all["n2"].powering_up = true;
    found(2, code::port_down);
    expect_row("drain n2 waived", "requeue 42 done", "fail 42 waived");
    found(2, code::port_slow);
    expect_row("drain n2 failed", "requeue 42 done, exclude n2 done", "fail 42 waived");
}

TEST_F(Deciding, Maintenance) {
    slurm::NodeStatus& status = slurm.all["n2"];
    status.maintenance = true;
    found(2, code::port_down);
    expect_row("drain n2 waived", "requeue 42 done", "fail 42 waived");
    slurm.hold("n2", "Reboot ASAP");
    expect_row("drain n2 foreign", "requeue 42 done", "fail 42 waived");
    slurm.hold("n2", "ibcheck: x");
    EXPECT_NE(decide_resume(status, false, "").outcome, Outcome::Done);
    EXPECT_EQ(decide_resume(status, true, "").outcome, Outcome::Done);
}

TEST_F(Deciding, ANodeThatTheSiteDoesNotCheck) {
    node(2).facts.exempt = true;
    found(2, code::port_down);
    broken(1, 2);
    EXPECT_FALSE(first_question());
    EXPECT_EQ(decided(), "");
    found(3, code::loopback_failed);
    expect_row("drain n3 done", "requeue 42 done", "fail 42 done");
}

TEST_F(Deciding, ADifferenceFromPeersIsNeverAFault) {
    node(2).facts.severities["port.odd"] = Severity::Fault;
    situation.between = grade_for_group(situation.nodes, {}, {on(2, code::port_odd)});
    EXPECT_EQ(situation.between.at(0).severity, Severity::Warn);
    EXPECT_EQ(decided(), "");
}

TEST_F(Deciding, EachNodesOwnSeveritiesGradeIt) {
    node(4).facts.severities["path.broken"] = Severity::Warn;
    broken(3, 4);
    found(2, code::pair_unreachable);
    situation.between = grade_for_group(situation.nodes, situation.between, {});
    EXPECT_EQ(decided(), "drain n2 done, requeue 42 done");
}

TEST_F(Deciding, EachNodesOwnModeGovernsIt) {
    found(3, code::pair_unreachable);
    node(3).facts.mode = Mode::Observe;
    expect_row("drain n3 observed", "requeue 42 observed", "fail 42 observed");
    node(3).facts.mode = Mode::Drain;
    expect_row("drain n3 done", "requeue 42 observed", "fail 42 observed");
    node(3).facts.mode = Mode::Enforce;
    node(1).facts.mode = Mode::Observe;
    found(1, code::port_down);
    expect_row("drain n1 observed, drain n3 done", "requeue 42 done", "fail 42 done");
}

TEST_F(Deciding, ABrokenPathDrainsNobody) {
    broken(1, 2);
    expect_row("", "requeue 42 done, exclude n[1-2] done", "fail 42 waived");
    node(2).facts.mode = Mode::Observe;
    EXPECT_EQ(decided(), "requeue 42 observed");
}

TEST_F(Deciding, ARailThatIsCutEverywhereExcludesNobody) {
    broken(1, 2);
    broken(3, 4);
    for (NodeCase& one : situation.nodes) one.isolated = {rail};
    expect_row("", "requeue 42 done", "fail 42 waived");
}

TEST_F(Deciding, AOneNodeJobThatDidNotAskRuns) {
    resize(1);
    situation.job->spared = true;
    found(1, code::port_down);
    expect_row("drain n1 done", "requeue 42 waived", "fail 42 waived");
}

TEST_F(Deciding, OnlyOurOwnStopsCountTowardsMaxRequeues) {
    found(2, code::port_down);
    const auto stop = [&](unsigned attempt, const std::string& comment) {
        situation.job->attempt = slurm.the_job.attempt = attempt;
        slurm.the_job.admin_comment = comment;
        return split(decided(), " ").back();
    };
    EXPECT_EQ(stop(50, ""), "done") << "its owner requeued it 50 times";
    EXPECT_EQ(stop(51, "ibcheck: stops=2 attempt=51 | x"), "done") << "another group, in the same attempt";
    EXPECT_EQ(stop(52, "ibcheck: stops=2 attempt=51 | x"), "capped");
    EXPECT_EQ(stop(1, "billing"), "done");
    EXPECT_EQ(stop(2, "billing"), "capped");
}

TEST_F(Deciding, ALaterAttemptIsLeftAloneButTheRestartCountThatSlurmOmitsIsNot) {
    found(2, code::port_down);
    slurm.the_job.attempt = 1;
    EXPECT_EQ(decided(), "drain n2 done, requeue 42 already");
    slurm.the_job.attempt = 65535;
    EXPECT_EQ(decided(), "drain n2 done, requeue 42 done");
}

TEST_F(Deciding, AFaultThatWasServedIsNotServedAgain) {
    OpenFault& fault = found(3, code::link_flap);
    fault.once = true;
    slurm.all["n3"].comment = slurm::node_comment(fault.evidence);
    EXPECT_EQ(decided(), "drain n3 waived");
}

TEST_F(Deciding, ANodeWhoseReasonAPersonHasChangedIsTheirs) {
    const Evidence evidence = found(2, code::port_down).evidence;
    const std::string reason = slurm::drain_reason(evidence);
    for (const bool has_comment : {true, false}) {
        slurm.all["n2"].comment = has_comment ? slurm::node_comment(evidence) : "rack 7";
        node(2).facts.reason = has_comment ? "" : reason;
        for (const char* added : {" -- keep out", " : keep out", " : Low RealMemory"}) {
            slurm.hold("n2", reason + added);
            EXPECT_EQ(decided(), "drain n2 foreign, requeue 42 done") << added;
        }
        slurm.hold("n2", reason + " : reboot issued : Not responding");
        EXPECT_EQ(decided(), "drain n2 already, requeue 42 done");
    }
}

TEST_F(Deciding, ARememberedCapSparesTheNodeTableUnlessAJobDependsOnIt) {
    resize(1);
    found(1, code::port_down);
    node(1).facts.cap_reached = true;
    EXPECT_EQ(decided(), "drain n1 done, requeue 42 done");
    situation.job.reset();
    EXPECT_FALSE(first_question());
    EXPECT_EQ(words(decide(situation, {}).actions()), "drain n1 capped");
}

class Excluding : public Deciding {
  protected:
    Excluding() {
        broken(1, 3);
        broken(3, 2);
        broken(3, 4);
    }
    std::string excluded() { return decided().substr(std::string("requeue 42 done, exclude ").size()); }
};

TEST_F(Excluding, OnlyAsManyAsThereAreSparesOfTheSameShape) {
    EXPECT_EQ(excluded(), "n[1,3] done");
    slurm.all["n6"].shape = "another kind";
    EXPECT_EQ(excluded(), "n3 done");
    slurm.the_job.required = "n3";
    EXPECT_EQ(excluded(), "n1 done");
    slurm.the_job.excluded = "n5";
    EXPECT_EQ(excluded(), "n[1-4] waived");
}

TEST_F(Excluding, ASpareMustBeAbleToRunTheJob) {
    slurm.partition = "n[1-5]";
    for (bool slurm::NodeStatus::*flag : {&slurm::NodeStatus::drained, &slurm::NodeStatus::down,
                                          &slurm::NodeStatus::silent, &slurm::NodeStatus::maintenance}) {
        slurm.all["n5"].*flag = true;
        EXPECT_EQ(excluded(), "n[1-4] waived");
        slurm.all["n5"].*flag = false;
    }
    slurm.all["n5"].silent = slurm.all["n5"].powered_down = true;
    EXPECT_EQ(excluded(), "n3 done");
    slurm.the_job.contiguous = true;
    EXPECT_EQ(excluded(), "n[1-4] waived");
}

TEST_F(Excluding, ReservationsCount) {
    slurm.reserved = {{.name = "theirs", .nodes = "n[5-6]", .start = wall_now() + 2h, .end = wall_now() + 9h}};
    EXPECT_EQ(excluded(), "n[1-4] waived");
    slurm.the_job.time_limit = 1h;
    EXPECT_EQ(excluded(), "n[1,3] done") << "it ends before the reservation starts";
    slurm.reserved = {{.name = "ours", .nodes = "n[1-5]", .start = wall_now() - 1h, .end = wall_now() + 9h}};
    slurm.the_job.reservation = "ours";
    EXPECT_EQ(excluded(), "n3 done");
}

TEST_F(Excluding, ADrainedNodeTakesASpareToo) {
    found(4, code::loopback_failed);
    EXPECT_EQ(decided(), "drain n4 done, requeue 42 done, exclude n3 done");
}

}  // namespace
}  // namespace ibcheck::act
