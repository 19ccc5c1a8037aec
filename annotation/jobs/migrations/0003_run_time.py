from django.db import migrations, models

SO_FAR = """
INSERT INTO jobs_runtime (kind, jobs, seconds)
SELECT kind, count(*), coalesce(extract(epoch FROM sum(finished_at - started_at)), 0)
FROM jobs_job WHERE status = 'done' GROUP BY kind
"""


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_resumed_from")]

    operations = [
        migrations.CreateModel(
            name="RunTime",
            fields=[
                ("kind", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("jobs", models.PositiveBigIntegerField(default=0)),
                ("seconds", models.FloatField(default=0)),
            ],
        ),
        migrations.RunSQL(SO_FAR, migrations.RunSQL.noop),
    ]
