"""A loopback relay to a server that the tests started."""

import socket
import threading
import time
from contextlib import suppress

HOST = "127.0.0.1"


class Relay:
    """Counts round trips, may lengthen each, and once `armed` cuts the link at the next COMMIT."""

    def __init__(self, port, *, delay=0.0, delivered=True):
        self._target, self._delay, self._delivered = port, delay, delivered
        self.armed = threading.Event()
        self.round_trips = 0
        self.has_flushed = False
        """Whether PostgreSQL was sent a Flush, for which a pooler may hold a link for good."""

    def __enter__(self):
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._serve, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def before(self, url):
        """Return the URL that reaches the same server through the relay."""
        return url.replace(f":{self._target}", f":{self.port}")

    def _serve(self):
        with suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection((HOST, self._target))
                asked = threading.Event()
                for end in ends:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for relay in (self._requests, self._replies):
                    threading.Thread(target=relay, args=(*ends, asked), daemon=True).start()

    def _requests(self, client, server, asked):
        with suppress(OSError):
            while data := client.recv(2**16):
                if b"COMMIT\0" in data and self.armed.is_set():
                    self.armed.clear()
                    client.shutdown(socket.SHUT_RDWR)
                    server.sendall(data if self._delivered else b"")
                    break
                self.has_flushed |= data.endswith(b"H\0\0\0\4")
                asked.set()
                server.sendall(data)
            server.shutdown(socket.SHUT_WR)

    def _replies(self, client, server, asked):
        with suppress(OSError), client, server:
            while data := server.recv(2**16):
                if asked.is_set():
                    asked.clear()
                    self.round_trips += 1
                    time.sleep(self._delay)
                client.sendall(data)
