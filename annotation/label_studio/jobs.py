from annotation.jobs.context import JobContext
from annotation.jobs.registry import register_job, register_periodic_task
from annotation.label_studio.sync.runner import run_sync, run_sync_if_due


@register_periodic_task(5)
def poll_label_studio() -> None:
    run_sync_if_due()


@register_job("label_studio.sync")
def run_sync_job(context: JobContext, full: bool) -> dict[str, object]:
    report = run_sync(context.report_progress, full=full)
    for line in [*report.format_lines(), *report.problems]:
        context.append_log(line)
    return report.to_dict()
