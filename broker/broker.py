"""Everything that the fleet keeps in Redis, behind one object."""

from ..capabilities.settings import Settings
from .accounts.notices import Notices
from .checkup import check_redis
from .fleet.keeper import KeeperCalls
from .fleet.one_time_codes import OneTimeCodes
from .fleet.reconciles import Reconciles
from .fleet.registry import Registry
from .fleet.status import Fleet
from .runs.approvals import Approvals
from .runs.batches import Batches
from .runs.lists import Lists
from .runs.operator_controls import OperatorControls
from .runs.runs import Runs
from .runs.search import Search
from .store import Store


class Broker:
    """Connects at its first use. Safe to share between threads."""

    def __init__(self, source: Settings | Store) -> None:
        self.store = source if isinstance(source, Store) else Store(source)
        self.registry = Registry(self.store)
        self.runs = Runs(self.store)
        self.batches = Batches(self.store)
        self.lists = Lists(self.store)
        self.search = Search(self.store, self.registry)
        self.fleet = Fleet(self.store)
        self.operator_controls = OperatorControls(self.store)
        self.approvals = Approvals(self.store)
        self.one_time_codes = OneTimeCodes(self.store)
        self.reconciles = Reconciles(self.store)
        self.notices = Notices(self.store)
        self.keeper = KeeperCalls(self.store)

    def ping(self) -> None:
        """Raises unless Redis answers, runs our scripts, and the key is the fleet's."""
        self.runs.records([])

    def problems(self) -> list[str]:
        """The ways in which this Redis is not set up to keep our guarantees."""
        return check_redis(self.store).problems

    def close(self) -> None:
        self.store.close()
