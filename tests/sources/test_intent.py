import pytest

from handlers.knowledge_save.intent import Choice, choice, read


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("记住：删除文件前先备份", "删除文件前先备份"),
        ("帮我记一下，周三 15:00 开会", "周三 15:00 开会"),
        ("记住备用钥匙在前台", "备用钥匙在前台"),
        ("把报销截止是每月25号记下来", "报销截止是每月25号"),
        ("客户编号是A7，记住这个", "客户编号是A7"),
        ("别忘了周五交周报", "周五交周报"),
        ("記住：備用機在櫃檯", "備用機在櫃檯"),
        ("Remember that my badge is 4471", "my badge is 4471"),
        ("note this down: what matters is uptime", "what matters is uptime"),
        ("把上面这个文件存一下", ""),
        ("save this", ""),
    ],
)
def test_the_note_is_parted_from_the_request(text, note):
    assert (read(text).wish, read(text).content) == ("save", note)


@pytest.mark.parametrize(
    ("text", "wish"),
    [
        ("我存了哪些东西", "list"),
        ("what have I saved?", "list"),
        ("把我存的钥匙那条删掉", "forget"),
        ("forget my last note", "forget"),
        ("Excel 怎么保存成 PDF", "question"),
        ("发票要保存多久", "question"),
        ("备用钥匙在前台", "unclear"),
    ],
)
def test_other_wishes(text, wish):
    assert read(text).wish == wish


def test_what_to_forget():
    assert choice("2") == choice("删掉第二条") == Choice(number=2)
    assert choice("把我存的钥匙那条删掉") == Choice(words="钥匙")
    assert choice("全部") == Choice(everything=True)
    assert choice("forget my last note") == Choice(latest=True)


def test_a_number_past_ten_is_read_whole():
    assert [choice(f"删掉第{number}条").number for number in ("十", "十二", "二十", "二十一")] == [10, 12, 20, 21]
