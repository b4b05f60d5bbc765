"""Liveness, and metrics for Prometheus. The figures are the fleet's, the same from any console."""

from collections.abc import Iterator

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector, CollectorRegistry

from ...broker.broker import Broker
from ..services import Services

router = APIRouter(tags=["Fleet"])


@router.get("/healthz", openapi_extra={"security": []})
async def get_health() -> dict[str, str]:
    """Answers while the process lives, with or without Redis."""
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(services: Services) -> Response:
    registry = CollectorRegistry()
    registry.register(_FleetCollector(services.broker))
    return Response(generate_latest(registry), media_type="text/plain; version=0.0.4")


class _FleetCollector(Collector):
    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def collect(self) -> Iterator[Metric]:
        yield from self._queues()
        yield from self._gauges()
        yield from self._counters()

    def _queues(self) -> Iterator[Metric]:
        # An autoscaler needs a zero, not a missing series, before the first run is queued.
        figures = dict.fromkeys(("replay.browser", "replay.desktop"), (0, 0.0, 0))
        figures |= {q.name: (q.depth, q.oldest_s, q.slots) for q in self._broker.fleet.queues()}
        gauges = {
            "depth": "Runs that wait for a worker.",
            "oldest_age_seconds": "How long the oldest of them has waited.",
            "slots": "Runs that the live workers can do at once.",
        }
        for index, (name, meaning) in enumerate(gauges.items()):
            gauge = _gauge(f"queue_{name}", meaning, "queue", "surface")
            for queue, values in figures.items():
                gauge.add_metric([queue, queue.partition(".")[2]], values[index])
            yield gauge

    def _gauges(self) -> Iterator[Metric]:
        fleet = self._broker.fleet
        runs = _gauge("runs", "Runs that are kept, by status.", "status")
        for status, count in self._broker.lists.counts().items():
            runs.add_metric([status], count)
        held = _gauge("app_held", "1 while a pause or the breaker holds an app's runs.", "app")
        for app in fleet.apps():
            held.add_metric([app.app], int(app.paused or app.breaker is not None))
        yield from (runs, held)
        yield GaugeMetricFamily("deskhand_workers", "Live workers.", len(fleet.workers()))
        yield GaugeMetricFamily("deskhand_keepers", "Live keepers.", len(fleet.keepers()))

    def _counters(self) -> Iterator[Metric]:
        metrics = self._broker.fleet.metrics()
        finished = CounterMetricFamily(
            "deskhand_runs_finished", "Finished runs.", labels=["capability", "app", "status"]
        )
        for capability, app, status, count in metrics.finished:
            finished.add_metric([capability, app, status], count)
        durations = HistogramMetricFamily(
            "deskhand_run_duration_seconds", "From a run's start to its end.", labels=["capability"]
        )
        for each in metrics.durations:
            buckets = [(f"{bound:g}".replace("inf", "+Inf"), n) for bound, n in each.buckets]
            durations.add_metric([each.capability], buckets, each.sum_s)
        yield from (finished, durations)
        yield CounterMetricFamily(
            "deskhand_lost_leases", "Attempts whose worker vanished.", metrics.lost_leases
        )


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"deskhand_{name}", meaning, labels=labels)
