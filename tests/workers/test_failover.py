"""Redis's name moves to its replica, while the connections to the old primary stay open."""

import socket
import socketserver
import threading
from contextlib import suppress

from tests import nets
from tests.live import Redis, Service, until


class Name(socketserver.ThreadingTCPServer):
    """As a Kubernetes Service or a DNS name does, it leads new connections to `port`."""

    daemon_threads, block_on_close = True, False

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.url = port, f"redis://127.0.0.1:{self.server_address[1]}/0"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as server:
            threading.Thread(target=relay, args=(server, client), daemon=True).start()
            relay(client, server)

    def server_close(self):
        self.shutdown()
        super().server_close()


def relay(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
        target.shutdown(socket.SHUT_RDWR)


def test_after_a_failover_the_service_is_not_ready_until_it_finds_the_new_primary(tmp_path):
    def ready():
        return service.get("/v2/health/ready").ok

    def run_a_job():
        body = {"json": {"model": "m", "instances": [[1, 2]]}}
        accepted = until(lambda: service.post("/explain/toy", **body)).json()
        assert service.result(accepted["job_id"])["sums"] == [3]

    quick = ["--repl-diskless-sync-delay", "0"]
    with (
        Redis(tmp_path / "old", *quick) as old,
        Redis(tmp_path / "new", *quick, "--replicaof", "127.0.0.1", str(old.port)) as new,
        Name(old.port) as name,
        Service(tmp_path, redis_url=name.url, api_processes=1, module="tests.faulty") as service,
    ):
        service.upload(nets.mlp([2, 2]), name="m")
        run_a_job()
        until(lambda: new.client.zcard("pellucid:jobs"))
        new.client.replicaof("NO", "ONE")
        old.client.replicaof("127.0.0.1", new.port)
        assert not ready()
        name.port = new.port
        until(ready)
        run_a_job()
        assert new.client.zcard("pellucid:jobs") == 2
