"""Random texts and files. They differ at every run, so that they miss every cache."""

import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from annotation.files import write_rows
from inference.paths import get_data_directory

NOUNS_BY_TOPIC = {
    "garden": ["hedge", "lawn", "rose bed", "greenhouse", "compost heap", "apple tree"],
    "car": ["clutch", "gearbox", "front tyre", "windscreen", "brake light", "exhaust"],
}
TEMPLATES = [
    "The {} has needed care since last week, and order {} has not come",
    'They called the {} "as good as new" on invoice {}',
    "Could someone from the café look at the {} before day {}?",
    "We paid for the {} twice, so please refund {} pounds",
]


def generate_sentence(topic: str = "garden") -> str:
    return random.choice(TEMPLATES).format(random.choice(NOUNS_BY_TOPIC[topic]), random.randrange(10**9))


def generate_text_rows(count: int) -> Iterator[tuple[int, str, str]]:
    """Yield `count` rows of (year, topic, text)."""
    for number in range(count):
        topic = list(NOUNS_BY_TOPIC)[number % 2]
        yield 2023 + number % 2, topic, generate_sentence(topic)


def write_texts_file(count: int) -> Path:
    return write_table_file("texts", ["year", "topic", "text"], generate_text_rows(count))


def write_table_file(name: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    write_rows(path := get_data_directory() / f"{name}.csv", columns, rows)
    return path
