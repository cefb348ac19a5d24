"""Times `larkwise add` on small and large inputs, and checks the readers on a folder of real files.

python -m eval.documents add [INPUT ...]
python -m eval.documents files FOLDER [--peer PYTHON]     PYTHON has markitdown[pdf,docx,pptx,xlsx]
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from core.access import OPERATOR
from core.errors import Refusal
from core.readers.parse import parse
from core.services import Services
from core.store.library import Library
from eval.scratch import scratch_environment, scratch_settings

WORDS = re.findall(
    r"\w+",
    "员工 申请 审批 部门 报销 发票 差旅 标准 合同 客户 项目 预算 采购 流程 负责人 工作日 提交 系统 记录 培训 "
    "考核 设备 仓库 安全 检查 会议 通知 财务 工资 补贴 假期 需要 应当 不得 可以 按照 规定 及时 每月 之前",
)
PEER = """
import json, sys, time
from markitdown import MarkItDown
convert, seconds = MarkItDown().convert, {}
for path in sys.argv[1:]:
    runs = []
    for _ in range(2):
        started = time.process_time()
        try:
            convert(path)
        except Exception:
            break
        runs.append(time.process_time() - started)
    seconds[path] = min(runs, default=None)
print(json.dumps(seconds))
"""


def sentence(rng):
    return "".join(rng.choices(WORDS, k=10)) + f"，编号 {rng.randrange(100_000)}。"


def prose(rng, sections):
    return "".join(f"## 第 {n} 节\n\n" + "".join(sentence(rng) for _ in range(12)) + "\n\n" for n in range(sections))


def notes(count):
    def write(folder, rng):
        for number in range(count):
            path = folder / str(number // 100) / f"{number}.md"
            path.parent.mkdir(exist_ok=True)
            path.write_text(f"# 制度 {number}\n\n{prose(rng, 2)}", "utf-8")

    return write


def text(megabytes):
    return lambda folder, rng: (folder / "large.md").write_text(prose(rng, megabytes * 1030), "utf-8")


def rows(rng, count):
    yield ["工号", "事项", "部门", "金额", "日期"]
    for n in range(count):
        yield [f"E{n:06}", "".join(rng.choices(WORDS, k=3)), rng.choice(WORDS), rng.randrange(9999), "2026-03-15"]


def table(count):
    def write(folder, rng):
        (folder / "table.csv").write_text("\n".join(",".join(map(str, row)) for row in rows(rng, count)), "gbk")

    return write


def workbook(count):
    def write(folder, rng):
        from openpyxl import Workbook

        sheet = (book := Workbook(write_only=True)).create_sheet()
        for row in rows(rng, count):
            sheet.append(row)
        book.save(folder / "table.xlsx")

    return write


def pdf(pages, picture_bytes=0):
    def write(folder, rng):
        from PIL import Image
        from reportlab import rl_config
        from reportlab.lib.utils import ImageReader
        from reportlab.pdfbase import cidfonts, pdfmetrics
        from reportlab.pdfgen.canvas import Canvas

        rl_config.useA85 = 0
        pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("STSong-Light"))
        canvas = Canvas(str(folder / "book.pdf"))
        for _ in range(pages):
            canvas.setFont("STSong-Light", 11)
            for line in range(30):
                canvas.drawString(70, 780 - 16 * line, sentence(rng))
            if side := int((picture_bytes / 3) ** 0.5):
                canvas.drawImage(
                    ImageReader(Image.frombytes("RGB", (side, side), rng.randbytes(3 * side**2))), 70, 60, 200, 200
                )
            canvas.showPage()
        canvas.save()

    return write


INPUTS = {
    "1 note": notes(1),
    "500 notes": notes(500),
    "5,000 notes": notes(5000),
    "200-page PDF": pdf(200),
    "2,000-page PDF": pdf(2000),
    "100 MB PDF with pictures": pdf(100, 1_000_000),
    "20,000-row CSV": table(20_000),
    "200,000-row CSV": table(200_000),
    "200,000-row XLSX": workbook(200_000),
    "10 MB of Markdown": text(10),
    "100 MB of Markdown": text(100),
}


def larkwise(data, *arguments):
    """Returns the output, the seconds, and the resources that it and its parsers used."""
    env = scratch_environment(data) | {"LARKWISE_ENCODER": os.environ.get("LARKWISE_ENCODER", "none")}
    command = [sys.executable, "-m", "bot", *map(str, arguments)]
    started = time.perf_counter()
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"larkwise {arguments[0]} failed: {output}")
    return output, time.perf_counter() - started, usage


def time_adding(names):
    print("| Input | MB | `add`, s | CPU, s | Peak memory, MB | Unchanged `sync`, s |\n|---|--:|--:|--:|--:|--:|")
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch, "input")).mkdir()
            # A child's peak memory starts from its parent's, so inputs are made in a process of their own.
            subprocess.run([sys.executable, "-m", "eval.documents", "write", name, folder], check=True)
            size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6
            output, seconds, usage = larkwise(Path(scratch, "data"), "add", folder)
            if " 0 skipped" not in output:
                sys.exit(output)
            again = larkwise(Path(scratch, "data"), "sync")[1]
            cpu, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
            print(f"| {name} | {size:.1f} | {seconds:.1f} | {cpu:.1f} | {peak:.0f} | {again:.1f} |", flush=True)


def middle_phrase(sections):
    """The run of plain words nearest the middle of the text."""
    whole = "\n".join(line for section in sections for line in (*section.headings[-1:], section.text))
    runs = re.finditer(r"[\u4e00-\u9fff]{8,16}|(?:\b[A-Za-z]{2,} ){3,7}[A-Za-z]{2,}", whole)
    return min(runs, key=lambda run: abs(run.start() - len(whole) / 2))[0]


def cpu_seconds(path):
    """The best of two readings, without OCR, which the peer does not do either."""
    runs = []
    for _ in range(2):
        started = time.process_time()
        with patch("core.readers.pdf.has_ocr", lambda: False), suppress(Refusal):
            parse(path.name, path.read_bytes())
        runs.append(time.process_time() - started)
    return min(runs)


def check_files(folder, peer):
    paths = sorted(path for path in folder.iterdir() if path.name != "SOURCE.md")
    peer_run = peer and subprocess.check_output([peer, "-c", PEER, *paths], stderr=subprocess.DEVNULL)
    theirs = json.loads(peer_run or "{}")
    print("| File | Characters | Rank by a middle phrase | CPU, ms | MarkItDown | Ratio |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as data:
        larkwise(data, "add", folder)
        services = Services(scratch_settings(data))
        library = services.get(Library)
        stored = {document.key: document for document in library.documents(None, OPERATOR)}
        for path in paths:
            sections = library.sections(stored[path.name].id, OPERATOR)
            hits = json.loads(larkwise(data, "search", middle_phrase(sections), "--json")[0])["hits"]
            rank = next((at for at, hit in enumerate(hits, 1) if hit["title"] == stored[path.name].title), "not found")
            ours, other = cpu_seconds(path), theirs.get(str(path))
            compared = f"{other * 1000:.0f} | {other / ours:.1f}" if other else " | "
            characters = sum(len(section.text) for section in sections)
            print(f"| {path.name} | {characters:,} | {rank} | {ours * 1000:.0f} | {compared} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["add", "files", "write"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--peer")
    options = parser.parse_args()
    if options.job == "add":
        time_adding(options.names or INPUTS)
    elif options.job == "files":
        check_files(Path(options.names[0]), options.peer)
    else:
        INPUTS[options.names[0]](Path(options.names[1]), random.Random(0))
