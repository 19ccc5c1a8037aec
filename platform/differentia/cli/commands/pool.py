"""The `pool` commands. They import Django models only after the database is open."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from annotation.files import ReadOptions
from differentia.cli.output import print_json
from differentia.cli.pool_support import (
    get_campaign,
    get_hypothesis,
    get_sample,
    open_pool_database,
    print_notice,
    print_row,
    select_hypotheses,
    wait_for_result,
)
from differentia.cli.read_options import add_read_options
from inference.errors import InputError

app = typer.Typer(help="Curate hypotheses and their samples.")

HypothesisArgument = Annotated[str, Argument(help="A hypothesis: its id or its wording.")]
HypothesesArgument = Annotated[
    list[str] | None, Argument(help="Hypotheses: ids or wordings.", show_default=False)
]
Search = Annotated[str, Option(help="Only those with these words.")]
Status = Annotated[str, Option(help="new, generating, voting, short, ready or retired.")]
Tag = Annotated[str, Option(help="Only those with this tag.")]
Contrast = Annotated[str | None, Option(help="The claim to which negatives are written.")]
Forbid = Annotated[list[str] | None, Option(help="Words that no generated sample may hold.")]
Tags = Annotated[list[str] | None, Option("--tag", help="Its tags.")]
Count = Annotated[int, Option(help="Samples of each kind.")]
CampaignId = Annotated[int | None, Option(help="The id of the campaign that votes on the samples.")]
SampleId = Annotated[int, Argument(help="Its id, from `pool show`.")]
Wait = Annotated[bool, Option(help="Do the work now, or leave it to the server's workers.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


@app.command("list")
def list_hypotheses(search: Search = "", status: Status = "", tag: Tag = "", json: Json = False) -> None:
    """List hypotheses with their status and sample counts."""
    with open_pool_database():
        from annotation.pool.serializers import HypothesisSerializer

        hypotheses = select_hypotheses(None, search, status, tag, allow_all=True)
        if json:
            print_json({"hypotheses": HypothesisSerializer(hypotheses, many=True).data})
            return
        for hypothesis in hypotheses:
            print_row(
                hypothesis.pk,
                hypothesis.status,
                f"{hypothesis.positives} yes",
                f"{hypothesis.negatives} no",
                f"{hypothesis.waiting} open",
                hypothesis,
            )


@app.command("show")
def show_hypothesis(hypothesis: HypothesisArgument, json: Json = False) -> None:
    """Show a hypothesis with its samples and history."""
    with open_pool_database():
        from annotation.pool.selectors.search import search_samples
        from annotation.pool.serializers import HistorySerializer, HypothesisSerializer, SampleSerializer

        row = get_hypothesis(hypothesis)
        samples = search_samples(hypothesis=row.pk)
        history = row.history.select_related("user").order_by("pk")
        if json:
            lists = {
                "samples": SampleSerializer(samples, many=True).data,
                "history": HistorySerializer(history, many=True).data,
            }
            print_json(HypothesisSerializer(row).data | lists)
            return
        print_row(f"{row} ({row.get_status_display()})")
        print_row(f"Contrast: {row.contrast or 'none'}")
        print_row(f"Forbidden: {', '.join(row.forbidden_words) or 'nothing'}.")
        for sample in samples:
            label = {True: "yes", False: "no", None: "open"}[sample.label]
            print_row(sample.pk, label, sample.verified_by or "-", sample.kind, sample)
        for change in history:
            print_row(f"{change.at:%Y-%m-%d %H:%M}", change.what, change.before, change.after)


@app.command("check")
def check_hypothesis(hypothesis: Annotated[str, Argument(help="A wording that you have in mind.")]) -> None:
    """Suggest plainer wording, forbidden words and a contrast, and point out near-duplicates."""
    with open_pool_database():
        from annotation.pool.services.advice import request_advice

        advice = request_advice(hypothesis, None)
        print_row(f"Wording: {advice.without_comparatives}")
        print_row(f"Words to forbid: {', '.join(advice.forbidden_words) or 'none'}")
        near_duplicates = wait_for_result(advice.near_duplicates_job)["near_duplicates"]
        print_row(f"Close in meaning: {'; '.join(match['text'] for match in near_duplicates) or 'none'}")
        print_row(f"Contrasts: {'; '.join(wait_for_result(advice.contrasts_job)['contrasts']) or 'none'}")


@app.command("add")
def create_hypothesis(
    hypothesis: Annotated[str, Argument(help='A claim about one text, such as "is about sports".')],
    contrast: Contrast = None,
    forbid: Forbid = None,
    tags: Tags = None,
) -> None:
    """Add a hypothesis, and print its id. `pool generate` then writes its samples."""
    with open_pool_database():
        from annotation.pool.services.hypotheses import add_hypothesis
        from inference.generation.wording import remove_comparatives

        added = add_hypothesis(
            hypothesis, None, contrast=contrast or "", forbidden_words=forbid, tags=tags or ()
        )
        if (wording := remove_comparatives(added.text)) != added.text:
            print_notice(f"Voters see one text at a time. Without comparatives it would read “{wording}”.")
        print(added.pk)


@app.command("edit")
def update_hypothesis(
    hypothesis: HypothesisArgument,
    text: Annotated[str | None, Option(help="A new wording. If it has votes, this makes a new one.")] = None,
    contrast: Contrast = None,
    forbid: Forbid = None,
) -> None:
    """Change a hypothesis, and print its id."""
    with open_pool_database():
        from annotation.pool.services.hypotheses import edit_hypothesis

        print(
            edit_hypothesis(
                get_hypothesis(hypothesis), None, text=text, contrast=contrast, forbidden_words=forbid
            ).pk
        )


@app.command("generate")
def generate_samples(
    hypotheses: HypothesesArgument = None,
    search: Search = "",
    status: Status = "",
    tag: Tag = "",
    count: Count = 15,
    campaign: CampaignId = None,
    wait: Wait = True,
) -> None:
    """Generate samples and send them to voting. After Ctrl-C, what was finished stays."""
    with open_pool_database():
        from annotation.pool.services import bulk

        selected = select_hypotheses(hypotheses, search, status, tag)
        bulk_result = bulk.apply_action(
            "generate", selected, None, count=count, campaign=get_campaign(campaign)
        )
        print_notice(str(bulk_result))
        for job in bulk_result.jobs if wait else ():
            result = wait_for_result(job, bulk_result.jobs)
            print_row(f"{job}: {result['samples']} samples kept, {result['dropped']} dropped.")


@app.command("send")
def send_samples(
    hypotheses: HypothesesArgument = None,
    search: Search = "",
    status: Status = "",
    tag: Tag = "",
    campaign: CampaignId = None,
) -> None:
    """Move the open samples of hypotheses to a campaign, which gets their later samples too."""
    with open_pool_database():
        from annotation.pool.services import bulk

        selected = select_hypotheses(hypotheses, search, status, tag)
        print_row(str(bulk.apply_action("send", selected, None, campaign=get_campaign(campaign))))


@app.command("tag")
def tag_hypotheses(
    hypotheses: HypothesesArgument = None,
    search: Search = "",
    status: Status = "",
    tag: Tag = "",
    add: Annotated[list[str] | None, Option(help="Tags to add.")] = None,
    remove: Annotated[list[str] | None, Option(help="Tags to remove.")] = None,
) -> None:
    """Add or remove tags."""
    with open_pool_database():
        from annotation.pool.services.hypotheses import change_tags

        changed = change_tags(
            select_hypotheses(hypotheses, search, status, tag), None, add=add or (), remove=remove or ()
        )
        print_row(f"Changed the tags of {changed:,}.")


@app.command("stop", help="Stop generating samples for hypotheses.")
@app.command("restore", help="Bring retired hypotheses back.")
@app.command("retire", help="Take hypotheses out of voting and training. Their samples and votes stay.")
def change_status(
    context: typer.Context,
    hypotheses: HypothesesArgument = None,
    search: Search = "",
    status: Status = "",
    tag: Tag = "",
) -> None:
    with open_pool_database():
        from annotation.pool.services import bulk

        action = str(context.command.name)
        if action == "restore" and (search or tag):
            status = "retired"
        print_row(str(bulk.apply_action(action, select_hypotheses(hypotheses, search, status, tag), None)))


@app.command("write")
def write_samples(
    hypothesis: HypothesisArgument,
    texts: Annotated[list[str], Argument(help="The samples.")],
    negative: Annotated[bool, Option("--negative", help="They are meant not to satisfy it.")] = False,
    vouch: Annotated[
        bool, Option("--vouch", help="Count them as verified by a curator, with no vote.")
    ] = False,
    campaign: CampaignId = None,
) -> None:
    """Add samples that you wrote, and print their ids."""
    with open_pool_database():
        from annotation.pool.services.samples import add_written_samples

        for sample in add_written_samples(
            get_hypothesis(hypothesis),
            texts,
            None,
            holds=not negative,
            vouched=vouch,
            campaign=get_campaign(campaign),
        ):
            print(sample.pk)


@app.command()
def discard(
    sample: SampleId,
    undo: Annotated[bool, Option("--undo", help="Restore the sample, with its label or votes.")] = False,
) -> None:
    """Take a sample out of voting, training and exports."""
    with open_pool_database():
        from annotation.pool.services.samples import discard_sample, restore_sample

        (restore_sample if undo else discard_sample)(get_sample(sample), None)


@app.command("why-not")
def explain_sample(sample: SampleId, json: Json = False) -> None:
    """Ask the model why a sample may not satisfy its hypothesis. The answer never counts as a vote."""
    with open_pool_database():
        from annotation.explanations.serializers import SampleExplanationSerializer
        from annotation.explanations.services.samples import start_sample_explanation
        from inference.explain.results import format_confidence_warning

        result = start_sample_explanation(get_sample(sample), None)
        assert result.job is not None
        wait_for_result(result.job)
        result.refresh_from_db()
        if json:
            print_json(SampleExplanationSerializer(result).data)
            return
        print_row(result.explanation)
        if result.has_reason and (warning := format_confidence_warning(result.outcome, result.plausibility)):
            print_row(f"Doubted: {warning}")


@app.command("near-misses")
def write_near_misses(hypothesis: HypothesisArgument) -> None:
    """Edit up to five verified positives so that they should no longer hold, and send them to voting."""
    with open_pool_database():
        from annotation.explanations.services.samples import start_near_misses

        result = wait_for_result(start_near_misses(get_hypothesis(hypothesis), None))
        print_row(f"Near misses sent to voting: {result['added']}.")


@app.command("brainstorm")
def brainstorm_ideas(
    count: Annotated[int, Option(help="New ideas to ask for. 0 only reviews those that wait.")] = 20,
    tag: Annotated[str, Option(help="Continue only from hypotheses with this tag.")] = "",
) -> None:
    """Have the model suggest hypotheses. In a terminal, accept or reject each with a key."""
    with open_pool_database():
        from annotation.pool.models import Idea
        from annotation.pool.services.ideas import decide_idea, start_brainstorm

        if count:
            wait_for_result(start_brainstorm(None, count, tag))
        if interactive := sys.stdin.isatty():
            print_notice("Press a to accept, r to reject, q to quit, or any other key to decide later.")
        for idea in Idea.objects.filter(accepted=None).order_by("pk"):
            print_row(idea.text)
            key = typer.getchar().lower() if interactive else ""
            if key == "q":
                break
            if key in ("a", "r"):
                decide_idea(idea, None, accept=key == "a")
                print_notice("  accepted" if key == "a" else "  rejected")


@app.command("import")
@add_read_options
def import_file(
    file: Annotated[Path, Argument(help="A table of hypothesis, text and label, or the paper's prompts.")],
    read_options: ReadOptions,
    campaign: CampaignId = None,
    preview: Annotated[bool, Option("--preview", help="Say what would happen, and change nothing.")] = False,
    json: Json = False,
) -> None:
    """Import all of a file or none of it. Importing it again adds nothing."""
    with open_pool_database(starter=False):
        from annotation.pool.import_export.parsing import read_pool_file
        from annotation.pool.import_export.preview import preview_import
        from annotation.pool.services.imports import import_pool

        pool, target = read_pool_file(file, options=read_options), get_campaign(campaign)
        result = preview_import(pool) if preview else import_pool(pool, None, campaign=target)
    for line in [*result.notes, *result.errors]:
        print_notice(line)
    if json:
        print_json(asdict(result))
    else:
        print_row(f"{'Preview of' if preview else 'Imported'} {result}")
    if result.errors:
        raise InputError(f"{result.error_count:,} rows of {result.name} must be corrected first.")


@app.command("export")
def export_file(
    file: Annotated[Path, Argument(help="It ends in .jsonl, .csv or .parquet.")],
    labelled_only: Annotated[
        bool, Option("--labelled-only", help="Only labelled samples of hypotheses in use.")
    ] = False,
) -> None:
    """Export the pool, a row a sample, with a data card beside it."""
    with open_pool_database(starter=False):
        from annotation.files.write import write_file
        from annotation.pool.import_export.data_card import render_data_card
        from annotation.pool.import_export.exports import FORMATS, export_chunks

        if (file_format := file.suffix.lower()[1:]) not in FORMATS:
            raise InputError(f"{file} must end in .jsonl, .csv or .parquet.")
        write_file(file, export_chunks(file_format, labelled_only=labelled_only))
        card = file.with_name(f"{file.name}.md")
        write_file(card, [render_data_card(file.name, labelled_only=labelled_only).encode()])
        print_row(f"Wrote {file} and its data card, {card}.")
