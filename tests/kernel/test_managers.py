"""Managers that restart, fail over and lose their adapter, while real hosts use the fabric."""
import pytest
from harness import wait_for

BROADCAST = "ff12:401b:ffff::ffff:ffff"
COPIED = "holds a copy"


@pytest.fixture
def hosts(cluster):
    """Two hosts for managers, and two with IPoIB."""
    plugged = cluster.plug("H0", "H2", "H5", "H7")
    for host in plugged[2:]:
        host.start_ipoib()
    return plugged


def wait_for_service(one, two):
    """Both hosts are in the present master's broadcast group, and new connections work."""
    def both_joined():
        text = one.diag("saquery", "--smkey", 1, "MCMR", "--mgid", BROADCAST).text
        return all(f":{host.guid & 0xffff:x}\n" in text for host in (one, two))

    wait_for(both_joined, "both hosts to be in the broadcast group")
    one.wait_to_reach(two)
    two.wait_to_connect(one)


def test_a_restart_keeps_lids_and_the_hosts_join_again(hosts):
    manager, _, one, two = hosts
    daemon = manager.start_weftd().wait_up()
    wait_for_service(one, two)
    lids = one.lid(), two.lid()
    for signal, status in (("TERM", 0), ("KILL", 128 + 9)):
        assert daemon.stop(signal) == status
        daemon = manager.start_weftd().wait_up()
        wait_for_service(one, two)
        assert (one.lid(), two.lid()) == lids


def test_failover_and_handover(hosts):
    first, second, one, two = hosts
    master = first.start_weftd("-p", 5).wait_up()
    wait_for_service(one, two)
    standby = second.start_weftd("-p", 1)
    standby.wait_log(COPIED)

    master.stop("KILL")
    one.wait_for_master(second)
    wait_for_service(one, two)

    first.start_weftd("-p", 5).wait_up()
    one.wait_for_master(first)
    wait_for_service(one, two)


def test_a_host_and_then_the_master_lose_their_adapter(cluster, hosts):
    first, second, one, two = hosts
    master = first.start_weftd("-p", 5).wait_up()
    second.start_weftd("-p", 1).wait_log(COPIED)
    wait_for_service(one, two)

    cluster.unload_driver(two)
    cluster.load_driver(two)
    two.start_ipoib()
    wait_for_service(one, two)

    cluster.unload_driver(first)
    assert master.wait_exit() == 1
    assert "was its driver unloaded?" in master.log()
    one.wait_for_master(second)
    wait_for_service(one, two)


@pytest.mark.shape("fattree2 8")
def test_an_adapter_that_goes_during_bring_up_is_named_as_the_cause(cluster):
    manager, = cluster.plug("H0")
    sent = []

    def hold_after_a_while(packet):
        sent.append(packet)
        return len(sent) > 100

    cluster.guest.bridge.loses = hold_after_a_while
    daemon = manager.start_weftd(config="transaction_timeout 60000")
    wait_for(lambda: len(sent) > 100, "discovery to be under way")
    cluster.unload_driver(manager)

    assert daemon.wait_exit() == 1
    errors = [line for line in daemon.log().splitlines() if " 0x01 -> " in line]
    assert len(errors) == 1 and "was its driver unloaded?" in errors[0]
    assert "SUBNET UP" not in daemon.log()


def test_a_standby_copies_the_sa_at_once_after_a_turn_as_master(cluster):
    """Linux remembers a finished RMPP transfer for 10 s, and drops another with the same TID."""
    first, second = cluster.plug("H0", "H2")
    policy = f"Default=0x7fff: ALL=full; blue=0x10,indx0: {second.guid:#x}=full;"
    master = first.start_weftd(config="sm_priority 5", partitions=policy).wait_up()
    other = second.start_weftd("-p", 9, partitions=policy).wait_up()
    copies = other.log().count(COPIED)

    first.configure("sm_priority 12")
    assert master.weft("reload").status == 0
    other.wait_log(COPIED, copies + 1)
    assert "does not answer" not in other.log()


def test_a_standby_takes_over_after_a_change_of_m_key(cluster):
    """The driver fails an SMP to the manager's own port if its key is wrong."""
    first, second, host = cluster.plug("H0", "H2", "H5")
    keyed = "m_key {}\nm_key_protection_level 2".format
    master = first.start_weftd("-p", 5, config=keyed(0x11)).wait_up()
    standby = second.start_weftd("-p", 1, config=keyed(0x11))
    standby.wait_log(COPIED)

    for place, daemon in ((second, standby), (first, master)):
        place.configure(keyed(0x22))
        assert daemon.weft("reload").status == 0
    wait_for(lambda: second.diag("smpquery", "-y", 0x22, "-D", "portinfo", 0).status == 0,
             "the new key on the standby's port")
    master.stop("KILL")
    host.wait_for_master(second, "-y", 0x22)
