"""What all long-lived processes share: logging, waiting for Redis, and stopping on a signal."""

import logging
import signal
import sys
import time

import structlog

from ...broker.broker import Broker
from ...broker.checkup import check_redis
from ...broker.errors import ScriptError, Unavailable
from .local_network import denial_advice

_log = structlog.get_logger()


class Process:
    """Sets up logging, and counts the signals that ask this process to stop."""

    def __init__(self) -> None:
        self.signals = 0
        """How many times the process has been asked to stop."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._signalled)
        logging.basicConfig(level=logging.WARNING, format="%(asctime)s [%(name)s] %(message)s")
        # Celery prints a traceback for each lost connection; the heartbeat says it in a line.
        for name in ("celery.worker.consumer", "kombu"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        structlog.configure(
            processors=[
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                structlog.dev.ConsoleRenderer(colors=False, sort_keys=False),
            ],
            logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        )

    def await_redis(self, broker: Broker) -> bool:
        """False if told to stop first. A wrong key or password is raised."""
        said = advised = False
        while not self.signals:
            try:
                broker.ping()
                checkup = check_redis(broker.store)
            except ScriptError:
                raise
            except Unavailable as error:
                if not said:
                    _log.warning("waiting for Redis", reason=str(error))
                said = True
                if not advised and (advice := denial_advice(error)):
                    _log.warning(advice)
                    advised = True
                time.sleep(0.25)
            else:
                for problem in (*checkup.problems, *checkup.warnings):
                    _log.warning(problem)
                return True
        return False

    def _signalled(self, *_: object) -> None:
        self.signals += 1
