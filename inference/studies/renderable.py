"""The results that the public Python functions return, which render themselves as tables and as HTML."""

from dataclasses import dataclass, replace
from typing import Any, Self

from inference.describe.results import Comparison
from inference.studies.report import render_for_notebook, render_report
from inference.studies.results import GroupResult, StudyResult
from inference.studies.summary import iterate_summary_rows


@dataclass(frozen=True)
class RenderableStudyResult(StudyResult):
    """The result of `audit`, `shift` and `clusters`."""

    def to_rows(self) -> list[dict[str, Any]]:
        """Return one row for each description and shortcut, as input for `pandas.DataFrame`."""
        return list(iterate_summary_rows(self))

    def to_html(self, title: str = "") -> str:
        """Return a self-contained HTML report. The default `title` names the study type."""
        return render_report(self, title)

    def _repr_html_(self) -> str:
        return render_for_notebook(self)


@dataclass(frozen=True)
class NamedComparison(Comparison):
    """The result of `describe`: a comparison with the names of its two groups."""

    name_a: str = "Group A"
    name_b: str = "Group B"

    @classmethod
    def from_study(cls, result: StudyResult) -> Self:
        """Convert a `result` that has exactly one group."""
        (group_result,) = result.groups
        comparison = replace(group_result.comparison, notes=result.notes + group_result.comparison.notes)
        return cls(**vars(comparison), name_a=group_result.name, name_b=group_result.against)

    def to_rows(self) -> list[dict[str, Any]]:
        """Return one row for each description, as input for `pandas.DataFrame`."""
        return self._to_study_result().to_rows()

    def to_html(self, title: str = "") -> str:
        """Return a self-contained HTML report."""
        return self._to_study_result().to_html(title)

    def _repr_html_(self) -> str:
        return self._to_study_result()._repr_html_()

    def _to_study_result(self) -> RenderableStudyResult:
        return RenderableStudyResult("compare", [GroupResult(self.name_a, self.name_b, self)])
