import io
import tarfile

import pytest
from django.urls import reverse
from huggingface_hub import ModelCard

from annotation.registry.export import export_to_directory
from annotation.registry.selectors import get_active_versions
from annotation.registry.services import promote_version
from inference.errors import InputError
from support.forms import get_form_data


def test_an_admin_promotes_and_rolls_back_in_one_click(client_as, make_version):
    admin, version = client_as("admin"), make_version()
    assert "Promote anyway" in admin.get(version.get_absolute_url()).text

    page = admin.post(f"/models/{version.pk}/promote/", follow=True)
    assert get_active_versions() == {"verifier": version}
    assert "Roll back" in page.text and f"by {admin.user}" in page.text
    assert "CA &lt;b&gt;" in page.text

    admin.post(f"/models/{version.pk}/roll-back/")
    assert get_active_versions() == {}


def test_the_api_promotes_and_rolls_back(api_as, make_version):
    admin, version = api_as("admin"), make_version()
    url = f"/api/models/{version.pk}/"
    assert admin.post(f"{url}roll-back/").status_code == 400
    assert admin.post(f"{url}promote/").data["active"]
    assert not admin.post(f"{url}roll-back/").data["active"]
    admin.post(f"{url}promote/")
    assert admin.post("/api/models/use-base/", {"role": "nothing"}).status_code == 400
    assert admin.post("/api/models/use-base/", {"role": "verifier"}).status_code == 204
    assert not admin.get(url).data["active"]


def test_a_curator_can_read_but_not_promote_or_export(client_as, api_as, make_version):
    path = f"/models/{make_version().pk}/"
    for client, url in ((client_as("curator"), path), (api_as("curator"), f"/api{path}")):
        assert client.get(url).status_code == 200
        responses = [
            client.post(f"{url}promote/"),
            client.post(f"{url}roll-back/"),
            client.get(f"{url}export/"),
        ]
        assert [response.status_code for response in responses] == [403] * 3


@pytest.mark.parametrize(("url", "queries"), [("/models/", 7), ("/api/models/", 5)])
def test_lists_make_a_fixed_number_of_queries(
    client_as, make_version, django_assert_max_num_queries, url, queries
):
    admin = client_as("admin")
    for _ in range(10):
        admin.post(f"/models/{make_version().pk}/promote/")
    with django_assert_max_num_queries(queries):
        assert admin.get(url).status_code == 200


def test_the_download_and_the_directory_hold_the_files_and_a_model_card(api_as, make_version, tmp_path):
    version, directory = make_version(), tmp_path / "out"
    export_to_directory(version, directory)
    response = api_as("admin").get(f"/api/models/{version.pk}/export/")
    with tarfile.open(fileobj=io.BytesIO(b"".join(response.streaming_content))) as archive:
        files = {member.name.partition("/")[2]: archive.extractfile(member).read() for member in archive}

    assert files == {path.name: path.read_bytes() for path in directory.iterdir()}
    assert files["model.safetensors"] == b"weights 0"
    card = ModelCard.load(directory / "README.md")
    assert card.data.base_model == "owner/model"
    assert "| 0.900 | 0.950 |" in card.text
    with pytest.raises(InputError, match="not an empty directory"):
        export_to_directory(version, directory)


def test_a_stale_page_does_not_replace_a_newer_promotion(client_as, make_version):
    admin, (first, second) = client_as("admin"), (make_version(), make_version())
    stale_data = get_form_data(admin.get(first.get_absolute_url()), "expected_state")
    promote_version(second)
    for url in (f"{first.get_absolute_url()}promote/", reverse("registry:use_base")):
        response = admin.post(url, stale_data | {"role": "verifier"})
        assert response.status_code == 409
        assert f"Model in use: was “the base model”, is now “{second}”." in response.text
    assert get_active_versions() == {"verifier": second}


def test_a_version_shows_each_hypothesis_and_its_changed_samples_to_curators(client_as, api_as, make_version):
    version = make_version()
    result = {"hypothesis": "is about <sports>", "active": 0.612, "candidate": 0.934}
    result |= {"fixed_count": 3, "broken_count": 1}
    result["changed"] = [{"text": "A late penalty.", "holds": True, "is_fixed": True}]
    version.measures[0] |= {"hypotheses": [result], "unmeasured": ["is about knitting"]}
    version.save()
    for role in ("analyst", "curator"):
        page = client_as(role).get(version.get_absolute_url()).text
        assert all(
            fragment in page
            for fragment in ("is about &lt;sports&gt;", "0.612", "0.934", "is about knitting")
        )
        for text in (page, api_as(role).get(f"/api/models/{version.pk}/").text):
            assert ("A late penalty." in text) == (role == "curator")
