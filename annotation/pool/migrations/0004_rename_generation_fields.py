from django.db import migrations, models
from django.db.migrations.operations.base import Operation


def rename_field(old_name: str, new_name: str, help_text: str = "") -> list[Operation]:
    field: models.Field[int, int] = models.PositiveSmallIntegerField(
        db_column=old_name, default=0, help_text=help_text
    )
    return [
        migrations.AlterField("hypothesis", old_name, field),
        migrations.RenameField("hypothesis", old_name, new_name),
    ]


class Migration(migrations.Migration):
    """Renames three fields and a model. Their columns and table keep their names."""

    dependencies = [("pool", "0003_exact_wording_and_upload_options")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                *rename_field("positives_wanted", "target_positive_count"),
                *rename_field("negatives_wanted", "target_negative_count"),
                *rename_field(
                    "top_ups_left",
                    "retries_remaining",
                    help_text="Rounds of generation that may start automatically.",
                ),
                migrations.AlterModelTable("sweep", "pool_sweep"),
                migrations.RenameModel("Sweep", "CounterWatermark"),
            ]
        )
    ]
