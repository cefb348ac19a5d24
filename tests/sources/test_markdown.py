import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.readers.markdown import read_markdown, sections


def outline(text):
    return [(section.headings, section.text) for section in sections(text)]


def test_sections_follow_headings_but_not_comments_in_code():
    text = "intro\n\n# A\n\n```sh\n# not a heading\n<b>x</b>\n```\n\nB\n---\n\nunder b\n\n## C {#c}\n\n# D\nlast"
    assert outline(text) == [
        ((), "intro"),
        (("A",), "```sh\n# not a heading\n<b>x</b>\n```"),
        (("A", "B"), "under b"),
        (("A",), "C"),
        (("D",), "last"),
    ]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("见 ![流程](img/flow.png) 和 ![](a.png)![image-2024.png](b.png)", "见 流程 和"),
        ("[**表单**](https://x.example/a_(b)) <https://x.example>", "表单 https://x.example"),
        ("`[a](b)` List<String> a[i][j] 2**3**4", "`[a](b)` List<String> a[i][j] 2**3**4"),
        ("[手册][1]\n\n[1]: https://x.example", "手册"),
        ("> [!note] 注意\n> max\\_retry &lt; 3<!-- 草稿 -->", "注意\nmax_retry < 3"),
        ("[[制度/差旅#住宿]] [[差旅|标准]] ![[图.png]] %%私下%% [[1, 2]]", "差旅 住宿 标准   [[1, 2]]"),
        ("a | b\n:-|-:\n1   | 2<br>3", "| a | b |\n| --- | --- |\n| 1 | 2 3 |"),
        (
            "<table><tr><th>a<th>b<tr><td rowspan=2>x<td>1<tr><td>2</table>",
            "| a | b |\n| --- | --- |\n| x | 1 |\n| x | 2 |",
        ),
    ],
)
def test_markup_is_stripped_and_content_kept(written, read):
    assert outline(written) == [((), read)]


def test_an_obsidian_note_brings_its_aliases_tags_and_properties():
    text = "---\naliases: [出差规定, /old/url]\ntags:\n  - 行政\nowner: 老周\nlayout: x\n---\n"
    text += "# 差旅制度\n\n住宿 #报销 #fff"
    document = read_markdown("vault/差旅.md", text.replace("\n", "\r\n"))
    assert (document.title, document.aliases) == ("差旅制度", ("出差规定", "行政", "报销", "差旅"))
    assert [section.text for section in document.sections] == ["owner: 老周", "住宿 #报销 #fff"]


def test_front_matter_that_is_not_quite_yaml_still_gives_the_title():
    assert read_markdown("a.md", "---\ntitle: VPN: 申请\n---\n正文").title == "VPN: 申请"


@given(
    st.lists(st.sampled_from(["# ", "## ", "- ", "> ", "    ", "```\n", "", "| ", "**", "---\n", "\n"]), max_size=20)
)
def test_no_mix_of_blocks_loses_a_line(openings):
    text = "".join(f"{opening}词{number}。\n" for number, opening in enumerate(openings))
    read = "".join("".join(headings) + body for headings, body in outline(text))
    assert all(f"词{number}。" in read for number in range(len(openings)))
