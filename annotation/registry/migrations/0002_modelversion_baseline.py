from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("registry", "0001_initial")]

    operations = [
        migrations.RenameField("modelversion", "rival", "baseline"),
        migrations.AlterField(
            "modelversion",
            "measures",
            models.JSONField(default=list, help_text="Its scores and the baseline's, on held-out data."),
        ),
    ]
