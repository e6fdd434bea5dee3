"""The whole path through servers that ask for TLS and passwords, and through Redis Cluster."""

import json
from contextlib import closing

import pytest
import redis
import trustme
from cryptography.hazmat.primitives import serialization

from fengxiang.cli.servers.launcher import start_kafka, start_redis
from fengxiang.cli.servers.process import free_port
from fengxiang.schemas.settings import Settings
from tests.support.stack import Stack, eventually

PASSWORD = "a-password-of-the-test"
POSTS = [{"text": "真不错", "topic": f"话题{n}"} for n in range(12)]


def count_and_export(stack):
    stack.start("worker")
    stack.start("aggregate")
    stack.send(POSTS)
    eventually(lambda: stack.status()["counted_topics"], len(POSTS))
    [line] = stack.run("export", "--topic", "话题7").stdout.splitlines()
    assert json.loads(line)["excerpt"] == "真不错"


@pytest.fixture
def certificates(tmp_path):
    authority = trustme.CA(key_type=trustme.KeyType.RSA)
    server = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
    # Kafka reads a key only as PKCS #8.
    key = serialization.load_pem_private_key(server.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "server.pem").write_bytes(key + server.cert_chain_pems[0].bytes())
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return tmp_path / "ca.pem", tmp_path / "server.pem"


def test_tls_and_passwords(tmp_path, certificates):
    authority, certificate = certificates
    cache, kafka_port, redis_port = Settings().cache_dir, free_port(), free_port()
    properties = f"""
listeners=PLAINTEXT://{{host}}:{{port}},CONTROLLER://{{host}}:{{controller_port}},\
SASL_SSL://{{host}}:{kafka_port}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_reader="{PASSWORD}";
listener.name.sasl_ssl.ssl.keystore.type=PEM
listener.name.sasl_ssl.ssl.keystore.location={certificate}
"""
    redis_options = (
        f"--requirepass {PASSWORD} --tls-port {redis_port} --tls-auth-clients no "
        f"--tls-cert-file {certificate} --tls-key-file {certificate}"
    )
    options = {
        "security.protocol": "SASL_SSL",
        "sasl.mechanism": "PLAIN",
        "sasl.username": "reader",
        "sasl.password": PASSWORD,
        "ssl.ca.location": str(authority),
    }
    url = f"rediss://:{PASSWORD}@127.0.0.1:{redis_port}?ssl_ca_certs={authority}"
    settings = {"kafka": f"127.0.0.1:{kafka_port}", "kafka_options": options, "redis": url}
    with closing(Stack(tmp_path, **settings, partitions=2)) as stack:
        stack.children.append(start_redis(tmp_path, cache, free_port(), redis_options))
        stack.children.append(start_kafka(tmp_path, cache, free_port(), properties))
        count_and_export(stack)

        wrong = json.dumps(options | {"sasl.password": "not-the-password"})
        refused = stack.start("worker", FENGXIANG_KAFKA_OPTIONS=wrong)
        eventually(lambda: "Invalid username or password" in refused.log.read_text())
        failures = [
            stack.run("status", FENGXIANG_REDIS=url.replace(PASSWORD, "not-the-password")).stderr,
            stack.run("status", FENGXIANG_REDIS=url.partition("?")[0]).stderr,
        ]
        assert "invalid username-password" in failures[0]
        assert "certificate verify failed" in failures[1]
        said = "".join([*failures, *(child.log.read_text() for child in stack.children[2:])])
        assert PASSWORD not in said
        assert "not-the-password" not in said


def test_redis_cluster(servers, tmp_path):
    ports = [(free_port(), free_port()) for _ in range(2)]
    settings = {"redis": f"redis://127.0.0.1:{ports[0][0]}", "namespace": f"test-{ports[0][0]}"}
    with closing(Stack(tmp_path, **servers | settings, redis_cluster=True)) as stack:
        nodes = []
        for half, (port, bus) in enumerate(ports):
            folder, options = tmp_path / str(port), f"--cluster-enabled yes --cluster-port {bus}"
            stack.children.append(start_redis(folder, stack.settings.cache_dir, port, options))
            nodes.append(redis.Redis("127.0.0.1", port))
            nodes[-1].execute_command("CLUSTER ADDSLOTS", *range(half * 8192, half * 8192 + 8192))
        nodes[0].execute_command("CLUSTER MEET", "127.0.0.1", *ports[1])
        eventually(lambda: [node.cluster("INFO")["cluster_state"] for node in nodes], ["ok"] * 2)
        count_and_export(stack)
        assert sum(node.dbsize() for node in nodes) > len(POSTS)


@pytest.mark.parametrize("name", ["enable.auto.commit", "topic.auto.offset.reset", "acks"])
def test_a_kafka_option_that_would_break_the_guarantee_is_refused(stack, name):
    result = stack.run("worker", FENGXIANG_KAFKA_OPTIONS=json.dumps({name: "1"}))
    assert f"{name} cannot be changed" in result.stderr
