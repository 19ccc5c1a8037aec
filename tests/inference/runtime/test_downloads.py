"""Downloads with the real hub client from a loopback server that implements the hub's protocol."""

import json
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from huggingface_hub import constants

from inference.errors import InputError
from inference.runtime import Model, get_model_directory, load_embedder, load_language_model

MODEL = Model("team/model")
COMMIT = "c" * 40
BERT_CONFIG = {"model_type": "bert", "architectures": ["BertModel"]}


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        name = path.partition(f"/resolve/{COMMIT}/")[2]
        if not path.startswith(("/api/models/team/model", "/team/model")):
            return self.send_body(b"", 401, {"X-Error-Code": "RepoNotFound"})
        if "/tree/" in path:
            entries = [
                {"type": "file", "path": name, "size": len(content), "oid": sha1(content).hexdigest()}
                for name, content in hub.files.items()
            ]
            return self.send_body(json.dumps(entries).encode())
        if not name:
            return self.send_body(json.dumps({"id": MODEL.name, "sha": COMMIT}).encode())
        hub.requested_files.add(name)
        if hub.is_gated:
            return self.send_body(b"", 401, {"X-Error-Code": "GatedRepo"})
        content = hub.files[name]
        headers = {"X-Repo-Commit": COMMIT, "ETag": sha1(content).hexdigest()}
        return self.send_body(content, 200, headers, is_truncated=name in hub.truncated_files)

    do_HEAD = do_GET

    def send_body(self, body, status=200, headers=None, is_truncated=False):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET" and not is_truncated:
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.files = {"config.json": json.dumps(BERT_CONFIG).encode(), "model.safetensors": b"weights"}
        server.requested_files, server.truncated_files, server.is_gated = set(), set(), False
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        # The client waits between its retries.
        monkeypatch.setattr("time.sleep", lambda seconds: None)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("config", "load", "message"),
    [
        (BERT_CONFIG, load_language_model, "cannot write text"),
        (
            {"model_type": "gemma3", "architectures": ["Gemma3ForConditionalGeneration"]},
            load_embedder,
            "cannot be the embedder",
        ),
        (
            {"model_type": "custom", "architectures": ["CustomForCausalLM"]},
            load_language_model,
            "model_type 'custom'",
        ),
    ],
)
def test_unsuitable_model_is_refused_before_its_weights_are_downloaded(config, load, message, hub):
    hub.files["config.json"] = json.dumps(config).encode()
    with pytest.raises(InputError, match=message):
        load(MODEL)
    assert hub.requested_files == {"config.json"}


def test_gated_and_private_models_name_the_token_variable(hub):
    hub.is_gated = True
    with pytest.raises(InputError, match=r"gated.*HF_TOKEN"):
        get_model_directory(MODEL)
    with pytest.raises(InputError, match=r"no public model.*HF_TOKEN"):
        get_model_directory(Model("team/private"))


def test_interrupted_download_gives_a_message_and_can_be_repeated(hub):
    hub.truncated_files.add("model.safetensors")
    with pytest.raises(InputError, match="Could not download team/model"):
        get_model_directory(MODEL)
    hub.truncated_files.clear()
    assert (get_model_directory(MODEL) / "model.safetensors").read_bytes() == b"weights"


def test_dense_weights_are_downloaded_but_no_pickles_or_code(hub):
    modules = [{"type": "sentence_transformers.models.Dense", "path": "2_Dense"}]
    hub.files |= {"modules.json": json.dumps(modules).encode(), "2_Dense/model.safetensors": b"dense"}
    expected_files = set(hub.files)
    hub.files |= {"2_Dense/pytorch_model.bin": b"pickle", "modeling.py": b"code"}
    get_model_directory(MODEL)
    assert hub.requested_files == expected_files
