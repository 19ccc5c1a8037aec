from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("voting", "0001_initial")]

    operations = [
        migrations.AddIndex(
            model_name="question",
            index=models.Index(
                condition=models.Q(("erased_at__isnull", False)), fields=["id"], name="question_erased"
            ),
        ),
    ]
