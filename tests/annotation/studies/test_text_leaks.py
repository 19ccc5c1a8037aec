"""Search every GET response, for every role and study type, for the texts of private data sets."""

import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver

from annotation.studies.core.config import CONFIG_CLASSES
from annotation.studies.services.checks import start_check
from annotation.studies.services.datasets import update_resource, upload_dataset
from annotation.studies.services.studies import start_hypothesis_test, start_scoring, start_study

ROUTE_PARAMETER = re.compile(r"\(\?P<\w+>[^)]*\)|<(?:\w+:)?\w+>")
COLUMNS = {"compare": "label", "audit": "label", "shift": "year", "clusters": "label", "score": "score"}


def list_routes(patterns, prefix="/"):
    for pattern in patterns:
        route = prefix + ROUTE_PARAMETER.sub("{id}", str(pattern.pattern)).strip("^$")
        yield from list_routes(pattern.url_patterns, route) if isinstance(pattern, URLResolver) else [route]


def find_markers(value):
    """Return the markers in `value`. Each text starts with a marker of its own."""
    return set(re.findall(r"secret[a-z]+\d+", str(value)))


def fetch_markers(client, url):
    response = client.get(url)
    return find_markers(b"".join(response.streaming_content) if response.streaming else response.content)


@pytest.fixture
def create_shared_study(owner, messages, build_csv_file, exact_rules_only, run_jobs):
    def create_study(study_type):
        rows = [(*row[:3], f"secret{study_type}{index} {row[3]}") for index, row in enumerate(messages[:120])]
        parameters = {"tool": study_type, "column": COLUMNS[study_type]}
        study = start_study(
            upload_dataset(owner, build_csv_file(rows)),
            owner,
            parameters | {"a": "spam" * (study_type == "compare")},
        )
        run_jobs()
        study.refresh_from_db()
        update_resource(study, owner, shared=True)
        return study

    return create_study


# With the sequences reset, the ids from 1 to 6 reach every study, data set, scoring, check and campaign.
@pytest.mark.django_db(transaction=True, reset_sequences=True)
def test_no_response_holds_more_than_the_example_texts(create_shared_study, owner, client_as, run_jobs):
    examples = set()
    for study_type in CONFIG_CLASSES:
        study = create_shared_study(study_type)
        group = study.parsed_result.groups[0].name
        start_hypothesis_test(study, owner, "includes a URL", group)
        run_jobs()
        study.refresh_from_db()
        start_check(study, owner, description="includes a URL", group=group, notice_accepted=True)
        start_scoring(study, owner, "includes a URL")
        run_jobs()
        for group_result in study.parsed_result.groups:
            examples |= find_markers(
                [(item.examples, item.counter_examples, item.misses) for item in group_result.tested]
            )
            examples |= find_markers([shortcut.against for shortcut in group_result.shortcuts])

    routes = [route for route in list_routes(get_resolver().url_patterns) if route != "/api/schema/"]
    routes += [
        f"{route}?format={name}" for route in routes if route.endswith("/export/") for name in ("csv", "json")
    ]
    urls = sorted({route.replace("{id}", str(pk)) for route in routes for pk in range(1, 7)})
    clients = {"anonymous": Client()} | {
        role: client_as(role) for role in ("crowdworker", "analyst", "curator")
    }
    for role, client in clients.items():
        markers = {url: fetch_markers(client, url) for url in urls}
        allowed = examples if role in ("analyst", "curator") else set()
        assert {
            url: len(url_markers - allowed) for url, url_markers in markers.items() if url_markers - allowed
        } == {}, role
        assert set().union(*markers.values()) == allowed, role
    assert len(fetch_markers(client_as(owner), "/studies/4/") - examples) > 40


def test_the_share_dialog_and_each_download_state_how_many_texts_they_hold(
    create_shared_study, owner, client_as
):
    study = create_shared_study("clusters")
    url, text_counts = study.get_absolute_url(), {}
    for client in (client_as(owner), client_as("analyst")):
        page = client.get(url).text
        for name in ("html", "csv", "json"):
            text_counts[name] = len(fetch_markers(client, f"{url}export/?format={name}"))
            assert re.search(rf'format={name}">.*· {text_counts[name]} texts', page)
        report = b"".join(client.get(f"{url}export/").streaming_content).decode()
        assert f"quotes {text_counts['html']} of the texts" in report
        assert client.get(f"/api{url}").json()["result"]["text_count"] == text_counts["json"]
        assert (text_counts["json"] == 120) == (client.user == owner)

    update_resource(study, owner, shared=False)
    assert f"and the {text_counts['json']} example texts" in client_as(owner).get(url).text
    assert "the texts of all 120 rows" in client_as(owner).get(study.dataset.get_absolute_url()).text
