"""What only a real process shows: imports, terminals, pipes and ports."""

import os
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from yails_stream import YAILSClassifier

YAILS = (sys.executable, "-m", "yails_service.cli")
HEAVY = {"numpy", "numba", "pandas", "pyarrow", "river", "fastapi", "httpx"}


@pytest.mark.parametrize("arguments", [["--help"], ["evaluate", "absent.csv", "--label", "a"]])
def test_help_and_usage_errors_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", *YAILS[1:], *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "Usage" in result.stdout + result.stderr
    assert "typer" in imported
    assert not imported & HEAVY


def test_a_reader_that_leaves_early_causes_no_noise(yails, write, trips):
    yails("evaluate", write(trips[:50]), "--label", "class", "--save", "model")
    path = write([({"id": "x" * 200} | x, y) for x, y in trips])  # more than a pipe holds
    command = [*YAILS, "predict", "model", path, "--keep", "id"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"id,prediction\n"
        run.stdout.close()
        assert run.stderr.read() == b""


def test_commands_on_files_import_neither_pandas_nor_the_service(write, trips, tmp_path):
    path, model = str(write(trips[:50])), str(tmp_path / "model")
    commands = [["evaluate", path, "--label", "class", "--save", model], ["predict", model, path]]
    script = (
        "import sys; from yails_service.cli import app\n"
        f"for command in {commands}: assert not app(command, standalone_mode=False)\n"
        "print(*sys.modules)"
    )
    imported = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "pyarrow" in imported
    assert not imported & {"pandas", "fastapi", "sqlalchemy"}


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="no pseudo-terminals here")
def test_a_terminal_gets_a_progress_bar_and_a_pipe_gets_plain_text(write, trips):
    screen, terminal = os.openpty()
    path = write([(x, f"é{y}") for x, y in trips])
    environment = os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "ascii"}
    command = [*YAILS, "evaluate", path, "--label", "class"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as run:
        os.close(terminal)
        shown = b""
        with suppress(OSError), open(screen, "rb", buffering=0) as file:  # noqa: PTH123
            while part := file.read(4096):
                shown += part
        piped = run.stdout.read()
    assert run.returncode == 0
    assert b"Learning" in shown
    assert b"800 rows" in shown
    assert b"Accuracy" in piped
    assert b"\x1b" not in piped


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_model_is_saved_though_nobody_reads_the_report(write, trips, tmp_path, unbuffered):
    rows = [*trips[:50], (trips[0][0], "")]  # the last gets a note
    command = [*YAILS, "evaluate", write(rows), "--label", "class", "--save", tmp_path / "model"]
    reader, writer = os.pipe()
    os.close(reader)
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    subprocess.run(command, stdout=writer, stderr=writer, env=environment, check=False)
    os.close(writer)
    assert YAILSClassifier.load(tmp_path / "model").n_learned == 50


def test_bad_settings_are_named(yails, monkeypatch):
    assert "--port: " in yails("serve", "--port", "70000", status=1).stderr
    monkeypatch.setenv("YAILS_MAX_MODELS", "many")
    assert "YAILS_MAX_MODELS: " in yails("serve", status=1).stderr


def test_a_busy_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        command = [*YAILS, "serve", "--port", port]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.returncode != 0
    assert port in result.stderr
    assert "in use" in result.stderr
    assert "Traceback" not in result.stderr
