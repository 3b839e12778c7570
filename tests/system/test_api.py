"""`weft api`, with the calls of UFM's clients replayed over TLS, spelt as each of them spells them.

The clients themselves are not run. What a port holds is read from the simulator with smpquery.
"""
import base64
import concurrent.futures
import http.client
import json
import re
import ssl
import subprocess

import pytest
from rig import ROOT, WEFT, free_port
from rig.schemas import read_url

CLOSED = "Default=0x7fff : ALL=limited, SELF=full;\nstorage=0x10 : 0x2c90300000081=full;\n"
H1, H2, H3, ABSENT = "0002c90300000021", "0002c90300000031", "0002c90300000041", "0200000000000001"
SECRETS = "m_key 0x1122334455667788\nsm_key 0x99aabbccddeeff11\nm_key_protection_level 0\n"


def basic(credentials):
    return "Basic " + base64.b64encode(credentials.encode()).decode()


KUBE = basic("kube:pass:word")


def openssl(folder, *words):
    return subprocess.run(["openssl", *words], cwd=folder, check=True, capture_output=True,
                          text=True).stdout


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    for name, signer in ("server", []), ("authority", []), ("stranger", []), (
            "metal", ["-CA", "authority.pem", "-CAkey", "authority.key"]):
        openssl(folder, "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                "-nodes", "-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}",
                "-addext", "subjectAltName=IP:127.0.0.1", *signer)
    hashed = openssl(folder, "passwd", "-6", "pass:word").strip()
    (folder / "users").write_text(f"# Orchestrators\r\n\r\n kube : {hashed} \r\n")
    return folder


class Api:
    def __init__(self, cleanup, fabric, files, config="", ready=None):
        self.fabric, self.files, self.port = fabric, files, free_port()
        self.manager = fabric.start_weftd("-P", fabric.file("partitions", CLOSED),
                                          "-F", fabric.file("conf", config))
        if ready:
            self.manager.wait_log(ready)
        else:
            self.manager.wait_up()
        self.log = fabric.folder / "api.log"
        self.process = cleanup.enter_context(subprocess.Popen(
            [WEFT, "--socket", self.manager.socket, "api", "--listen", f"127.0.0.1:{self.port}",
             "--users", "users", "--cert", "server.pem", "--key", "server.key",
             "--client-ca", "authority.pem", "--json"], text=True,
            cwd=files, stdout=subprocess.PIPE, stderr=cleanup.enter_context(self.log.open("w"))))
        cleanup.callback(self.stop)
        assert read_url("api", self.process.stdout).startswith("https://")

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0

    def call(self, method, path, body=None, login=KUBE, root="/ufmRest", identity=None, **headers):
        context = ssl.create_default_context(cafile=self.files / "server.pem")
        if identity:
            context.load_cert_chain(self.files / f"{identity}.pem", self.files / f"{identity}.key")
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=context)
        if login is not None:
            headers["Authorization"] = login
        headers["Content-Type"] = "application/json; charset=utf-8"
        try:
            connection.request(method, root + path,
                               json.dumps(body) if isinstance(body, dict) else body, headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read())
        finally:
            connection.close()

    def ok(self, *arguments, **options):
        status, body = self.call(*arguments, **options)
        assert status == 200, body
        return body

    def table(self, guid):
        lid = self.manager.ask("nodes", "0x" + guid)["nodes"][0]["lid"]
        words = re.findall(r"0x\w{4}", self.fabric.output("smpquery", "pkeys", lid))
        return [int(word, 16) for word in words if int(word, 16)]


@pytest.fixture
def api(cleanup, weft_sim, files):
    return Api(cleanup, weft_sim("fattree2 4"), files, SECRETS)


def test_a_guest_joins_a_tenant(cleanup, weft_sim, files):
    api, guest = Api(cleanup, weft_sim("fattree2 4"), files, "virt_enabled 2\n"), "0002c90300aa0001"
    api.fabric.command(f"vport H2 0x{guest}")
    api.manager.ask("wait", guest)
    api.ok("POST", "/resources/pkeys", {"pkey": "0xab", "index0": True, "guids": [guest]})
    assert api.manager.ask("why", guest)["nodes"][0]["guests"][0]["pkeys"][0] == "0x80ab"
    assert api.table(H2) == [0x7fff]
    assert {port["guid"]: [(each["guid"], each["logical_state"]) for each in port["guests"]]
            for port in api.ok("GET", "/resources/ports") if "guests" in port} == {
        H2: [(guest, "Active")]}


