"""An OTLP receiver on loopback, made of the official protobuf and gRPC packages."""

import gzip
import ssl
import threading
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import grpc
from google.rpc import error_details_pb2, status_pb2
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2, logs_service_pb2_grpc
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2, metrics_service_pb2_grpc

PROTOCOLS = ["http/protobuf", "grpc"]

_REQUESTS = {
    "logs": logs_service_pb2.ExportLogsServiceRequest,
    "metrics": metrics_service_pb2.ExportMetricsServiceRequest,
}
_GRPC_CODES = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    401: grpc.StatusCode.UNAUTHENTICATED,
    404: grpc.StatusCode.UNIMPLEMENTED,
    413: grpc.StatusCode.RESOURCE_EXHAUSTED,
    429: grpc.StatusCode.RESOURCE_EXHAUSTED,
    500: grpc.StatusCode.INTERNAL,
    503: grpc.StatusCode.UNAVAILABLE,
}


class Reply(NamedTuple):
    status: int = 200  # Over gRPC, its counterpart.
    rejected: int = 0
    retry_after: int | None = None
    page: bytes | None = None  # HTML in place of protobuf.
    reason: str = "as scripted"
    before: object = None  # Called when the request has arrived.


class Point(NamedTuple):
    metric: str
    attributes: dict
    start: int
    end: int
    value: float


def attributes_of(holder):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in holder.attributes}


class Receiver:
    """Answers with the replies in `script`, by signal, and then with `usual`. `certificate` is one of trustme's."""

    def __init__(self, protocol="http/protobuf", certificate=None):
        self.protocol = protocol
        self.certificate = certificate
        self.script = {"logs": deque(), "metrics": deque()}
        self.usual = Reply()
        self.attempts = Counter()
        self.taken = {"logs": [], "metrics": []}
        self.headers = {}

    def __enter__(self):
        self.port, self._stop = self._serve_grpc() if self.protocol == "grpc" else self._serve_http()
        self.endpoint = f"{'https' if self.certificate else 'http'}://127.0.0.1:{self.port}"
        return self

    def __exit__(self, *_exception):
        self._stop()

    def config(self, more=""):
        return f'[export.otlp]\nendpoint = "{self.endpoint}"\nprotocol = "{self.protocol}"\n{more}\n'

    def logs(self, kind):
        """(attributes, body) of each record of a format."""
        records = (
            record for request in self.taken["logs"] for record in request.resource_logs[0].scope_logs[0].log_records
        )
        found = [(attributes_of(record), record.body.string_value) for record in records]
        return [record for record in found if record[0]["reverie.format"] == kind]

    def metrics(self):
        return [
            metric
            for request in self.taken["metrics"]
            for metric in request.resource_metrics[0].scope_metrics[0].metrics
        ]

    def points(self, name):
        return [
            Point(name, attributes_of(point), point.start_time_unix_nano, point.time_unix_nano, point.as_double)
            for metric in self.metrics()
            if metric.name == name
            for point in metric.sum.data_points
        ]

    def totals(self, name, by):
        sums = {}
        for point in self.points(name):
            sums[point.attributes[by]] = sums.get(point.attributes[by], 0) + point.value
        return sums

    def every_byte(self):
        return b"".join(request.SerializeToString() for requests in self.taken.values() for request in requests)

    def _take(self, signal, request, headers):
        self.attempts[signal] += 1
        self.headers = {name.lower(): value for name, value in headers}
        reply = self.script[signal].popleft() if self.script[signal] else self.usual
        if reply.before:
            reply.before()
        if reply.status == 200 and reply.page is None:
            self.taken[signal].append(request)
        if signal == "logs":
            response, field = logs_service_pb2.ExportLogsServiceResponse(), "rejected_log_records"
        else:
            response, field = metrics_service_pb2.ExportMetricsServiceResponse(), "rejected_data_points"
        if reply.rejected:
            setattr(response.partial_success, field, reply.rejected)
            response.partial_success.error_message = "over quota"
        return reply, response

    def _serve_http(self):
        take = self._take

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                assert self.headers["Content-Type"] == "application/x-protobuf"
                signal = self.path.removeprefix("/v1/")
                sent = self.rfile.read(int(self.headers["Content-Length"]))
                is_packed = self.headers["Content-Encoding"] == "gzip"
                request = _REQUESTS[signal].FromString(gzip.decompress(sent) if is_packed else sent)
                reply, response = take(signal, request, self.headers.items())
                if reply.status != 200:
                    response = status_pb2.Status(code=3, message=reply.reason)
                body = reply.page or response.SerializeToString()
                self.send_response(reply.status)
                self.send_header("Content-Type", "text/html" if reply.page else "application/x-protobuf")
                self.send_header("Content-Length", str(len(body)))
                self.send_header("Location", self.path)
                if reply.retry_after is not None:
                    self.send_header("Retry-After", str(reply.retry_after))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_arguments):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if self.certificate:
            self.certificate.configure_cert(context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server.server_port, lambda: (server.shutdown(), server.server_close())

    def _serve_grpc(self):
        take = self._take

        class Service(NamedTuple):
            signal: str

            def Export(self, request, context):
                reply, response = take(self.signal, request, context.invocation_metadata())
                if reply.status == 200:
                    return response
                code = _GRPC_CODES[reply.status]
                if reply.retry_after is not None:
                    status = status_pb2.Status(code=code.value[0])
                    status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay={"seconds": reply.retry_after}))
                    context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
                return context.abort(code, reply.reason)

        server = grpc.server(ThreadPoolExecutor(2))
        logs_service_pb2_grpc.add_LogsServiceServicer_to_server(Service("logs"), server)
        metrics_service_pb2_grpc.add_MetricsServiceServicer_to_server(Service("metrics"), server)
        if self.certificate:
            pair = (self.certificate.private_key_pem.bytes(), self.certificate.cert_chain_pems[0].bytes())
            port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([pair]))
        else:
            port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        return port, lambda: server.stop(0).wait()
