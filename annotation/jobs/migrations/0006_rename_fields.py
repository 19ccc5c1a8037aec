from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0005_endpoint_usage")]

    operations = [
        migrations.RenameModel("Chore", "PeriodicTaskSchedule"),
        migrations.RenameField("Job", "shown_to", "visible_to_role"),
        migrations.RenameField("Job", "waits", "outage_count"),
        migrations.RenameField("RunTime", "jobs", "job_count"),
        migrations.AlterField(
            "job",
            "visible_to_role",
            models.CharField(blank=True, help_text="The lowest role that may read it.", max_length=20),
        ),
        migrations.AlterField(
            "job", "checkpoint", models.JSONField(default=dict, help_text="The state from which it resumes.")
        ),
        migrations.AlterField(
            "job",
            "outage_count",
            models.PositiveIntegerField(db_default=0, default=0, help_text="Retries after an outage."),
        ),
        migrations.AlterField(
            "job",
            "sent_at",
            models.DateTimeField(blank=True, help_text="When its id was last sent.", null=True),
        ),
        migrations.AlterField(
            "job",
            "paused_until",
            models.DateTimeField(blank=True, help_text="The end of its retry backoff.", null=True),
        ),
    ]
