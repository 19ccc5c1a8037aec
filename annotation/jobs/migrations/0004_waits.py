from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0003_run_time")]

    operations = [
        migrations.AddField(
            model_name="job",
            name="waits",
            field=models.PositiveIntegerField(
                db_default=0, default=0, help_text="How often it met an outage."
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="paused_until",
            field=models.DateTimeField(blank=True, help_text="Its next try after an outage.", null=True),
        ),
    ]
