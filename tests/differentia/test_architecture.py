"""Rules for the whole source tree that import-linter's contracts do not cover."""

import re
from graphlib import TopologicalSorter
from importlib import import_module

import grimp

from inference.settings import PREFIX, EnvironmentSettings, PromptSettings, RoleSettings
from support.processes import ROOT

SOURCE_PATHS = [
    path for root in ("platform", "annotation", "inference") for path in (ROOT / root).rglob("*.py")
]


def test_no_modules_import_each_other_in_a_cycle():
    # The graph includes function-level and TYPE_CHECKING imports.
    graph = grimp.build_graph("differentia", "annotation", "inference", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "annotation.jobs.models" in imports["annotation.jobs.services"]
    TopologicalSorter(imports).prepare()  # Raises CycleError, which lists the modules of a cycle.


def test_only_typed_settings_read_environment_variables():
    assert [path for path in SOURCE_PATHS if re.search(r"environ\.get\(|getenv\(", path.read_text())] == []


def list_declared_variables():
    for path in SOURCE_PATHS:
        if "(EnvironmentSettings):" in path.read_text():
            import_module(".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("platform."))
    for settings_class in EnvironmentSettings.__subclasses__():
        if not settings_class.__module__.startswith(("differentia.", "annotation.", "inference.")):
            continue  # A class that another test defines.
        prefix = f"{PREFIX}<ROLE>_" if settings_class in {RoleSettings, PromptSettings} else PREFIX
        for name, field in settings_class.model_fields.items():
            if not field.exclude:
                yield field.validation_alias or prefix + name.upper()


def test_the_manual_lists_exactly_the_declared_settings():
    page = (ROOT / "docs" / "settings.md").read_text().partition("## Docker Compose")[0]
    first_cells = re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)
    documented_variables = set(re.findall(r"`(.*?)`", " ".join(first_cells)))
    # huggingface_hub reads HF_TOKEN itself.
    assert sorted(documented_variables) == sorted([*list_declared_variables(), "HF_TOKEN"])
