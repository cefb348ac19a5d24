import pytest


@pytest.fixture
def write_skill(settings):
    def write(name, front="reply: 好的", body="", examples=(), handler=""):
        folder = settings.data_dir / "skills" / name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: about {name}\n{front}\n---\n{body}", "utf-8")
        (folder / "examples.txt").write_text("\n".join(examples), "utf-8")
        if handler:
            (folder / "handler.py").write_text(handler, "utf-8")
        return folder

    return write
