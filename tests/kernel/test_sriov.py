"""SR-IOV guests, whose ports have no QP0 and must put a GRH on every packet."""
import json

BLUE1, BLUE2, BLUE3, RED1, RED2 = (0x0002c90300aa0000 + number for number in range(1, 6))
POLICY = ("Default=0x7fff: ALL=limited, SELF=full;\n"
          f"blue=0x10,ipoib,indx0: {BLUE1:#x}=full, {BLUE2:#x}=full, {BLUE3:#x}=full;\n"
          f"red=0x20,ipoib,indx0: {RED1:#x}=full, {RED2:#x}=full;")


def start_guest(cluster, host, function, guid, wish=""):
    cluster.fabric.command(f"vport {host} {guid:#x} {wish}")
    [guest] = cluster.plug(host, function=function)
    guest.wait_active()
    assert guest.guid == guid
    guest.start_ipoib()
    return guest


def test_guests_ping_within_a_tenant_and_not_across(cluster):
    [manager] = cluster.plug("H0")
    daemon = manager.start_weftd(config="virt_enabled 2", partitions=POLICY).wait_up()
    # Each of the two adapters carries both tenants under one LID.
    blue1, red1 = start_guest(cluster, "H2", 1, BLUE1), start_guest(cluster, "H2", 2, RED1)
    blue2, red2 = start_guest(cluster, "H7", 1, BLUE2), start_guest(cluster, "H7", 2, RED2)
    blue3 = start_guest(cluster, "H7", 3, BLUE3, "lid")
    assert blue1.lid() == red1.lid() and blue2.lid() == red2.lid() != blue3.lid()

    blue1.wait_to_reach(blue2)
    blue1.wait_to_reach(blue3)
    red1.wait_to_reach(red2)
    assert not red1.reaches(blue1) and not red1.reaches(blue2) and not red2.reaches(blue3)
    path = blue1.wait_to_connect(blue3)
    assert (path["dlid"], path["pkey"], path["hop_limit"]) == (blue3.lid(), 0x8010, 2)

    groups = json.loads(daemon.weft("--json groups --members").text)["groups"]
    [members] = [group["members"] for group in groups
                 if group["mgid"] == "ff12:401b:8020::ffff:ffff"]
    assert {(int(each["port_guid"], 16), each["guest"]) for each in members} == {
        (RED1, True), (RED2, True)}

    # All are on one IP subnet, so nothing but the policy kept them apart.
    manager.configure(partitions=POLICY.replace(f", {RED2:#x}=full", "").replace(
        f"{BLUE3:#x}", f"{RED2:#x}"))
    assert daemon.weft("reload").status == 0
    red2.wait_to_reach(blue1)
    assert not red1.reaches(red2) and not blue3.reaches(blue1)
