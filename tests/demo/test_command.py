"""`larkwise demo` as people run it."""

import os
import pty
import re
import subprocess
import sys
import urllib.request

import pytest

from tests.encoders import tiny_model

COMMAND = [sys.executable, "-m", "bot", "demo"]


@pytest.fixture
def process(tmp_path):
    """An empty folder, no models, no network, and settings of a real install that the demo must leave alone."""
    (tmp_path / "scratch").mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LARKWISE_")} | {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "hub"),
        "TMPDIR": str(tmp_path / "scratch"),
        "COLUMNS": "200",
        "LARKWISE_MODELS_DIR": str(tmp_path.parent / "demo-models"),
        "LARKWISE_DATA_DIR": str(tmp_path / "real"),
        "LARKWISE_DATABASE_URL": f"sqlite:///{tmp_path}/real.db",
    }
    return {"env": environment, "cwd": tmp_path}


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/仓库.md").write_text("# 仓库\n\n仓库口令是青柠。\n", "utf-8")
    return str(tmp_path / "notes")


def demo(process, *arguments):
    return subprocess.run(
        [*COMMAND, *arguments], **process, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=180
    )


def test_offline_and_without_a_terminal_it_plays_every_skill_and_exits(process, tmp_path):
    result = demo(process)
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in result.stderr
    _, answer, wiki, saving, group, paper, legal, listening, administration = result.stdout.split("\n── ")
    assert "600 元" in answer and "差旅制度" in answer and "👍" in answer
    for_lin, for_zhou = wiki.split("\n老周: ")
    assert "85 元" in for_lin and "6%" not in for_lin and "6%" in for_zhou
    assert "11 楼前台" in saving.split("钥匙在哪？")[1]
    assert "群聊摘要" in group and "小林 托我带话" in group
    assert "84.0%" in paper
    assert "第二条" in legal and "法律意见" in legal
    assert "机器人" in listening
    assert all(text in administration for text in ("knowledge-search", "凭证有效", "只有管理员", "索引重建完成"))
    assert not list(tmp_path.glob("real*")) and not list((tmp_path / "scratch").glob("larkwise-*"))


def test_ask_answers_from_your_documents_with_a_local_encoder(process, notes, tmp_path):
    process["env"]["LARKWISE_ENCODER"] = model = str(tiny_model(tmp_path / "tiny"))
    result = demo(process, notes, "--ask", "仓库口令是什么")
    assert result.returncode == 0, result.stderr
    assert "青柠" in result.stdout and f"Encoder: {model}" in result.stdout


def test_a_folder_without_documents_gets_one_clear_line(process, tmp_path):
    (tmp_path / "empty").mkdir()
    result = demo(process, "empty")
    assert result.returncode == 1 and "no document" in result.stderr and "Traceback" not in result.stderr


def test_on_a_terminal_it_serves_the_page_until_stopped(process, notes, tmp_path):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*COMMAND, notes], **process, stdin=theirs, stdout=theirs) as running:
        os.close(theirs)
        with os.fdopen(ours, encoding="utf-8") as screen:
            try:
                url = next(found[0] for line in screen if (found := re.search(r"http://127\.0\.0\.1:\S+/", line)))
                with urllib.request.urlopen(url) as response:
                    assert "Larkwise" in response.read().decode()
            finally:
                running.terminate()
            assert running.wait(60) == 0
    assert not list((tmp_path / "scratch").glob("larkwise-*"))
