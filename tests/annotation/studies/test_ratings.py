from annotation.files import read_table
from annotation.voting.models import Campaign, Question
from annotation.voting.services.campaigns import update_campaign
from annotation.voting.services.votes import record_vote

HEADER = "task,system,rank,description,reference"
ROWS = [
    ("t1", "ours", 1, "is about sport", "is about sports"),
    ("t1", "theirs", 1, "is long", "is about sports"),
    ("t1", "theirs", 2, "is about sport", "is about sports"),
    ("t2", "ours", 1, "is about baking", "is about cooking"),
    ("t2", "theirs", 6, "is about food", "is about cooking"),
]
RATINGS = {"is about sport": "A", "is long": "D", "is about baking": "B", "is about food": "A"}


def test_outputs_are_rated_blind_and_counted_by_system(
    api_as, client_as, build_csv_file, make_user, read_download
):
    api = api_as("analyst")
    rating_round = api.post(
        "/api/rating-rounds/", {"file": build_csv_file(ROWS, HEADER)}, format="multipart"
    ).json()
    update_campaign(
        Campaign.objects.get(pk=rating_round["campaign"], status="pending"),
        status="open",
        votes_per_question=1,
    )
    worker = make_user("crowdworker")
    assert Question.objects.count() == 4
    for question in Question.objects.all():
        assert set(question.subject) == {"description", "reference"}
        record_vote(question, worker, RATINGS[question.subject["description"]])

    url = f"/api/rating-rounds/{rating_round['id']}/"
    counts = [
        (system["top_1_a"], system["top_5_a"], system["top_5_a_or_b"])
        for system in api.get(url).json()["systems"]
    ]
    assert counts == [(1, 1, 2), (0, 1, 1)]
    assert read_table(read_download(api.get(f"{url}rows/")), "a.csv").get_column("rating") == list("ADABA")
    assert "3 of 3" in client_as(api.user).get(f"/checks/ratings/{rating_round['id']}/").text
    assert api_as("analyst").get(url).status_code == 404
    assert api.delete(url).status_code == 204
    assert [(question.subject, question.votes.count()) for question in Question.objects.all()] == [
        ({}, 1)
    ] * 4


def test_a_bad_rank_names_its_line_and_sends_nothing(client_as, build_csv_file):
    file = build_csv_file([*ROWS, ("t2", "ours", 1.5, "is odd", "is about cooking")], HEADER)
    assert (
        "line 7: a rank is a whole number"
        in client_as("analyst").post("/checks/ratings/", {"file": file}).text
    )
    assert not Question.objects.exists()
