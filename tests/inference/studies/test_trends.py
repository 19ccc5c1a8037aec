from inference.describe.options import Options
from inference.describe.results import Description
from inference.progress import ignore_progress
from inference.runtime import get_base_models
from inference.studies.grouping import RowGrouping
from inference.studies.trends import MIN_SAMPLE_SIZE, compute_trends
from support.texts import COOKING, SPORTS


def compute_shares(text, is_exact, texts, periods, **options):
    description = Description(text, "a", 0.9, (0.8, 1), 0, 0.9, 0.1, True, "model", is_exact, [], [], [], [])
    grouping = RowGrouping("shift", periods, periods=periods)
    return compute_trends(
        [description], texts, grouping, Options(**options), get_base_models(), ignore_progress
    )[text]


def test_a_judged_description_is_scored_on_a_sample_of_each_period_in_chronological_order():
    shares = compute_shares(
        "is about sports", False, SPORTS[:10] * 30 + COOKING[:10], ["10"] * 300 + ["2"] * 10
    )
    assert [(share.period, share.texts) for share in shares] == [("2", 10), ("10", MIN_SAMPLE_SIZE // 2)]
    assert shares[0].interval[1] < shares[1].interval[0]


def test_an_exact_rule_counts_every_row_or_every_distinct_text():
    texts, periods = ["www.example.org"] * 900 + ["no link"] * 100, ["2024"] * 1000
    for deduplicate, expected in ((False, (0.9, 1000)), (True, (0.5, 2))):
        (share,) = compute_shares("contains a link", True, texts, periods, deduplicate=deduplicate)
        assert (share.share, share.texts) == expected
