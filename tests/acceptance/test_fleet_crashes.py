"""Workers die at each point of a commit, and the ledger, which checks nothing, is asked."""

import signal

import psutil
import pytest

from deskhand.capabilities.loading.load import load_capability
from deskhand.jobs.evidence import verify
from support.apps.ledger import Ledger
from support.fleet import Fleet, RedisServer
from support.keys import unowned_keys
from support.waiting import eventually

WAIT_S = 200


class Scene:
    """Keeps two workers alive, since one is about to die."""

    def __init__(self, fleet, ledger):
        self.fleet, self.ledger, self.workers = fleet, ledger, []

    def staff(self):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < 2:
            env = {**self.ledger.env, "PYTHONPATH": str(Ledger.folder.parents[1] / "tests")}
            program = ("-m", "support.doomed_worker")
            self.workers.append(self.fleet.start_worker(1, env, program=program, wait=False))

    def submit(self, number, capability="post-invoice"):
        return self.fleet.client.submit(capability, Ledger.inputs(number), key=number)

    def arm(self, point, name="SIGKILL"):
        (self.fleet.folder / f"trap-{point}").write_text(name)

    def caught_at(self, point):
        (mark,) = eventually(lambda: list(self.fleet.folder.glob(f"sprung-{point}-by-*")), point)
        mark.unlink()
        return next(worker for worker in self.workers if mark.name.endswith(f"-{worker.pid}"))


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crashes")
    server = RedisServer(folder / "redis")
    server.start()
    fleet = Fleet(server, folder, lease_s=3)
    try:
        with Ledger("no_duplicate_check") as ledger:
            posting = load_capability(ledger.capability("post-invoice"))
            blind = tuple(step.model_copy(update={"reconcile": None}) for step in posting.steps)
            fleet.client.publish(posting)
            fleet.client.publish(posting.model_copy(update={"id": "post-blind", "steps": blind}))
            fleet.client.publish(ledger.profile(settle_s=2, max_attempts=20))
            scene = Scene(fleet, ledger)
            scene.staff()
            fleet.start_keeper()
            yield scene
            fleet.close()
            assert unowned_keys(server.redis) == []
    finally:
        fleet.close()
        server.kill()


@pytest.fixture
def scene(stage):
    stage.staff()
    yield stage
    stage.ledger.release()
    print(stage.fleet.logs())


def assert_posted_once(scene, run, number):
    result = run.wait(WAIT_S)
    assert (result.status, result.written) == ("success", "all"), result.error
    assert scene.ledger.count(number) == 1
    assert verify(result.evidence) == []


@pytest.mark.parametrize(
    "point", ["before_lease", "before_intent", "after_intent", "after_check", "before_result"]
)
def test_a_worker_killed_at_any_point_neither_loses_nor_repeats_the_write(scene, point):
    scene.arm(point)
    run = scene.submit(point)
    assert scene.caught_at(point).wait(WAIT_S) == -signal.SIGKILL
    assert_posted_once(scene, run, point)


def kill_after_the_click(scene, run):
    scene.ledger.wait_for_post()
    owner = scene.fleet.owner_of(run)
    owner.kill()
    owner.wait()
    scene.ledger.release()


@pytest.mark.quick
def test_a_worker_killed_after_the_click_does_not_post_twice(scene):
    scene.ledger.hold_replies()
    run = scene.submit("clicked")
    kill_after_the_click(scene, run)
    assert_posted_once(scene, run, "clicked")
    assert "reconciled" in [event.kind for event in run.events()]


def test_with_no_reconcile_that_run_is_in_doubt_until_it_is_resolved(scene):
    scene.ledger.hold_replies()
    run = scene.submit("blind", "post-blind")
    kill_after_the_click(scene, run)
    assert (run.wait(WAIT_S).status, scene.ledger.count("blind")) == ("in_doubt", 1)
    run.resolve(True)
    assert_posted_once(scene, run, "blind")


def test_a_worker_frozen_between_intent_and_click_does_not_click_when_it_thaws(scene):
    scene.arm("after_intent", "SIGSTOP")
    run = scene.submit("frozen")
    frozen = scene.caught_at("after_intent")
    assert_posted_once(scene, run, "frozen")
    posts, result = len(scene.ledger.posts()), run.result()
    frozen.send_signal(signal.SIGCONT)
    log = scene.fleet.folder / f"worker-{scene.fleet.processes.index(frozen)}.log"
    eventually(lambda: run.id in log.read_text(), "the thawed worker to let go")
    assert (len(scene.ledger.posts()), run.result()) == (posts, result)
    assert verify(result.evidence) == []
    scene.fleet.await_worker(frozen)


def test_a_chromium_killed_after_the_click_is_replaced_and_does_not_post_twice(scene):
    scene.ledger.hold_replies()
    run = scene.submit("chromium")
    scene.ledger.wait_for_post()
    owner = scene.fleet.owner_of(run)
    for child in psutil.Process(owner.pid).children(recursive=True):
        if "chrom" in child.name() and not any("--type=" in part for part in child.cmdline()):
            child.kill()
    eventually(lambda: "fault" in [event.kind for event in run.events()], "the worker to notice")
    scene.ledger.release()
    assert_posted_once(scene, run, "chromium")
    assert owner.poll() is None


def test_a_redis_killed_after_the_click_forgets_neither_the_intent_nor_the_queue(scene):
    scene.ledger.hold_replies()
    runs = {number: scene.submit(number) for number in ("redis-1", "redis-2", "redis-3")}
    scene.ledger.wait_for_post()
    scene.fleet.server.kill()
    scene.ledger.release()
    eventually(lambda: "left to the keeper" in since_redis_went(scene), "a lease to pass")
    scene.fleet.server.start()
    for number, run in runs.items():
        assert_posted_once(scene, run, number)
    assert [worker.poll() for worker in scene.workers] == [None, None]


def since_redis_went(scene):
    logs = (path.read_text() for path in scene.fleet.folder.glob("worker-*.log"))
    return "".join(log.partition("Redis is away")[2] for log in logs)
