"""Against llama.cpp's own server, where it and a converted model are at hand."""

import os
import shutil
import socket
import subprocess

import pytest

from semdsl.augment.dataset import Recipe
from semdsl.model.loading import load_proposer
from semdsl.model.tokens import FORMS
from semdsl.runtime.errors import SemdslError

KEY = "sk-made-up-for-a-test"
IMAGES = [Recipe(family="horizontal")[0].image]


@pytest.fixture(scope="module")
def url():
    program = shutil.which("llama-server")
    model, projector = map(os.environ.get, ("SEMDSL_GGUF", "SEMDSL_MMPROJ"))
    if not (program and model and projector):
        pytest.skip("needs llama-server on PATH, and a model in SEMDSL_GGUF and SEMDSL_MMPROJ")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    call = [program, "-m", model, "--mmproj", projector, "--host", "127.0.0.1", "--port", port]
    with subprocess.Popen([*call, "--api-key", KEY, "--threads", "1", "-c", "8192"]) as server:
        yield f"http://127.0.0.1:{port}"  # The client's retries wait for the model to load.
        server.kill()


@pytest.mark.parametrize("form", FORMS)
def test_the_server_keeps_to_the_grammar(url, monkeypatch, form):
    monkeypatch.setenv("SEMDSL_API_KEY", KEY)
    model = load_proposer(endpoint=url, form=form, max_tokens=60)
    (proposal,) = model.propose(IMAGES)
    assert proposal.text.lstrip().startswith("CANVAS 256 256\n")
    assert not proposal.faults
    assert proposal.executable != proposal.truncated
    assert 0 < proposal.tokens <= 60


def test_a_wrong_key(url, monkeypatch):
    monkeypatch.setenv("SEMDSL_API_KEY", "another")
    with pytest.raises(SemdslError, match=r"HTTP 401.*Invalid API Key"):
        load_proposer("any", endpoint=url).propose(IMAGES)
