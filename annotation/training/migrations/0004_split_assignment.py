from django.db import migrations, models


class Migration(migrations.Migration):
    """Renames a model and a field. The table and its column keep their names."""

    dependencies = [("training", "0003_feedback")]

    operations = [
        migrations.AlterModelTable("placement", "training_placement"),
        migrations.AlterField("placement", "part", models.CharField(db_column="part", max_length=20)),
        migrations.RenameField("placement", "part", "split"),
        migrations.RenameModel("Placement", "SplitAssignment"),
    ]
