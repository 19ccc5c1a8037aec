import pytest
from django.db import OperationalError, connection
from django.test import Client

from annotation.accounts.models import Token, User
from annotation.accounts.password_links import build_password_link
from annotation.accounts.services import create_user, ensure_first_admin, update_user
from inference.errors import InputError

PASSWORD = "a long and rare phrase"


def choose_password(link):
    client = Client()
    form_url = client.get(link).url
    return client, client.post(form_url, {"new_password1": PASSWORD, "new_password2": PASSWORD}, follow=True)


def post_credentials(username, password):
    return Client().post("/sign-in/", {"username": username, "password": password})


def test_the_first_admin_has_no_password_until_the_link_is_followed(db):
    link = ensure_first_admin()
    assert not User.objects.get(username="admin", role="admin").has_usable_password()

    client, response = choose_password(link)

    assert response.redirect_chain[-1][0] == "/"
    assert client.get("/people/").status_code == 200
    assert ensure_first_admin() is None
    assert "no longer works" in Client().get(link).text


def test_usernames_are_case_insensitive(db):
    choose_password(ensure_first_admin())
    assert post_credentials("Admin", PASSWORD).status_code == 302
    with pytest.raises(InputError, match="taken"):
        create_user("ADMIN", "analyst")


def test_failed_sign_ins_lock_the_username_in_any_letter_case(db):
    choose_password(ensure_first_admin())
    for name in ["admin", "Admin", "ADMIN", "aDmin"] * 2:
        post_credentials(name, "wrong password")
    assert post_credentials("admiN", PASSWORD).status_code == 429


def test_an_admin_creates_a_user_who_then_chooses_a_password(client_as):
    response = client_as("admin").post("/people/", {"username": "newcomer", "role": "curator"})
    choose_password(response.context["link"])
    assert User.objects.get(username="newcomer", role="curator").check_password(PASSWORD)


def test_the_last_admin_cannot_be_deactivated(make_user):
    admin = make_user("admin")
    with pytest.raises(InputError, match="only admin"):
        update_user(admin, role="admin", is_active=False)
    make_user("admin")
    update_user(admin, role="analyst", is_active=True)
    assert User.objects.get(pk=admin.pk).role == "analyst"


def test_a_token_is_stored_hashed_and_can_be_revoked(api_as):
    api = api_as("analyst")
    token = api.post("/api/tokens/", {"name": "notebook"}).json()
    headers = {"Authorization": f"Bearer {token['secret']}"}
    assert token["secret"] not in str(list(Token.objects.values()))
    assert Client().get("/api/me/", headers=headers).json()["role"] == "analyst"

    assert api_as("admin").delete(f"/api/tokens/{token['id']}/").status_code == 404
    assert api.delete(f"/api/tokens/{token['id']}/").status_code == 204
    assert Client().get("/api/me/", headers=headers).status_code == 401


def test_deactivating_a_user_revokes_their_session_and_tokens(api_as, client_as):
    api = api_as("curator")
    client = client_as(api.user)
    assert api_as("admin").patch(f"/api/users/{api.user.pk}/", {"is_active": False}).status_code == 200
    assert api.get("/api/me/").status_code == 401
    assert client.get("/account/").status_code == 302


def test_a_nul_in_a_query_is_a_bad_request(client_as):
    assert client_as("admin").get("/people/?q=%00").status_code == 400


def test_a_password_reset_revokes_tokens_but_the_first_password_does_not(api_as):
    api = api_as("analyst")
    for status in (200, 401):
        choose_password(build_password_link(User.objects.get(pk=api.user.pk)))
        assert api.get("/api/me/").status_code == status


def test_a_page_returns_503_while_the_database_is_unavailable(client_as):
    def fail_query(*arguments):
        raise OperationalError("the connection is closed")

    client = client_as("analyst")
    client.raise_request_exception = False
    with connection.execute_wrapper(fail_query):
        assert client.get("/account/").status_code == 503


def test_the_api_rate_limit_is_per_user(api_as, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1_900_000_000)
    monkeypatch.setattr("annotation.accounts.throttling.REQUESTS_PER_MINUTE", 2)
    api = api_as("analyst")
    responses = [api.get("/api/me/") for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert responses[-1]["Retry-After"] == "20"
    assert api_as("analyst").get("/api/me/").status_code == 200


def test_a_json_body_past_the_limit_is_refused(api_as):
    response = api_as("analyst").post("/api/datasets/", {"group_a": ["word " * 200] * 3000, "group_b": ["b"]})
    assert response.status_code == 413
    assert "as a file" in response.json()["detail"]


def test_a_new_password_link_revokes_the_earlier_ones(client_as, api_as, make_user):
    user = make_user("analyst")
    first_link = build_password_link(user)
    redirected_client = Client()
    form_url = redirected_client.get(first_link).url
    page_link = client_as("admin").post(f"/people/{user.pk}/password-link/").context["link"]
    assert "no longer works" in redirected_client.get(form_url).text
    api_link = api_as("admin").post(f"/api/users/{user.pk}/password-link/").json()["password_link"]
    assert [Client().get(link).status_code for link in (first_link, page_link, api_link)] == [200, 200, 302]


def test_reactivation_restores_neither_a_session_nor_a_password_link(client_as):
    client = client_as("curator")
    link = build_password_link(client.user)
    update_user(client.user, role="analyst", is_active=True)
    assert (client.get("/account/").status_code, Client().get(link).status_code) == (200, 302)
    update_user(client.user, role="analyst", is_active=False)
    update_user(client.user, role="analyst", is_active=True)
    assert client.get("/account/").status_code == 302
    assert "no longer works" in Client().get(link).text
    assert client_as(client.user).get("/account/").status_code == 200
