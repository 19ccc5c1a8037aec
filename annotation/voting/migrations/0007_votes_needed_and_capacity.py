from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("voting", "0006_rename_model_fields")]

    operations = [
        migrations.RenameField("question", "votes_wanted", "votes_needed"),
        migrations.RenameField("invite", "places", "capacity"),
    ]
