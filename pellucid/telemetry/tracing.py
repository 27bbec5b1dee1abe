"""OpenTelemetry spans, if the settings ask for them. Otherwise none of it is even imported."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pellucid.errors import OptionError

if TYPE_CHECKING:
    from opentelemetry.trace import Span

_FLUSH_MILLISECONDS = 2000


class Tracer:
    """Spans that are linked by a W3C `traceparent`, with any `tracestate` after a space."""

    def __init__(self, endpoint: str) -> None:
        try:
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
            from opentelemetry.sdk.resources import Resource
            from opentelemetry.sdk.trace import TracerProvider
            from opentelemetry.sdk.trace.export import BatchSpanProcessor
            from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
        except ImportError:
            raise OptionError("Tracing needs an extra: pip install 'pellucid[otel]'.") from None
        resource = Resource.create()
        if str(resource.attributes["service.name"]).startswith("unknown_service"):
            resource = resource.merge(Resource({"service.name": "pellucid"}))
        provider = self._provider = TracerProvider(resource=resource)
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint)))
        self._tracer = provider.get_tracer("pellucid")
        self._propagator = TraceContextTextMapPropagator()

    @contextmanager
    def span(
        self,
        name: str,
        traceparent: str | None,
        attributes: Mapping[str, str | int],
        kind: str = "CONSUMER",
    ) -> Iterator["Span"]:
        from opentelemetry.trace import SpanKind

        parent, _, state = (traceparent or "").partition(" ")
        with self._tracer.start_as_current_span(
            name,
            self._propagator.extract({"traceparent": parent, "tracestate": state}),
            SpanKind[kind],
            attributes=attributes,
            record_exception=False,  # its message may quote a user's data
            set_status_on_exception=False,
        ) as span:
            yield span

    def traceparent(self) -> str | None:
        """That of the span in progress, for another process to continue from."""
        carrier: dict[str, str] = {}
        self._propagator.inject(carrier)
        return f"{carrier.get('traceparent', '')} {carrier.get('tracestate', '')}".strip() or None

    def flush(self) -> None:
        """Send the spans that wait. A forked process must, because it skips `atexit`."""
        self._provider.force_flush(_FLUSH_MILLISECONDS)
