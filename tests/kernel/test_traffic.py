"""IPoIB and rdma_cm, which need the SA's paths and groups, the tables and the P_Keys."""
from harness import wait_for

BLUE, RED = 0x8010, 0x8020


def tenants(blue, red):
    def members(hosts):
        return ", ".join(f"{host.guid:#x}=full" for host in hosts)

    return ("Default=0x7fff: ALL=limited, SELF=full;\n"
            f"blue={BLUE & 0x7fff:#x},ipoib,indx0: {members(blue)};\n"
            f"red={RED & 0x7fff:#x},ipoib,indx0: {members(red)};")


def test_ping_works_within_a_tenant_and_not_across(cluster):
    manager, blue1, red1, blue2, red2 = cluster.plug("H0", "H2", "H3", "H6", "H7")
    daemon = manager.start_weftd(partitions=tenants([blue1, blue2], [red1, red2])).wait_up()
    for host in (blue1, blue2, red1, red2):
        host.start_ipoib()

    blue1.wait_to_reach(blue2)
    red1.wait_to_reach(red2)
    assert not blue1.reaches(red1) and not red2.reaches(blue1)
    assert blue1.wait_to_connect(blue2)["pkey"] == BLUE

    # All four are on one IP subnet, so nothing but the policy kept them apart.
    manager.configure(partitions=tenants([blue1, red1], [blue2, red2]))
    assert daemon.weft("reload").status == 0
    blue1.wait_to_reach(red1)
    wait_for(lambda: int(blue2.port("pkeys/0"), 16) == RED, "the new tenant's key")
    assert not blue1.reaches(blue2)


def test_rdma_cm_connects_and_joins(cluster):
    manager, one, two = cluster.plug("H0", "H2", "H7")
    manager.start_weftd().wait_up()
    one.start_ipoib()
    two.start_ipoib()
    one.wait_to_reach(two)

    assert one.wait_to_connect(two) == {"slid": one.lid(), "dlid": two.lid(), "pkey": 0xFFFF,
                                        "sl": 0, "mtu": 5, "hop_limit": 0}
    for action, group in (("join", "239.1.1.1"), ("join-to-send", "239.1.1.2")):
        assert wait_for(lambda: one.rdma_cm(action, group), action)["mlid"] > 0xC000
