"""Releases the prefetch slot of a message whose acknowledgement failed.

In kombu's Redis and pgmq transports, such a message keeps its prefetch slot. A worker with one slot then
stops consuming, never detects the lost connection, and stays idle forever.
"""

from typing import Any

from kombu.transport import virtual


def patch_failed_acks(transport: Any) -> None:
    """Replace `transport.Channel`. The message may be redelivered, which the job's lock makes harmless."""
    if not issubclass(transport.Channel, virtual.Channel):
        return  # An AMQP broker counts the slots itself.

    class Channel(transport.Channel):  # type: ignore[misc]
        def basic_ack(self, delivery_tag: str, multiple: bool = False) -> None:
            try:
                super().basic_ack(delivery_tag, multiple)
            finally:
                virtual.QoS.ack(self.qos, delivery_tag)

    transport.Channel = Channel