def test_the_calls_of_ib_kubernetes(api):
    assert api.ok("GET", "/app/ufm_version")["ufm_release_version"]
    add = {"pkey": "0x00AB", "index0": True, "ip_over_ib": True, "membership": "full",
           "guids": [H1.upper(), ABSENT]}
    for _ in range(2):
        api.ok("POST", "/resources/pkeys", add)
        assert api.table(H1) == [0x80ab, 0x7fff]
    listed = api.ok("GET", "/resources/pkeys/?guids_data=true")
    assert [member["guid"] for member in listed["0xab"]["guids"]] == [H1, ABSENT]
    assert "ff12:401b:80ab::ffff:ffff" in api.manager.weft("groups").stdout
    for _ in range(2):
        api.ok("POST", "/actions/remove_guids_from_pkey", {"pkey": "0x00AB", "guids": [H1]})
        assert api.table(H1) == [0x7fff]
    assert re.search(f"kube from 127.0.0.1.*removed 0x{H1}", api.manager.log())
    assert "kube from 127.0.0.1: POST /ufmRest/resources/pkeys: 200 0x00ab" in api.log.read_text()


@pytest.mark.parametrize("how", [{"root": "/ufmRestV3"}, {"login": "", "identity": "metal"}],
                         ids=["token", "certificate"])
def test_the_calls_of_the_bare_metal_manager(api, how):
    assert api.ok("GET", "/resources/pkeys/0x5?guids_data=true&qos_conf=true", **how) == {}
    api.ok("POST", "/resources/pkeys", {"pkey": "0x5", "ip_over_ib": False, "membership": "limited",
                                        "index0": False, "guids": [H2]}, **how)
    qos = {"mtu_limit": 4, "service_level": 3, "rate_limit": 2.5}
    api.ok("PUT", "/resources/pkeys/qos_conf", {"pkey": "0x5", **qos}, **how)
    assert api.table(H2) == [0x7fff, 0x5]
    assert api.ok("GET", "/resources/pkeys/0x5?guids_data=true&qos_conf=true", **how) == {
        "partition": "tenant_0x0005", "ip_over_ib": False, "qos_conf": qos,
        "guids": [{"guid": H2, "index0": False, "membership": "limited"}]}
    listed = api.ok("GET", "/resources/pkeys?qos_conf=true", **how)
    assert list(listed) == ["0x5", "0x10", "0x7fff"] and listed["0x7fff"]["membership"] == "limited"
    assert api.ok("GET", "/app/smconf", **how) == {
        "subnet_prefix": "0xfe80000000000000", "m_key": "0xffffffffffffffff",
        "sm_key": "0xffffffffffffffff", "sa_key": "0x0000000000000001", "m_key_per_port": False}
    ports = api.ok("GET", "/resources/ports?sys_type=Computer", **how)
    port = next(port for port in ports if port["guid"] == H2)
    assert len(ports) == 8 and port.pop("lid") > 0
    assert port == {"guid": H2, "name": H2 + "_1", "systemID": "0002c90300000030", "dname": "H2/1",
                    "system_name": "H2", "physical_state": "Link Up", "logical_state": "Active"}


def test_the_calls_of_the_config_manager_and_of_openstack(api):
    api.ok("POST", "/resources/pkeys/add", {"pkey": "0x7"})
    assert "0x7" in api.ok("GET", "/resources/pkeys")
    api.ok("POST", "/resources/pkeys/", {"pkey": "0x7", "guids": [H1, "0x" + H2],
                                         "memberships": ["full", "limited"]})
    assert (api.table(H1), api.table(H2)) == ([0x7fff, 0x8007], [0x7fff, 0x7])
    api.ok("PUT", "/resources/pkeys", {"pkey": "0x7", "guids": [H2, H3, ABSENT]})
    assert (api.table(H1), api.table(H2)) == ([0x7fff], [0x7fff, 0x8007])
    assert "guids" not in api.ok("GET", "/resources/pkeys/0x7?guids_data=False")
    api.ok("DELETE", f"/resources/pkeys/0x7/guids/{H2},{ABSENT}")
    assert len(api.ok("GET", "/resources/pkeys/0x7?guids_data=True")["guids"]) == 1
    for _ in range(2):
        api.ok("DELETE", "/resources/pkeys/0x7")
    assert api.table(H2) == api.table(H3) == [0x7fff]
    assert api.ok("GET", "/resources/pkeys/0x7") == {}


def test_concurrent_callers_are_all_served_until_a_table_is_full(api):
    def add(key):
        api.ok("POST", "/resources/pkeys", {"pkey": hex(key), "guids": [H1]})

    with concurrent.futures.ThreadPoolExecutor(24) as pool:
        list(pool.map(add, range(0x20, 0x5f)))
    assert sorted(api.table(H1)) == [0x7fff, *range(0x8020, 0x805f)]
    status, body = api.call("POST", "/resources/pkeys", {"pkey": "0x99", "guids": [H1]})
    assert status == 409 and body["ports"][0]["state"] == "no_room"  # the tables hold 64


