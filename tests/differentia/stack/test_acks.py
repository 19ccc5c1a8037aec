import kombu
import pytest
from kombu.transport.redis import Transport

from differentia.stack.acks import patch_failed_acks
from support.processes import find_free_port, is_alive, wait_until
from support.services import run_redis


@pytest.mark.services
def test_a_failed_acknowledgement_releases_its_prefetch_slot(tmp_path):
    transport, port = type("PatchedTransport", (Transport,), {}), find_free_port()
    patch_failed_acks(transport)
    with run_redis(tmp_path, port) as broker:
        connection = kombu.Connection("127.0.0.1", port=port, transport=transport)
        queue = connection.SimpleQueue("models")
        queue.channel.basic_qos(prefetch_count=1)
        queue.put({"job": 1})
        message = queue.get_nowait()
        assert not queue.channel.qos.can_consume()
        broker.kill()
        wait_until(lambda: not is_alive(broker))
    with pytest.raises(connection.connection_errors):
        message.ack()
    assert queue.channel.qos.can_consume()
    connection.collect()
