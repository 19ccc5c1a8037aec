import json
from collections import Counter

import pytest
from typer.testing import CliRunner

from differentia.cli.main import build_app
from inference.benchmarks.mixtures import build_mixture
from inference.errors import InputError
from support.texts import COOKING, SPORTS

CORPUS = {f"{text} ({copy})": frozenset(["sports"]) for copy in range(4) for text in SPORTS}
CORPUS |= {f"{text} ({copy})": frozenset([f"dish {copy}"]) for copy in range(10) for text in COOKING}


def test_mixture_has_the_stated_counts():
    mixture = build_mixture(CORPUS, planted_count=1, group_size=200, seed=0)
    counts = [
        Counter("sports" in CORPUS[text] for text in group) for group in (mixture.group_a, mixture.group_b)
    ]
    assert counts == [{True: 120, False: 80}, {True: 30, False: 170}]
    assert set(mixture.group_a).isdisjoint(mixture.group_b)


@pytest.mark.parametrize(("planted_count", "group_size"), [(2, 300), (1, 2000), (1, 100)])
def test_too_small_a_corpus_is_refused(planted_count, group_size):
    with pytest.raises(InputError, match="--group-size"):
        build_mixture(CORPUS, planted_count=planted_count, group_size=group_size, seed=0)


def test_command_reports_recall(tmp_path):
    path = tmp_path / "corpus.jsonl"
    path.write_text("\n".join(json.dumps({"text": text, "labels": list(x)}) for text, x in CORPUS.items()))
    options = ["--planted", "1", "--group-size", "200", "--top", "1", "--effort", "quick", "--json"]
    result = CliRunner().invoke(build_app(), ["benchmark", "mixtures", str(path), *options])
    report = json.loads(result.stdout)
    assert (report["recall"], report["recovered"]) == (1, ["sports"])
