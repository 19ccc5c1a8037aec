from rest_framework import serializers

from annotation.jobs.models import Job


class JobSerializer(serializers.ModelSerializer[Job]):
    class Meta:
        model = Job
        fields = [
            *["id", "kind", "title", "status", "finished", "progress", "message", "seconds_left"],
            *["waiting_reason", "result", "error", "log", "url", "created_at", "started_at", "finished_at"],
            "endpoint_usage",
        ]
        read_only_fields = fields
