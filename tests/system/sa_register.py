"""A host that registers one thing of each kind with the SA, through libibumad.

Run it on a simulated fabric with the port's GUID and LID and the manager's LID.
"""
import ctypes
import ipaddress
import struct
import sys

GROUP = "ff12:401b:ffff::fb"
BROADCAST = "ff12:401b:ffff::ffff:ffff"
ALIAS = 0x0002C90300AA0001
SERVICE = "store"
MAD_SIZE = 256


def join(mgid: str, gid: bytes) -> tuple[int, int, bytes]:
    return 0x38, 0x173F7, struct.pack(">16s16sIHBBHBBIB", ipaddress.ip_address(mgid).packed, gid,
                                      0xB1B, 0, 0x84, 0, 0xFFFF, 0x83, 0x92, 0, 0x21)


def requests(guid: int, lid: int) -> list[tuple[int, int, bytes]]:
    """The attribute, component mask and record of each Set."""
    gid = struct.pack(">QQ", 0xFE80 << 48, guid)
    return [
        join(BROADCAST, gid),
        join(GROUP, gid),
        (0x31, 0x57, struct.pack(">Q16sHHI16s64s16s", 7, gid, 0xFFFF, 0, 0xFFFFFFFF, b"",
                                 SERVICE.encode(), b"data")),
        (0x03, 0, struct.pack(">16sHHHBBHHII", b"", 0xFFFF, 0, 0, 1, 1, 0xFFFF, 145, 0, 0xFFFFFF)),
        (0x30, 0x23, struct.pack(">HB5xQQ", lid, 0, 0, ALIAS)),
    ]


def main(guid: int, lid: int, manager_lid: int) -> None:
    ctypes.CDLL("libibumad.so.3", ctypes.RTLD_GLOBAL)
    umad = ctypes.CDLL(None)  # through the simulator's preloaded library
    port = umad.umad_open_port(None, 0)
    agent = umad.umad_register(port, 3, 2, 0, None)
    head = umad.umad_size()
    for tid, (attribute, mask, record) in enumerate(requests(guid, lid), 1):
        mad = struct.pack(">4B4xQH30xQ", 1, 3, 2, 2, tid, attribute, mask) + record
        buffer = ctypes.create_string_buffer(bytes(head) + mad, head + MAD_SIZE)
        umad.umad_set_addr(buffer, manager_lid, 1, 0, 0x80010000)
        umad.umad_send(port, agent, buffer, MAD_SIZE, 10000, 0)
        got = umad.umad_recv(port, buffer, ctypes.byref(ctypes.c_int(MAD_SIZE)), 20000)
        if got < 0 or umad.umad_status(buffer) or any(buffer.raw[head + 4:head + 6]):
            sys.exit(f"the Set of attribute {attribute:#x} failed: {buffer.raw[head:head + 8]!r}")


if __name__ == "__main__":
    main(*(int(word, 0) for word in sys.argv[1:]))
