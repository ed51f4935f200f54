"""Prometheus series, counted from the engine's events."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from panelist.core.events import DiscussionEnded, ErrorOccurred, Event, FirstWord, Spent, TurnEnded


class Metrics:
    """Labels hold no room, person or agent, so the number of series stays small."""

    def __init__(self, platforms: list[str]) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(namespace="panelist", registry=self.registry)
        self.queue_depth = Gauge(
            "panelist_queue_depth", "Tasks that wait or run", registry=self.registry
        )
        self.platform_up = Gauge(
            "panelist_platform_up", "1 while connected", ["platform"], registry=self.registry
        )
        self._first_word = Histogram(
            "panelist_first_word_seconds",
            "From storing a task to the first text of its discussion",
            buckets=(0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120),
            registry=self.registry,
        )
        self._discussions = self._counter("discussions", "Discussions that ended", "platform")
        self._turns = self._counter("turns", "Turns that ended", "platform", "state")
        self._tokens = self._counter("tokens", "Tokens billed", "model", "kind")
        self._dollars = self._counter("cost_dollars", "Cost of models with a known price", "model")
        self._rate_limited = self._counter("rate_limited", "429 answers", "source")
        self._errors = self._counter("errors", "Failures other than a 429", "source")
        # A series that first appears at 1 shows no increase, and an alert would miss it.
        for source in (*platforms, "model", "tool", "store"):
            self._errors.labels(source)
        for source in (*platforms, "model"):
            self._rate_limited.labels(source)
        for platform in platforms:
            self._discussions.labels(platform)
            for state in ("written", "passed", "failed", "stopped"):
                self._turns.labels(platform, state)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"panelist_{name}", meaning, labels, registry=self.registry)

    def count(self, event: Event) -> None:
        match event:
            case FirstWord():
                self._first_word.observe(max(0, event.seconds))
            case TurnEnded():
                self._turns.labels(event.room.platform, event.state).inc()
            case DiscussionEnded():
                self._discussions.labels(event.room.platform).inc()
            case Spent():
                self._tokens.labels(event.model, "prompt").inc(event.prompt_tokens)
                self._tokens.labels(event.model, "reply").inc(event.reply_tokens)
                if event.dollars is not None:
                    self._dollars.labels(event.model).inc(event.dollars)
            case ErrorOccurred():
                counter = self._rate_limited if event.rate_limited else self._errors
                counter.labels(event.source).inc()
