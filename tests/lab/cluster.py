"""What tests and benchmarks do with a lab of either kind."""
from __future__ import annotations

import json
import re
import shlex
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, Protocol, TypeVar

T = TypeVar("T")
# A line for each check that an agent has in hand, unless the agent is stopped.
AT_WORK = "grep -hsE '^[0-9]+ .ibcheck-check. [^Tt]' $(pgrep ^ibcheck | sed 's,.*,/proc/&/task/*/stat,') /dev/null"
# It ends by itself once it is idle, and gives its place in ibsim back.
STOP_AGENTS = """agents='^[^ ]*ibcheck[^ ]* agen[t]'; pkill -CONT -f "$agents"; pkill -f "$agents"
for try in {1..1000}; do
    pgrep -f "$agents" >/dev/null || break; ((try < 30)) || pkill -KILL -f "$agents"; sleep 0.02
done; true"""
START_AGENT = """rm -f /run/ibcheck/{agent.socket,*.job}
(cd /; exec setsid ibcheck agent --plugin) </dev/null &>/dev/null &
until [[ -S /run/ibcheck/agent.socket ]] || ! kill -0 $! 2>/dev/null; do sleep 0.01; done"""
RESTART_SLURMD = "pid=$(cat /run/slurmd.pid); kill $pid; while [[ -e /proc/$pid ]]; do sleep 0.1; done; slurmd"


class Runner(Protocol):
    def __call__(self, node: str, command: str, stdin: bytes = b"", timeout: float | None = None
                 ) -> subprocess.CompletedProcess[bytes]: ...


def wait_for(what: str, probe: Callable[[], T], timeout: float = 120) -> T:
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


class Cluster:
    def __init__(self, run: Runner, nodes: list[str], login: str) -> None:
        self._run = run
        self.nodes = nodes
        self.login = login

    def attempt(self, command: str, on: str = "", user: str = "", stdin: str = "") -> tuple[int, str]:
        """The exit status, and standard output with standard error."""
        if user:
            command = f"setpriv --reuid {user} --regid {user} --clear-groups bash -c {shlex.quote(command)}"
        done = self._run(on or self.login, f"exec 2>&1; {command}", stdin.encode(), 240)
        # srun says this whenever the last job's epilog is still running.
        waiting = r"srun: job \d+ (queued and waiting for|has been allocated) resources\n"
        return done.returncode, re.sub(waiting, "", (done.stdout + done.stderr).decode(errors="replace"))

    def sh(self, command: str, on: str = "", user: str = "", stdin: str = "") -> str:
        status, output = self.attempt(command, on, user, stdin)
        assert status == 0, f"{command}: status {status}\n{output}"
        return output

    def json(self, command: str, on: str = "", user: str = "") -> Any:
        return json.loads(self.attempt(f"{command} --json 2>/dev/null", on, user)[1])

    def drained(self) -> dict[str, str]:
        """The reason of each node that is drained or draining."""
        lines = self.sh("sinfo -h -N -t drain,down -o '%N %E'").splitlines()
        return {node: reason for node, _, reason in (line.partition(" ") for line in lines)}

    def reason(self, node: str) -> str:
        return self.sh(f"sinfo -h -n {node} -o %E").strip()

    def rpcs_of(self, work: Callable[[], object]) -> dict[str, int]:
        """The requests that slurmctld gets meanwhile, by kind."""
        self.sh("sdiag --reset")
        work()
        counts = re.findall(r"^\s+(REQUEST_\w+) .* count:(\d+)", self.sh("sdiag"), re.M)
        return {kind: int(count) for kind, count in counts if kind != "REQUEST_STATS_INFO" and count != "0"}

    def submit(self, options: str, script: str, user: str = "") -> str:
        output = self.sh(f"sbatch --parsable --open-mode=append -o /tmp/%j.out {options}", user=user,
                         stdin=f"#!/bin/bash\n{script}\n")
        return output.split()[-1]

    def job(self, job: str) -> dict[str, str]:
        text = self.sh(f"scontrol show job {job}")
        fields = dict(re.findall(r"(?<!\S)([\w:/]+)=(\S*)", text))
        return {**fields, "AdminComment": "".join(re.findall(r"AdminComment=(.*)", text)).strip()}

    def last_job(self) -> str:
        return str(max(map(int, self.sh("squeue -h -t all -o %A").split())))

    def await_state(self, job: str, *states: str) -> dict[str, str]:
        wait_for(f"job {job} to be {states}", lambda: self.job(job)["JobState"] in states)
        return self.job(job)

    def output(self, job: str) -> str:
        """Of a batch job, once it has completed."""
        return self.sh(f"cat /tmp/{job}.out", on=self.await_state(job, "COMPLETED")["BatchHost"])

    def await_idle_nodes(self) -> None:
        """Until every prolog and epilog has ended."""
        busy = "squeue -h -t running,completing,configuring; sinfo -h -t completing -o %N"
        wait_for("the nodes to be idle", lambda: not self.sh(busy).strip())

    def settle(self) -> None:
        """The same, and until the agents have done what follows from those."""
        self.await_idle_nodes()
        self.await_follow_ups()

    def start_job(self, options: str) -> str:
        """A batch job whose script has begun, and runs until `end_job`."""
        job = self.submit(options, "echo begun; sleep infinity")
        host = self.await_state(job, "RUNNING")["BatchHost"]
        wait_for("the script to begin", lambda: "begun" in self.attempt(f"cat /tmp/{job}.out", on=host)[1])
        return job

    def end_job(self, job: str) -> None:
        self.sh(f"scancel {job}")
        self.await_state(job, "CANCELLED")

    def records(self, node: str, event: str = "") -> list[Any]:
        lines = self.attempt("cat /var/lib/ibcheck/records.jsonl 2>/dev/null", on=node)[1].splitlines()
        return [record for record in map(json.loads, lines) if event in ("", record["event"])]

    def codes(self, node: str, event: str = "prolog") -> set[str]:
        """Of the node's last such check."""
        return {finding["code"] for finding in self.records(node, event)[-1]["findings"]}

    def log(self, node: str) -> str:
        return self.attempt("grep ibcheck /var/log/slurmd.log", on=node)[1]

    def follow_ups(self) -> list[str]:
        """One for each check that an agent has in hand."""
        return [line for node in self.nodes for line in self.attempt(AT_WORK, on=node)[1].splitlines()]

    def await_follow_ups(self) -> None:
        wait_for("the agents to be idle", lambda: not self.follow_ups())

    def stop_agents(self) -> None:
        for node in self.nodes:
            self.attempt(STOP_AGENTS, on=node)

    def start_agents(self) -> None:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda node: self.attempt(START_AGENT, on=node), self.nodes))

    def restart_agents(self) -> None:
        """As slurmd would start them, but sooner. They forget their jobs."""
        self.stop_agents()
        self.start_agents()

    def end_follow_ups(self) -> None:
        if self.follow_ups():
            self.restart_agents()

    def clear_queue(self) -> None:
        self.sh("squeue -h -o %A | xargs -r scancel; true")
        self.await_idle_nodes()
        self.end_follow_ups()
        if drained := self.drained():
            self.sh(f"scontrol update nodename={','.join(drained)} state=resume")
        wait_for("the nodes to answer", lambda: set(self.sh("sinfo -h -o %t").split()) == {"idle"})
