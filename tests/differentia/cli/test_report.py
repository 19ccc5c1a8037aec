"""Every output shows a result's hierarchy, overlaps, intervals and power."""

import re
from dataclasses import replace

import pytest

from differentia.cli.report import print_study
from inference.describe.results import Comparison, Description
from inference.studies.renderable import NamedComparison, RenderableStudyResult
from inference.studies.results import GroupResult


@pytest.fixture
def study():
    broad = Description(
        *("complains", "a", 0.8, (0.75, 0.85), 0.001, 0.62, 0.004, True, "model", False, [], [], [], []),
        interval_a=(0.58, 0.66),
        interval_b=(0.001, 0.015),
        base_a=1200,
        base_b=500,
    )
    narrow = replace(
        broad, text="wants a refund", parent="complains", overlaps={"complains": 0.95, "is rude": 0.4}
    )
    comparison = Comparison(
        *(
            [broad, replace(broad, text="is rude"), narrow],
            [],
            2400,
            1000,
            0.91,
            0,
            {},
            ["Group B is small."],
        ),
        explained_accuracy=0.87,
        detectable_shares=[0.04, 0.015],
    )
    return RenderableStudyResult("compare", [GroupResult("unhappy", "happy", comparison)])


def test_the_terminal_the_report_and_the_notebook_give_the_same_figures(study, capsys):
    print_study(study)
    for output in (capsys.readouterr().out, study.to_html(), NamedComparison.from_study(study)._repr_html_()):
        for expected in ("58%–66%, n=1,200", "0.4%", "0.1%–1.5%, n=500", "40% also fit “is rude”"):
            assert expected in output
        assert re.search("accuracy of 87%.*classifier.*91%.*as small as 4% against 1.5%", output, re.DOTALL)
        assert "95% also fit" not in output


def test_a_narrower_description_is_nested_under_its_parent(study, capsys):
    print_study(study)
    assert re.findall(r"(?m)^ *[\d.]+\. .*", capsys.readouterr().out) == [
        " 1. complains",
        "    1.1. wants a refund",
        " 2. is rude",
    ]
    elements = re.findall(r'<h3>(.*)</h3>|<div class="(f-narrower)">', study.to_html())
    assert list(map("".join, elements)) == ["complains", "f-narrower", "wants a refund", "is rude"]
    assert "“happy” is small." in study.to_html()


def test_the_table_has_the_same_figures(study):
    row = study.to_rows()[-1]
    assert (row["parent"], row["overlaps"]) == ("complains", "complains: 0.95; is rude: 0.40")
    assert (row["share_in_group_low"], row["share_in_other_high"], row["share_in_other_base"]) == (
        0.58,
        0.015,
        500,
    )
    assert (row["explained_accuracy"], row["detectable_share_larger"]) == (0.87, 0.04)
