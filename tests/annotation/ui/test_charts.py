from xml.etree import ElementTree

import pytest

from annotation.ui import charts

MARKUP = '"><script>alert(1)</script>'


@pytest.mark.parametrize(
    "chart",
    [
        charts.render_bar_chart([(MARKUP, 2)]),
        charts.render_line_chart({MARKUP: [(0, 1), (1, 2)], "other": [(0, 0)]}, MARKUP),
    ],
)
def test_names_are_escaped(chart):
    tree = ElementTree.fromstring(chart)
    assert MARKUP in "".join(tree.itertext())
    assert tree.find(".//script") is None


@pytest.mark.parametrize("points", [[(1, 0)], [(1, 5), (2, 5)], [(1, -3), (2, float("nan")), (3, 1e9)]])
def test_every_point_lies_within_the_chart(points):
    markers = list(ElementTree.fromstring(charts.render_line_chart({"line": points}, "Title")).iter("circle"))
    assert markers
    assert all(0 <= float(marker.get("cy")) <= charts.HEIGHT for marker in markers)
