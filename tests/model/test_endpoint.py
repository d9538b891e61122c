"""Against a mock on loopback, whose answers and errors have the shapes in llama.cpp's manual."""

import base64
import io
import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

from semdsl.compiler.raster import render
from semdsl.dsl.parser import parse
from semdsl.eval.scores import score
from semdsl.model import endpoint_client
from semdsl.model.grammars import gbnf
from semdsl.model.loading import load_proposer
from semdsl.model.prompting import Task
from semdsl.model.tokens import COMPACT, TEXT
from semdsl.runtime.errors import SemdslError, UsageError

PROGRAM = "CANVAS 256 256\nWIRE 0 28 8 0 0 20 12 H 80\n"
IMAGE = render(parse(PROGRAM))
KEY = "sk-made-up-for-a-test"


def completion(text, finish="stop"):
    choice = {"finish_reason": finish, "message": {"role": "assistant", "content": text}}
    return 200, {"choices": [choice], "usage": {"completion_tokens": 7}}, {}


def failure(code, message, **headers):
    return code, {"error": {"code": code, "message": message, "type": "error"}}, headers


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {"object": "list", "data": [{"id": m} for m in self.server.models]}, {})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, body))
        replies = self.server.replies
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if reply := reply(self, body) if callable(reply) else reply:
            self.reply(*reply)

    def reply(self, code, body, headers):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(code)
        for name, value in ({"Content-Length": len(content)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(endpoint_client, "sleep", waited.append)
    return waited


@pytest.fixture
def serve(monkeypatch, waits):
    """Start a server that gives these replies in turn, and the last for ever."""
    monkeypatch.setenv("SEMDSL_API_KEY", KEY)
    servers = []

    def start(*replies, models=("tuned",)):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.replies, server.requests, server.models = list(replies), [], models
        server.url, server.closing = f"http://127.0.0.1:{server.server_port}", threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.closing.set()
        server.shutdown()
        server.server_close()


def ask(server, *, constrained=True, **options):
    model = load_proposer(endpoint=server.url, **options)
    return model.propose([IMAGE], constrained=constrained)[0]


def picture(body):
    url = body["messages"][0]["content"][0]["image_url"]["url"]
    png = base64.b64decode(url.removeprefix("data:image/png;base64,"))
    return np.asarray(Image.open(io.BytesIO(png)).convert("L"))


@pytest.mark.parametrize("suffix", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_the_request(serve, suffix):
    server = serve(completion(PROGRAM))
    (proposal,) = load_proposer(endpoint=server.url + suffix).propose([IMAGE])
    assert (proposal.program, proposal.executable, proposal.tokens) == (parse(PROGRAM), True, 7)
    ((path, headers, body),) = server.requests
    assert (path, headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert (body["model"], body["temperature"]) == ("tuned", 0)
    assert body["grammar"] == body["structured_outputs"]["grammar"] == gbnf(TEXT, (256, 256))
    np.testing.assert_array_equal(picture(body), IMAGE)


def test_a_model_that_is_a_folder_is_asked_as_it_was_trained(serve, tmp_path):
    task = Task(form=COMPACT, size=(300, 300), max_tokens=99, wording="Draw it.")
    (tmp_path / "semdsl.json").write_text(json.dumps(task.as_json()))
    server = serve(completion("CANVAS 300 300\nH 28 0 8 80 CAP 20 12\n"))
    assert ask(server, model=tmp_path).program == parse(PROGRAM)
    body = server.requests[0][2]
    assert (body["max_tokens"], body["messages"][0]["content"][1]["text"]) == (99, "Draw it.")


def test_coordinates_come_back_in_the_inputs_own_pixels(serve):
    def read_the_box(_, body):
        rows, columns = np.nonzero(picture(body) > 127)
        (left, right), (top, bottom) = ((min(each), max(each) + 1) for each in (columns, rows))
        wire = f"WIRE {left} {(top + bottom) / 2} {bottom - top} 0 0 0 0 H {right - left}"
        return completion(f"CANVAS 256 256\n{wire}\n")

    sizes = (128, 128), (256, 256), (300, 300), (700, 120)
    programs = [parse(f"CANVAS {w} {h} WIRE 20 80 40 0 0 0 0 H {w - 40}") for w, h in sizes]
    model = load_proposer(endpoint=serve(read_the_box).url)
    proposals = model.propose([render(program) for program in programs])
    assert [each.program for each in proposals[:2]] == programs[:2]
    for program, proposal in zip(programs, proposals, strict=True):
        assert score(proposal.program, program).dice > 0.97


@pytest.mark.parametrize("finish", ["stop", "length"])
def test_a_server_that_ignores_the_grammar_is_named(serve, finish):
    server = serve(completion("The image shows white lines", finish))
    with pytest.raises(SemdslError, match=r"ignored the grammar.*The image shows white lines"):
        ask(server)


def test_unconstrained_answers_are_salvaged(serve):
    server = serve(completion(f"Here it is:\n```\n{PROGRAM}VIA 3\nVIA\n```"))
    proposal = ask(server, constrained=False)
    assert not {"grammar", "structured_outputs"} & set(server.requests[0][2])
    assert (proposal.program, proposal.executable) == (parse(PROGRAM), False)
    assert "E102" in [fault.code for fault in proposal.faults]


def test_a_loop_cut_off_mid_line_keeps_whole_lines_once(serve):
    line = "WIRE 0 28 8 0 0 20 12 H 80\n"
    proposal = ask(serve(completion(PROGRAM + line * 9 + line[:-2], "length")))
    assert proposal.program == parse(PROGRAM)
    assert (proposal.truncated, proposal.executable) == (True, False)


def test_passing_faults_are_retried(serve, waits):
    slow_down = failure(429, "slow down", **{"Retry-After": 3600})
    broken_off = 200, b"{", {"Content-Length": 99}
    server = serve(failure(503, "Loading model"), slow_down, broken_off, completion(PROGRAM))
    assert ask(server).executable
    assert waits == [1, 30, 4]


def test_retries_are_bounded(serve):
    server = serve(failure(503, "Loading model"))
    with pytest.raises(SemdslError, match=r"after 4 tries, HTTP 503.*Loading model"):
        ask(server)
    assert len(server.requests) == 4


def test_no_server(waits):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        model = load_proposer("m", endpoint=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(SemdslError, match=r"after 4 tries, no connection.*refused"):
            model.propose([IMAGE])


@pytest.mark.parametrize("drips", [False, True])
def test_a_slow_server_times_out_once(serve, drips):
    def dawdle(handler, _):
        if drips:
            handler.reply(200, b"", {"Content-Length": 9999})
        while not handler.server.closing.wait(0.02):
            try:
                handler.wfile.write(b" " * drips)
            except OSError:
                return

    server = serve(dawdle)
    with pytest.raises(SemdslError, match=r"no answer in 0\.5 s"):
        ask(server, model="m", timeout=0.5)
    assert len(server.requests) <= 1


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (failure(401, f"Invalid API Key {KEY}"), r"401 \(is SEMDSL_API_KEY set.*Key \*\*\*"),
        (failure(400, "\x1b[2Jno images"), "HTTP 400.*no images"),
        ((200, b"<html>\x1b[2J", {}), "not JSON: <html>"),
        ((200, {"choices": []}, {}), "not a chat completion"),
        ((200, [1], {}), "not a chat completion"),
        (completion(["parts"]), "not a chat completion"),
    ],
)
def test_other_faults_are_told_at_once_and_without_the_key(serve, reply, message):
    server = serve(reply)
    with pytest.raises(SemdslError, match=message) as raised:
        ask(server)
    assert str(raised.value).isprintable()
    assert KEY not in str(raised.value)
    assert len(server.requests) == 1


def test_nothing_goes_to_a_server_that_was_not_named(serve, monkeypatch):
    other = serve(completion(PROGRAM))
    monkeypatch.setenv("http_proxy", other.url)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("SEMDSL_API_KEY")
    server = serve(failure(302, "moved", Location=other.url))
    with pytest.raises(SemdslError, match="redirects are not followed"):
        ask(server)
    assert "Authorization" not in server.requests[0][1]
    assert not other.requests


def test_one_of_several_models_must_be_named(serve):
    with pytest.raises(SemdslError, match="give --model with one of its models: a, b"):
        ask(serve(models="ab"))


@pytest.mark.parametrize(
    "url", ["", "{}", "ftp://{}", "http://me:secret@{}", "http://{}/?key=secret", "http://{}/a b"]
)
def test_a_wrong_url_is_refused_and_not_repeated(serve, url):
    with pytest.raises(UsageError, match="the endpoint") as raised:
        load_proposer(endpoint=url.format(serve().url.removeprefix("http://")))
    assert "secret" not in str(raised.value)


def test_a_server_needs_no_torch(serve):
    code = (
        "import sys, numpy; from semdsl.model.loading import load_proposer;"
        "load_proposer(endpoint=sys.argv[1]).propose([numpy.zeros((9, 9), 'u1')]);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, serve(completion(PROGRAM)).url], check=True)


def test_from_the_command_line(serve, cli):
    Image.fromarray(IMAGE).save("chip.png")
    server = serve(completion(PROGRAM), completion("I cannot help with that."))
    call = ["reconstruct", "chip.png", "--method", "vlm", "--rounds", 0, "--endpoint", server.url]
    assert parse(cli(*call).out) == parse(PROGRAM)
    failed = cli(*call)
    assert (failed.status, failed.out) == (1, "")
    assert "the server ignored the grammar" in failed.err
