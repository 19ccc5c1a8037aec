"""A labelling project from upload to download, in a browser, on a real stack with its broker and workers."""

import csv
from pathlib import Path

import httpx
from playwright.sync_api import expect

from support.clusters import copy_migrated_cluster
from support.labelling import POSITIVES, TEXTS, encode_csv, get_true_answer
from support.processes import build_environment, run_command, wait_until
from support.stack import run_stack

PASSWORD = "a long and rare phrase"
JOB_TIMEOUT = {"timeout": 300_000}
NAMES = {"sports": "is about sports", "cooking": "is about cooking"}


def test_a_project_stops_itself_and_its_file_is_as_good_as_stated(new_page, tmp_path):
    (file := tmp_path / "texts.csv").write_bytes(encode_csv([["text"], *([text] for text in TEXTS)]))
    copy_migrated_cluster(tmp_path / "data")
    with run_stack(tmp_path / "data") as stack:
        page = new_page(base_url=stack.url)
        start_project(page, stack.admin_link, file)
        page.get_by_role("button", name="Start labelling").click()
        page.wait_for_url("**/vote/*/", **JOB_TIMEOUT)
        expect(page.locator("#question")).to_be_visible()

        cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
        headers = {"X-CSRFToken": page.locator("body").get_attribute("data-csrf")}
        with httpx.Client(
            base_url=f"{stack.url}/api/", cookies=cookies, headers=headers, timeout=60, trust_env=False
        ) as api:
            page.goto("/labelling/1/")
            work_url = f"work/{api.get('labelling-projects/1/').json()['campaign']}/"
            wait_until(lambda: submit_screens(api, work_url, 5)["answered"] >= 30, 300)
            stack.get_child_process("short").kill()
            wait_until(lambda: submit_screens(api, work_url, 1000)["state"] == "closed", 300)
            expect(page.get_by_text("Asking has stopped for every hypothesis")).to_be_visible(**JOB_TIMEOUT)
            page.reload()
            with page.expect_download() as download:
                page.get_by_role("link", name="CSV", exact=True).click()
            codes = api.get("labelling-projects/1/").json()["codes"]
            predictions = api.post(
                "labelling-projects/1/predict/", json={"texts": ["The striker won the final."]}
            )

        for code in codes:
            f1 = compute_f1(Path(download.value.path()), code["name"])
            assert code["quality"]["f1"]["low"] <= f1 <= code["quality"]["f1"]["high"]
            assert code["status"] == "target_met"
        assert predictions.json()["predictions"][0]["sports"]["label"] == "yes"
        web = stack.get_child_process("web")
        libraries = [area.path for process in (web, *web.children()) for area in process.memory_maps()]
        assert not [path for path in libraries if "/torch/" in path or "/onnxruntime/" in path]
        stack.run_command("backup", tmp_path / "backup.zip")

    copy_migrated_cluster(tmp_path / "restored")
    restored = build_environment(tmp_path / "restored")
    run_command(restored, "restore", tmp_path / "backup.zip")
    run_command(restored, "label", file, "--project", 1, "-o", tmp_path / "labelled.csv")
    assert compute_f1(tmp_path / "labelled.csv", "sports") > 0.9


def start_project(page, admin_link, file):
    page.goto(admin_link)
    page.get_by_label("New password", exact=True).fill(PASSWORD)
    page.get_by_label("New password confirmation").fill(PASSWORD)
    page.get_by_role("button", name="Save and sign in").click()
    page.get_by_role("link", name="Labelling", exact=True).click()
    page.get_by_role("link", name="New project").click()
    page.get_by_role("link", name="Upload a file").click()
    page.get_by_label("File", exact=True).set_input_files(file)
    page.get_by_role("button", name="Upload").click()
    page.get_by_role("link", name="Label its texts").click()
    page.get_by_label("Hypotheses").fill("\n".join(f"{name}: {text}" for name, text in NAMES.items()))


def submit_screens(api, work_url, max_count):
    """Answer until no question is on offer. Return the last assignment."""
    assignment = api.post(f"{work_url}next/").json()
    for _ in range(max_count):
        if not (questions := assignment["questions"]):
            break
        answers = [
            {
                "lease": question["lease"],
                "choice": get_true_answer(*(part["text"] for part in question["parts"])),
            }
            for question in questions
            if question["screen"] == questions[0]["screen"]
        ]
        assignment = api.post(f"{work_url}answer-screen/", json={"answers": answers}).json()
    return assignment


def compute_f1(path, name):
    with path.open(encoding="utf-8-sig") as file:
        predicted = {row["text"] for row in csv.DictReader(file) if row[f"{name}_label"] == "yes"}
    expected = POSITIVES[NAMES[name]]
    return 2 * len(predicted & expected) / (len(predicted) + len(expected))
