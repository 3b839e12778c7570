"""Passes the simulator's raw messages between the guest's one stream and a connection for each
adapter. It changes nothing in them. A test may watch the packets, and lose some."""
import contextlib
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

# Generous, since it costs time only when a test fails.
PATIENCE_S = 120.0

# As in src/preload/protocol.h and raw_protocol.h.
MESSAGE = struct.Struct("=HHiI")
PACKET_HEADER = struct.Struct("=4xI16xB3x16s16s")
VERSION, RAW_OPEN, RAW_PACKET, RAW_LOCAL, RAW_STATE = 1, 9, 64, 65, 67


class Packet(NamedTuple):
    """A packet that leaves an adapter."""
    slot: int
    destination_qp: int
    has_grh: bool
    destination_gid: bytes
    data: bytes


def messages(stream: socket.socket) -> Iterator[tuple[int, int, bytes]]:
    """The verb, value and payload of each message, until the stream closes."""
    with stream.makefile("rb") as reader, contextlib.suppress(ConnectionError):
        while len(header := reader.read(MESSAGE.size)) == MESSAGE.size:
            _, verb, value, length = MESSAGE.unpack(header)
            yield verb, value, reader.read(length)


def encode(verb: int, value: int, payload: bytes = b"") -> bytes:
    return MESSAGE.pack(VERSION, verb, value, len(payload)) + payload


class Bridge:
    def __init__(self, guest: socket.socket) -> None:
        self.guest = guest
        self.to_guest_lock = threading.Lock()
        self.connections: dict[int, socket.socket] = {}
        self.readers: dict[int, threading.Thread] = {}
        self.unplugging: set[int] = set()
        self.driver_done = threading.Semaphore(0)
        # Sees every packet that an adapter sends, on the bridge's thread. True loses the packet.
        self.loses: Callable[[Packet], bool] = lambda packet: False
        self.reader = threading.Thread(target=self.serve_guest, daemon=True)
        self.reader.start()

    def to_guest(self, verb: int, slot: int, payload: bytes = b"") -> None:
        with self.to_guest_lock:
            # A state would plug the adapter in again.
            if not (verb == RAW_STATE and payload and slot in self.unplugging):
                self.guest.sendall(encode(verb, slot, payload))

    def is_lost(self, slot: int, payload: bytes) -> bool:
        queue_pair, has_grh, _, gid = PACKET_HEADER.unpack_from(payload)
        return self.loses(Packet(slot, queue_pair, bool(has_grh), gid,
                                 payload[PACKET_HEADER.size:]))

    def serve_guest(self) -> None:
        for verb, slot, payload in messages(self.guest):
            if verb == RAW_STATE:
                self.driver_done.release()
            elif not (verb == RAW_PACKET and self.is_lost(slot, payload)):
                with contextlib.suppress(KeyError, OSError):  # unplugged meanwhile
                    self.connections[slot].sendall(encode(verb, 0, payload))

    def serve_simulator(self, slot: int, incoming: Iterator[tuple[int, int, bytes]]) -> None:
        with contextlib.suppress(OSError):  # the guest is gone, which its next command reports
            for verb, _, payload in incoming:
                self.to_guest(verb, slot, payload)

    def await_driver(self) -> None:
        if not self.driver_done.acquire(timeout=PATIENCE_S):
            raise TimeoutError("the guest's driver did not finish plugging or unplugging")

    def plug(self, slot: int, simulator: Path, port: str, function: int) -> None:
        """Returns once the kernel has registered the adapter."""
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(simulator))
        connection.sendall(encode(RAW_OPEN, function, port.encode()))
        incoming = messages(connection)
        _, error, reason = next(incoming)
        if error:
            connection.close()
            raise OSError(-error, f"cannot attach to {port}: {reason.decode()}")
        self.unplugging.discard(slot)
        self.connections[slot] = connection
        self.readers[slot] = threading.Thread(target=self.serve_simulator, args=(slot, incoming),
                                              daemon=True)
        self.readers[slot].start()
        self.await_driver()

    def unplug(self, slot: int) -> None:
        """As when the driver is unloaded. Returns once the kernel has let go of the adapter."""
        self.unplugging.add(slot)
        self.to_guest(RAW_STATE, slot)
        self.await_driver()
        with self.connections.pop(slot) as connection:
            connection.shutdown(socket.SHUT_RDWR)
            self.readers.pop(slot).join()

    def close(self) -> None:
        """Once the guest has ended."""
        self.reader.join()
        self.guest.close()
