import json
from dataclasses import asdict, dataclass
from zipfile import ZipFile

from inference.errors import InputError

FORMAT = 1
MANIFEST = "manifest.json"
TABLES = "tables/"
STORED_FILES = "files/"
SECRET_KEY = "secret_key"


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: int


@dataclass(frozen=True)
class Manifest:
    """The field names of this class and of Table are the keys of manifest.json."""

    version: str
    created: str
    migrations: list[tuple[str, str]]
    tables: list[Table]
    sequences: dict[str, int]
    files: int

    @property
    def row_count(self) -> int:
        return sum(table.rows for table in self.tables)

    def save(self, archive: ZipFile) -> None:
        archive.writestr(MANIFEST, json.dumps({"format": FORMAT, **asdict(self)}, indent=2))

    @classmethod
    def read_archive(cls, archive: ZipFile) -> Manifest:
        try:
            fields = json.loads(archive.read(MANIFEST))
            format_version = fields.pop("format")
            if format_version == FORMAT:
                fields["migrations"] = [(app, name) for app, name in fields["migrations"]]
                fields["tables"] = [Table(**table) for table in fields["tables"]]
                return cls(**fields)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{archive.filename} is not a backup of Differentia.") from error
        raise InputError(f"{archive.filename} was made by a later release. Upgrade Differentia first.")
