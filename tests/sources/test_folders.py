import asyncio
import os
import sys

import pytest

from core.access import ADMINS, EVERYONE, OPERATOR, Reader
from core.sources.watch import Watcher
from core.store.library import Library

ALL = frozenset([EVERYONE])


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


@pytest.fixture
def keys(services):
    return lambda reader=OPERATOR: sorted(document.key for document in services.get(Library).documents(None, reader))


async def test_hidden_files_and_outward_links_stay_out_and_skips_have_reasons(sources, folder, tmp_path, keys):
    fill(folder, dict.fromkeys(["a.md", "sub/b.txt", ".env.md", ".git/c.md", "~$a.docx", "a.exe", "bad.pdf"], "text"))
    fill(tmp_path, {"outside/secret.md": "secret"})
    (folder / "link.md").symlink_to(tmp_path / "outside/secret.md")
    (folder / "linked").symlink_to(tmp_path / "outside")
    (folder / "loop").symlink_to(folder)
    (folder / "hidden.md").symlink_to(folder / ".env.md")
    os.mkfifo(folder / "pipe.md")
    await sources.add(str(folder))
    assert keys() == ["a.md", "sub/b.txt"]
    assert {item.key: item.reason.key for item in (await sources.all())[0].skipped} == {
        "a.exe": "readers.unsupported",
        "bad.pdf": "readers.wrong_content",
        "link.md": "sources.outward_link",
        "linked": "sources.outward_link",
    }


async def test_edits_moves_and_deletions_are_applied(sources, folder, search):
    fill(folder, {"a.md": "口令是青柠", "b.md": "食堂在三楼", "c.md": "班车七点发"})
    source = (await sources.add(str(folder))).source
    fill(folder, {"a.md": "口令是黄桃啊"})
    (folder / "b.md").rename(folder / "d.md")
    (folder / "c.md").unlink()
    report = await sources.sync(source.id)
    assert (report.added, report.updated, report.deleted) == (1, 1, 2)
    assert not search("青柠") and not search("班车")
    assert [hit.document.key for hit in search("黄桃") + search("食堂")] == ["a.md", "d.md"]


async def test_deleting_a_page_from_one_source_leaves_its_namesake_in_another(sources, tmp_path, search):
    for name in "xy":
        fill(tmp_path / name, {"page.md": "年假十天", "other.md": "别的"})
    first, second = [(await sources.add(str(tmp_path / name))).source for name in "xy"]
    (tmp_path / "x/page.md").unlink()
    assert [(r.deleted, r.unchanged) for r in await sources.sync_each([first, second])] == [(1, 1), (0, 2)]
    assert [hit.document.source_id for hit in search("年假")] == [second.id]


async def test_a_gbk_csv_answers_like_its_utf8_twin(sources, folder, search):
    for encoding in ("gbk", "utf-8"):
        (folder / f"{encoding}.csv").write_text("部门,电话\n行政,8012", encoding)
    await sources.add(str(folder))
    first, second = search("行政的电话")
    assert first.answer == second.answer and "8012" in first.answer


@pytest.mark.parametrize("names", [["a.md"], ["a.md", "b.md"]])
@pytest.mark.parametrize("leaves_mount_point", [False, True])
async def test_an_unmounted_folder_deletes_nothing(sources, folder, tmp_path, keys, names, leaves_mount_point):
    fill(folder, dict.fromkeys(names, "text"))
    source = (await sources.add(str(folder))).source
    folder.rename(tmp_path / "away")
    if leaves_mount_point:
        folder.mkdir()
    for _ in range(2):
        assert not (await sources.sync(source.id)).complete
    assert keys() == names
    (tmp_path / "away").rename(folder)
    assert (await sources.sync(source.id)).unchanged == len(names)


@pytest.mark.parametrize(("names", "kept"), [(["a.md"], 0), (["a.md", "b.md"], 2)])
async def test_an_emptied_folder_is_believed_only_for_its_last_file(sources, folder, keys, names, kept):
    fill(folder, dict.fromkeys(names, "text"))
    source = (await sources.add(str(folder))).source
    for name in names:
        (folder / name).unlink()
    await sources.sync(source.id)
    assert len(keys()) == kept


async def test_the_audience_is_the_admins_until_declared_and_survives_adding_again(sources, folder, keys):
    fill(folder, {"a.md": "text"})
    await sources.add(str(folder))
    assert (keys(Reader.holding(EVERYONE)), keys(Reader.holding(ADMINS))) == ([], ["a.md"])
    await sources.add(f"{folder}/", ALL)
    await sources.add(str(folder))
    assert (keys(Reader.holding(EVERYONE)), len(await sources.all())) == (["a.md"], 1)


async def test_a_folder_inside_another_keeps_its_narrower_audience(sources, folder, keys):
    fill(folder, {"a.md": "text", "hr/pay.md": "text"})
    outer = (await sources.add(str(folder), ALL)).source
    inner = (await sources.add(str(folder / "hr"))).source
    assert (keys(Reader.holding(EVERYONE)), keys()) == (["a.md"], ["a.md", "pay.md"])
    await sources.remove(inner.id)
    await sources.sync(outer.id)
    assert keys() == ["a.md"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
async def test_a_file_whose_name_is_not_utf8_is_indexed(sources, folder, search):
    fill(folder, {os.fsdecode("制度.md".encode("gbk")): "年假十天"})
    await sources.add(str(folder))
    assert search("年假")


async def test_a_watched_folder_follows_its_files(services, sources, folder, keys, until):
    fill(folder, {"a.md": "text"})
    watching = asyncio.create_task(services.get(Watcher).run())
    await sources.register(await sources.locate(str(folder)))
    await until(lambda: keys() == ["a.md"])
    fill(folder, {"new/b.md": "text"})
    (folder / "a.md").unlink()
    await until(lambda: keys() == ["new/b.md"])
    watching.cancel()
    await asyncio.wait([watching])
