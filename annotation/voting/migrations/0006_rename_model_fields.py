from typing import Any

from django.db import migrations, models

# Only the attribute names change. The columns keep theirs through `db_column`.
RENAMED_FIELDS: list[tuple[str, str, models.Field[Any, Any]]] = [
    ("campaign", "crowd_parameters", models.JSONField(db_column="trust", default=dict, editable=False)),
    (
        "campaign",
        "fitted_vote_count",
        models.PositiveIntegerField(db_column="votes_weighed", default=0, editable=False),
    ),
    ("enrolment", "confusion_matrices", models.JSONField(db_column="record", default=dict)),
    ("summary", "statistics", models.JSONField(db_column="figures")),
]


class Migration(migrations.Migration):
    dependencies = [("voting", "0005_opening_balances")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameField(model_name, str(field.db_column), name),
                migrations.AlterField(model_name, name, field),
            ]
        )
        for model_name, name, field in RENAMED_FIELDS
    ]
