import os
import time
from datetime import timedelta

from django.db import connection, transaction

from annotation.db import staging
from annotation.jobs import jobs
from annotation.jobs.registry import register_job, register_periodic_task
from annotation.voting.imports import questions
from annotation.voting.services.questions import insert_questions

# The recovery of production, with shorter intervals.
register_periodic_task(1)(jobs.recover_jobs)
jobs.RESEND_AFTER = timedelta(seconds=3)


def create_questions_slowly(campaign, specs):
    insert_questions(campaign, specs)
    time.sleep(0.1)


# Imports are slowed down, so that a fault can interrupt one.
staging.BATCH_SIZE, questions.insert_questions = 10, create_questions_slowly


@register_job("fault_injection.short")
@register_job("fault_injection.models", queue="models")
@register_job("fault_injection.training", queue="training")
def run_steps(context, steps):
    for step in range(context.checkpoint.get("done", 0), steps):
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(
                "INSERT INTO fault_injection_step VALUES (%s, %s, %s)", [context.job.pk, step, os.getpid()]
            )
            time.sleep(0.1)
            context.save_checkpoint({"done": step + 1})
