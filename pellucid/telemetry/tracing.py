"""OpenTelemetry spans, if the settings ask for them. Otherwise none of it is even imported."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pellucid.errors import OptionError

if TYPE_CHECKING:
    from opentelemetry.trace import Span


class Tracer:
    """Spans that are linked by W3C `traceparent` values."""

    def __init__(self, endpoint: str) -> None:
        try:
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
            from opentelemetry.sdk.resources import Resource
            from opentelemetry.sdk.trace import TracerProvider
            from opentelemetry.sdk.trace.export import BatchSpanProcessor
            from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
        except ImportError:
            raise OptionError("Tracing needs an extra: pip install 'pellucid[otel]'.") from None
        provider = TracerProvider(resource=Resource.create({"service.name": "pellucid"}))
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint)))
        self._tracer = provider.get_tracer("pellucid")
        self._propagator = TraceContextTextMapPropagator()

    @contextmanager
    def span(
        self, name: str, traceparent: str | None, attributes: Mapping[str, str | int]
    ) -> Iterator["Span"]:
        with self._tracer.start_as_current_span(
            name,
            self._propagator.extract({"traceparent": traceparent or ""}),
            attributes=attributes,
            record_exception=False,  # its message may quote a user's data
            set_status_on_exception=False,
        ) as span:
            yield span

    def traceparent(self) -> str | None:
        """That of the span in progress, for another process to continue from."""
        carrier: dict[str, str] = {}
        self._propagator.inject(carrier)
        return carrier.get("traceparent")
