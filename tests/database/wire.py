"""A relay on loopback that counts what a server sends."""

import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace


@dataclass
class Traffic:
    received: int = 0


@contextmanager
def tapped(server):
    """Yield the server as seen through the relay, and its traffic."""
    traffic = Traffic()

    def relay(source, destination, is_reply):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if is_reply:
                    traffic.received += len(data)
                destination.sendall(data)
            destination.shutdown(socket.SHUT_WR)

    def accept():
        with suppress(OSError):
            while True:
                near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", server.port))
                for each in (near, far):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for arguments in ((near, far, False), (far, near, True)):
                    threading.Thread(target=relay, args=arguments, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield replace(server, port=listener.getsockname()[1]), traffic
        listener.shutdown(socket.SHUT_RDWR)
