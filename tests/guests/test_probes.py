"""Tracepoints, probes and wakers take in the target and nothing of other tasks, under Linux 6.1."""
import pytest

from support.guest import Guest
from support.machine import BUILD, ROOT

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized, pytest.mark.timeout(900)]

TRACEPOINT = "syscalls:sys_enter_getppid"


def beside_bystander(script):
    """It runs the same file under another name, and makes the same calls."""
    return f"""
        ln -s /usr/bin/calls outsider; ./outsider bystander >seen & bystander=$!
        until [ -s seen ]; do sleep 0.01; done
        {script}
        kill $bystander; cat seen
    """


def in_cgroup(name, before="", during=""):
    """A process calls when all is set up, and maps nothing meanwhile. `join` moves it."""
    return beside_bystander(f"""
        mkdir /sys/fs/cgroup/{name}
        (until [ -e go ]; do sleep 0.05; done; echo) | calls ticks-after-a-line 400 >ready &
        caller=$!
        join() {{ echo $caller >/sys/fs/cgroup/{name}/cgroup.procs; }}
        until [ -s ready ]; do sleep 0.01; done
        {before}
        cairn record --span tick@/usr/bin/calls --cgroup /{name} & recorder=$!
        until [ -e profile.cairn ]; do kill -0 $recorder; sleep 0.05; done
        {during}
        touch go; wait $caller; kill $recorder; wait $recorder
    """)


STEPS = {
    "member": in_cgroup("member", before="join", during="""
        mkdir /sys/fs/cgroup/elsewhere /sys/fs/cgroup/member/below
        echo $bystander >/sys/fs/cgroup/elsewhere/cgroup.procs
        echo $caller >/sys/fs/cgroup/member/below/cgroup.procs; sleep 1
    """),
    "visitor": in_cgroup("visitor", during="""
        kill -STOP $recorder; sleep 0.2; join; echo $caller >/sys/fs/cgroup/cgroup.procs
        touch go; while [ -e /proc/$caller/exe ]; do sleep 0.05; done; kill -CONT $recorder
    """),
    "newcomer": in_cgroup("newcomer", during="join; sleep 5"),
    "unseen": in_cgroup("unseen", during="""
        kill -STOP $recorder; sleep 0.2; join; touch go
        while [ -e /proc/$caller/exe ]; do sleep 0.05; done; kill -CONT $recorder
    """),
    "hidden": """
        mkdir /sys/fs/cgroup/hidden; sleep 1000 & echo $! >/sys/fs/cgroup/hidden/cgroup.procs
        unshare -pf --mount-proc cairn record --span tick@/usr/bin/calls --cgroup /hidden -d 0.3
        kill $!
    """,
    "threaded": """
        mkdir -p /sys/fs/cgroup/domain/threads; cd /sys/fs/cgroup/domain
        echo threaded >threads/cgroup.type; sleep 1000 & echo $! >threads/cgroup.procs; cd -
        cairn record --span tick@/usr/bin/calls --cgroup /domain -d 0.3 -o domain.cairn
        cairn record --span tick@/usr/bin/calls --cgroup /domain/threads -d 0.3
        kill $!
    """,
    "command": beside_bystander(
        f"cairn record -e {TRACEPOINT},call:tick --span tick calls ticks 400"),
    "cgroup": beside_bystander(f"""
        mkdir /sys/fs/cgroup/probed
        cairn record -e {TRACEPOINT},call:tick@/usr/bin/calls --cgroup /probed & recorder=$!
        until [ -e profile.cairn ]; do kill -0 $recorder; sleep 0.05; done
        sh -c 'echo $$ >/sys/fs/cgroup/probed/cgroup.procs; exec calls late-ticks 400'
        kill $recorder; wait $recorder
    """),
    "outside": """
        (until [ -e profile.cairn ]; do sleep 0.05; done; sleep 0.5; echo) |
            cairn record --wall blockers
    """,
    "vfork": "cairn record --span tick -e call:tick calls vfork 100",
    "chain": "cairn record --wall blockers chain",
    "marks": "cairn record marked",
}


@pytest.fixture(scope="module")
def steps(module_folder, compiled):
    guest = Guest("amd64", module_folder)
    guest.install(BUILD / "cairn", compiled("latency/calls.c", "-pthread"),
                  compiled("latency/blockers.c", "-pthread"),
                  compiled("latency/marked.c", f"-I{ROOT}/include"))
    return guest.run(STEPS, seconds=600, tracefs=True)


def processes(step, *selection):
    return {stack[0] for stack in step.check().cairn.stacks(*selection)}


@pytest.mark.parametrize("step, event", [("command", TRACEPOINT), ("command", "call:tick"),
                                         ("cgroup", TRACEPOINT), ("cgroup", "call:tick*")])
def test_only_the_targets_events_count(steps, step, event):
    assert steps[step].check().cairn.json("report", "-e", event)["weight"] == 400
    assert processes(steps[step], "-e", event) == {"calls"}


@pytest.mark.parametrize("step, count, exact", [("member", 400, True), ("newcomer", 400, False),
                                                ("unseen", 0, False), ("visitor", 0, False)])
def test_a_process_that_joins_the_cgroup_is_probed_and_its_count_is_a_lower_bound(
        steps, step, count, exact):
    spans = steps[step].check().cairn.json("spans")
    assert (sum(span["count"] for span in spans["spans"]), spans["exact"]) == (count, exact)
    assert ("joined the cgroup" in steps[step].stderr) != exact
    assert steps[step].stdout == "ready\n"


@pytest.mark.parametrize("step", ["hidden", "threaded"])
def test_members_that_cannot_be_listed_leave_a_lower_bound(steps, step):
    assert not steps[step].check().cairn.json("spans")["exact"]
    assert steps[step].stderr.count("could be listed") == 1


def test_a_child_that_shares_its_parents_memory_is_counted_once(steps):
    cairn = steps["vfork"].check().cairn
    assert cairn.json("spans")["spans"][0]["count"] == cairn.json("report")["weight"] == 100


def test_a_bystander_has_no_probe_in_its_code(steps):
    assert steps["command"].check().stdout == "ready\n"
    assert steps["command"].cairn.json("spans")["spans"][0]["count"] == 400


def test_a_waker_outside_the_target_is_named_only_as_that(steps):
    cairn = steps["outside"].check().cairn
    wait = cairn.json("waits")["waits"][0]
    assert [waker["thread"] for waker in wait["wakers"]] == ["outside the target"]
    samples = {event["name"]: event["samples"] for event in cairn.json("info")["events"]}
    assert samples["wakeups"] == 0


def test_a_chain_of_wakers(steps):
    waits = steps["chain"].check().cairn.json("waits", "--focus", "look_up", "--longest")
    links = [waits["longest"][0], *waits["longest"][0]["chain"]]
    assert [(link["object"], link["waker"]["thread"]) for link in links] == [
        ("index_lock", "indexer"), ("journal+40", "flusher"), ("sleep", "timer")]


def test_marks(steps):
    spans = steps["marks"].check().cairn.json("spans")["spans"]
    assert [(span["name"], span["count"]) for span in spans] == [("request", 25), ("query", 25)]
