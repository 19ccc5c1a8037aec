from django.db import migrations


class Migration(migrations.Migration):
    """The table held only embeddings, which the cache directory keeps."""

    dependencies = [("pool", "0001_initial")]

    operations = [migrations.DeleteModel(name="Meaning")]
