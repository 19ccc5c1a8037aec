"""Rename a model and four fields in Python only. Tables and columns keep their names."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("studies", "0003_feedback")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Part", "StudyShard"),
                migrations.AlterModelTable("studyshard", "studies_part"),
                migrations.RenameField("studyshard", "names", "group_names"),
                migrations.RenameField("studyshard", "sections", "group_results"),
                migrations.RenameField("study", "later_jobs", "related_jobs"),
                migrations.RenameField("checkedtext", "own", "is_target"),
                migrations.AlterField("studyshard", "group_names", models.JSONField(db_column="names")),
                migrations.AlterField(
                    "studyshard", "group_results", models.JSONField(db_column="sections", null=True)
                ),
                migrations.AlterField(
                    "studyshard",
                    "study",
                    models.ForeignKey(on_delete=models.CASCADE, related_name="shards", to="studies.study"),
                ),
                migrations.AlterField(
                    "study",
                    "related_jobs",
                    models.ManyToManyField(
                        db_table="studies_study_later_jobs",
                        help_text="Hypothesis tests and shard jobs.",
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                migrations.AlterField(
                    "checkedtext",
                    "is_target",
                    models.BooleanField(
                        db_column="own",
                        help_text="Whether the text, or a pair's first, is of the described group.",
                    ),
                ),
            ]
        )
    ]
