"""The service's Prometheus metrics."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from .following import Served


class ServiceMetrics:
    def __init__(self, served: Served, held: Callable[[], int]) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter(
            "polystyle_requests", "Requests to draw, by HTTP status.", ["status"], registry=own
        )
        self.seconds = Histogram(
            "polystyle_request_seconds", "The time of a drawing, with its wait.", registry=own
        )
        gauges: dict[str, tuple[str, Callable[[], float]]] = {
            "requests_held": ("Requests that are being read, waiting or drawn.", held),
            "registry_up": (
                "0 if the last look at the registry failed.",
                lambda: served.registry_up,
            ),
        }
        for name, (meaning, value) in gauges.items():
            Gauge(f"polystyle_{name}", meaning, registry=own).set_function(value)
        self.model = Gauge("polystyle_model", "The version in use.", ["version"], registry=own)
        self.served = served

    def refresh(self) -> None:
        self.model.clear()
        self.model.labels(self.served.current[1]).set(1)
