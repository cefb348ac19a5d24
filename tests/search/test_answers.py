import pytest

FILLER = "本办法由行政部负责解释，自公布之日起施行。各部门应当组织学习，并且认真执行。"
TABLE = "| 城市 | 住宿上限 |\n| --- | --- |\n" + "\n".join(f"| 城市{n}号 | {n}元 |" for n in range(100, 160))


@pytest.mark.parametrize(
    ("text", "question", "wanted", "unwanted"),
    [
        (
            FILLER * 3 + "车位每月400元。" + FILLER * 3,
            "车位多少钱",
            "车位每月400元。",
            "自公布之日起施行。各部门应当组织学习，并且认真执行。车位",
        ),
        (f"{FILLER * 2}\n\n班车能带家属吗？\n\n不可以，座位有限。", "班车能带家属吗", "不可以，座位有限。", "行政部"),
        (
            f"{FILLER}\n\n报到材料如下：\n\n1. 身份证\n2. 毕业证\n3. 照片\n\n{FILLER}",
            "报到材料",
            "1. 身份证\n2. 毕业证\n3. 照片",
            "行政部",
        ),
        (
            f"{FILLER}\n\n重启服务：\n\n```sh\nsystemctl restart app\n```",
            "重启服务",
            "```sh\nsystemctl restart app\n```",
            "行政部",
        ),
        (f"{FILLER}\n\n打卡时提示定位失败。\n\n多半是没给飞书位置权限。", "为什么打卡定位失败", "位置权限", "行政部"),
        (TABLE + "\n| 拉萨 | 520元 |", "拉萨住宿上限", "| 城市 | 住宿上限 |\n| --- | --- |\n| 拉萨 | 520元 |", "159"),
        (
            "The office has a fine view of the river. Parking costs 40 dollars a month, paid with the rent.",
            "how much is parking",
            "Parking costs 40",
            "river",
        ),
    ],
)
def test_the_answer_is_the_part_that_holds_it(shelf, text, question, wanted, unwanted):
    shelf.put("手册", text)
    answer = shelf.search(question).hits[0].answer
    assert wanted in answer
    assert unwanted not in answer


def test_a_question_that_names_only_the_heading_gets_the_start_of_its_section(shelf):
    shelf.put("手册", f"## 丧假\n\n直系亲属去世可休三天。\n\n{FILLER * 5}")
    assert shelf.search("丧假").hits[0].answer.startswith("直系亲属去世可休三天。")


def test_a_hit_carries_its_whole_passage(shelf):
    shelf.put("手册", f"开头的话。{FILLER * 4}车位每月400元。{FILLER * 4}结尾的话。")
    [hit] = shelf.search("车位").hits
    assert "车位" in hit.chunk.text and len(hit.chunk.text) < len(hit.text)
    assert hit.text.startswith("开头的话。") and hit.text.endswith("结尾的话。")


def test_a_list_of_questions_ranks_below_the_passage_that_answers(shelf):
    shelf.put("目录", "- RDB 和 AOF 有什么区别？怎么选？\n- 缓存怎么预热？")
    shelf.put("持久化", "RDB 保存快照，AOF 记录每条命令，这是两者最大的区别。" + FILLER)
    assert shelf.titles("RDB 和 AOF 有什么区别") == ["持久化", "目录"]


def test_a_heading_that_is_just_the_question_beats_its_subsection(shelf):
    shelf.put("休假", "## 年假\n\n入职即有10天。\n\n### 年假结转\n\n没休完的年假可以结转5天，离职时年假折现。")
    assert shelf.search("年假有几天").hits[0].answer == "入职即有10天。"