def test_bad_requests_change_nothing(api):
    api.ok("POST", "/resources/pkeys", {"pkey": "0x5", "guids": [H1]})
    before = api.ok("GET", "/resources/pkeys?guids_data=true&qos_conf=true")
    for status, method, path, body in [
            (403, "POST", "/resources/pkeys", {"pkey": "0x7fff", "guids": [H1]}),
            (403, "DELETE", "/resources/pkeys/0x7FFF", None),
            (400, "POST", "/resources/pkeys", {"pkey": "0xffff", "guids": [H1]}),
            (409, "POST", "/resources/pkeys", {"pkey": "0x10", "guids": [H1]}),
            (400, "POST", "/resources/pkeys", {"pkey": "0x5", "guids": [H2, "H3"]}),
            (400, "POST", "/resources/pkeys", {"pkey": "0x5", "guids": [H2], "membership": "ful"}),
            (400, "PUT", "/resources/pkeys", {"pkey": "0x5"}),
            (400, "PUT", "/resources/pkeys/qos_conf", {"pkey": "0x5", "rate_limit": 7}),
            (400, "POST", "/actions/remove_guids_from_pkey", {"pkey": "0x5", "guids": []}),
            (400, "DELETE", "/resources/pkeys/0x5/guids/", None),
            (400, "POST", "/resources/pkeys", '{"pkey": "0x5", "pkey": "0x6", "guids": []}'),
            (405, "PATCH", "/resources/pkeys", None),
            (404, "GET", "/resources/systems", None)]:
        answer = api.call(method, path, body)
        assert answer[0] == status and answer[1]["error"], (path, body, answer)
    assert api.call("POST", "/resources/pkeys", **{"Content-Length": "600000"})[0] == 413
    assert api.call("DELETE", "/resources/pkeys/0x5", Origin="https://page.test")[0] == 403
    assert api.ok("GET", "/resources/pkeys?guids_data=true&qos_conf=true") == before
    api.manager.stop()
    assert api.call("GET", "/app/ufm_version")[0] == 503


def test_a_manager_that_is_not_master_does_not_call_a_tenant_absent(cleanup, weft_sim, files):
    fabric = weft_sim("fattree2 4")
    master = fabric.start_weftd("-P", fabric.file("partitions", CLOSED), "-p", "9", name="first",
                                host="H6").wait_up()
    master.ask("partition", "add", "0x5", "H1")
    api = Api(cleanup, fabric, files, ready="holds a copy")
    for path in "/resources/pkeys/0x5", "/resources/pkeys", "/resources/ports":
        assert api.call("GET", path)[0] == 503
    api.ok("GET", "/app/ufm_version")

    # It was not trusted with the tenants, so it does not know them as master either.
    master.kill()
    api.manager.wait_up()
    assert api.call("GET", "/resources/pkeys/0x5")[0] == 503
    api.manager.ask("reload")
    assert api.ok("GET", "/resources/pkeys/0x5") == {} and api.table(H1) == [0x7fff]


def test_failed_logins_are_refused_and_then_limited(api):
    assert api.call("GET", "/app/smconf", login=None)[0] == 401
    assert api.call("GET", "/app/smconf", login=None, identity="stranger")[0] == 401
    wrong = [basic("kube:wrong-secret"), basic("nobody:pass:word"), "Basic !", "Bearer x", "Basic"]
    assert [api.call("GET", "/app/smconf", login=login)[0] for login in wrong * 2] == [401] * 10
    assert api.call("GET", "/app/smconf")[0] == 429
    assert "login failed" in api.log.read_text() and "secret" not in api.log.read_text()


@pytest.mark.parametrize("users, flags, message", [
    (None, ["--listen", "0.0.0.0:0"], "give --cert and --key"),
    (None, ["--cert", "server.pem"], "both --cert and --key"),
    (None, ["--listen", "0", "--cert", "server.pem", "--key", "metal.key"], "cannot start"),
    ("# nobody\n", [], "names no user"),
    ("\nkube:my-password\n", [], "users:2: this is no whole"),
    ("kube:$6$abcdefgh$" + "a" * 60 + "\n", [], "users:1: this is no whole"),
    ("kube:$2y$05$" + "a" * 54 + "\n", [], "users:1: this is no whole"),
    ("kube:$apr1$abcdefgh$0123456789012345678901\n", [], "htpasswd -nB"),
])
def test_it_does_not_start_unsafely(files, tmp_path, users, flags, message):
    (tmp_path / "users").write_text(users or (files / "users").read_text())
    run = subprocess.run([WEFT, "api", "--users", tmp_path / "users", *flags], cwd=files,
                         capture_output=True, text=True, timeout=60)
    assert run.returncode and message in run.stderr and "my-password" not in run.stderr


def test_the_description_has_every_route():
    described = set()
    for line in (ROOT / "packaging/openapi.yaml").read_text().splitlines():
        if line.startswith("  /"):
            path = line.strip(" /:")
        elif re.fullmatch("    (get|put|post|delete):", line):
            described.add((line.strip(" :").upper(), path))
    served = re.findall(r'\{ "([A-Z]+)", "(.+?)"', (ROOT / "src/api/routes.c").read_text())
    assert len(served) == 12 and described == set(served)
