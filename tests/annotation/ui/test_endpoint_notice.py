from django.template import Context, Template


def render_notice():
    return (
        Template('{% load endpoints %}{% endpoint_notice "proposer" "verifier" %}').render(Context()).strip()
    )


def test_there_is_no_notice_unless_a_named_role_is_an_endpoint(monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_GENERATOR_URL", "http://127.0.0.1:8000/v1")
    assert render_notice() == ""


def test_the_notice_names_the_host_and_omits_credentials(monkeypatch):
    for role in ("PROPOSER", "VERIFIER"):
        monkeypatch.setenv(f"DIFFERENTIA_{role}_URL", "http://user:secret@127.0.0.1:8000/v1?key=secret")
    assert "<strong>127.0.0.1:8000</strong> (proposer, verifier)" in render_notice()
    assert "secret" not in render_notice()


def test_an_invalid_setting_is_shown_instead_of_a_server_error(monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_PROPOSER_URL", "no-scheme")
    assert "must have the form" in render_notice()
