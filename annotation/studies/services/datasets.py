"""Create, rename and share data sets."""

from collections.abc import Sequence

from annotation.accounts.models import User
from annotation.files import DEFAULT_OPTIONS, ChunkedTable, Readable, ReadOptions, Table, read_chunks
from annotation.studies import tables
from annotation.studies.column_profiles import build_profiles
from annotation.studies.models import Dataset, Study
from annotation.studies.permissions import require_manager
from inference.paths import get_fixtures_directory


def upload_dataset(
    owner: User,
    file: Readable,
    other_file: Readable | None = None,
    *,
    name: str = "",
    options: ReadOptions = DEFAULT_OPTIONS,
) -> Dataset:
    """Read `file`, joined with `other_file` if given, and store it. Raises InputError for a bad file."""
    table = read_chunks(file, options=options)
    return _create_dataset(
        owner,
        tables.join_tables(table, read_chunks(other_file, options=options)) if other_file else table,
        name,
    )


def create_dataset_from_groups(
    owner: User, group_a: Sequence[str], group_b: Sequence[str], name: str = ""
) -> Dataset:
    """Store two lists of texts as a data set with the columns `group` and `text`."""
    cells = [["A"] * len(group_a) + ["B"] * len(group_b), [*group_a, *group_b]]
    table = Table("Two groups", ["group", "text"], cells, range(1, len(cells[0]) + 1), "item")
    return _create_dataset(owner, ChunkedTable([table]), name)


def create_example_dataset(owner: User) -> Dataset:
    """Store a copy of the bundled example."""
    table = read_chunks(get_fixtures_directory() / "examples" / "support_tickets.csv")
    return _create_dataset(owner, table, "Support tickets (a model-written example)")


def update_resource(resource: Dataset | Study, user: User, **fields: object) -> None:
    """Set the `name` or `shared` of a data set or study. Raises PermissionDenied for a non-manager."""
    require_manager(resource, user)
    for field, value in fields.items():
        setattr(resource, field, value)
    resource.save(update_fields=list(fields))


def _create_dataset(owner: User, table: ChunkedTable, name: str) -> Dataset:
    dataset = Dataset(
        owner=owner,
        name=(name or table.name)[:200],
        rows=len(table),
        columns=build_profiles(table),
        preview=tables.build_preview(table),
        unit=table.unit,
        notes=table.notes,
        file=tables.store_table(table),
    )
    try:
        dataset.save()
    except Exception:
        # Without a row that references the file, nobody could delete its texts.
        dataset.file.delete(save=False)
        raise
    return dataset
