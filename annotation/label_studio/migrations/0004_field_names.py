"""Renames fields and rewords help texts. The columns keep their names, so no SQL runs."""

from django.db import migrations, models

import annotation.label_studio.models


class Migration(migrations.Migration):
    dependencies = [("label_studio", "0003_guidelines")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameField("connection", "sealed_token", "encrypted_token"),
                migrations.RenameField("connection", "prompted", "is_sync_requested"),
                migrations.RenameField("project", "mark", "marker"),
                migrations.RenameField("project", "other_tasks", "unmanaged_task_count"),
                migrations.RenameField("task", "answers", "answer_count"),
                migrations.AlterField(
                    model_name="annotation",
                    name="remote_task_id",
                    field=models.BigIntegerField(
                        help_text="Null once the remote task is deleted.", null=True
                    ),
                ),
                migrations.AlterField(
                    model_name="connection",
                    name="account",
                    field=models.TextField(
                        blank=True, help_text="The e-mail address of the token’s account."
                    ),
                ),
                migrations.AlterField(
                    model_name="connection",
                    name="encrypted_token",
                    field=models.TextField(blank=True, db_column="sealed_token"),
                ),
                migrations.AlterField(
                    model_name="connection",
                    name="is_sync_requested",
                    field=models.BooleanField(
                        db_column="prompted",
                        default=False,
                        help_text="The next poll syncs without waiting for its interval.",
                    ),
                ),
                migrations.AlterField(
                    model_name="project",
                    name="active_at",
                    field=models.DateTimeField(
                        help_text="When a sync last found a changed annotation.", null=True
                    ),
                ),
                migrations.AlterField(
                    model_name="project",
                    name="changes_since",
                    field=models.DateTimeField(
                        help_text="The cursor of the incremental sync, in server time.",
                        null=True,
                    ),
                ),
                migrations.AlterField(
                    model_name="project",
                    name="lost_at",
                    field=models.DateTimeField(
                        help_text="When a sync found the remote project deleted.", null=True
                    ),
                ),
                migrations.AlterField(
                    model_name="project",
                    name="marker",
                    field=models.CharField(
                        db_column="mark",
                        default=annotation.label_studio.models.new_secret,
                        help_text="Identifies the remote project, whose description contains it.",
                        max_length=32,
                    ),
                ),
                migrations.AlterField(
                    model_name="project",
                    name="remote_created_at",
                    field=models.DateTimeField(help_text="Detects that the remote id was reused.", null=True),
                ),
                migrations.AlterField(
                    model_name="project",
                    name="server",
                    field=models.CharField(
                        blank=True,
                        help_text="The server id that scopes its account ids.",
                        max_length=40,
                    ),
                ),
                migrations.AlterField(
                    model_name="project",
                    name="unmanaged_task_count",
                    field=models.PositiveIntegerField(
                        db_column="other_tasks",
                        default=0,
                        help_text="Remote tasks that Differentia did not create.",
                    ),
                ),
                migrations.AlterField(
                    model_name="task",
                    name="answer_count",
                    field=models.IntegerField(db_column="answers", db_default=0),
                ),
                migrations.AlterField(
                    model_name="task",
                    name="key",
                    field=models.CharField(
                        db_collation="C",
                        help_text="Stored in the remote task’s meta.",
                        max_length=32,
                    ),
                ),
                migrations.AlterField(
                    model_name="task",
                    name="unconfirmed_until",
                    field=models.DateTimeField(
                        help_text="Its import may still complete until then.", null=True
                    ),
                ),
            ]
        )
    ]
