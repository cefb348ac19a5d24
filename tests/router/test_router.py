import zlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import delete

from core.encoder import Encoders
from core.router import fitting
from core.router.classifier import Classifier
from core.router.corrections import Corrections
from core.router.intents import Intent
from core.router.keywords import Keywords
from core.router.router import Router
from core.router.tuning import RouterTuning
from core.router.views import views
from core.services import Services
from core.store.database import Database
from core.store.tables.skills import route_corrections
from handlers.skills import Skills

INTENTS = [
    Intent("weather", ("明天下雨吗", "今天天气怎么样", "外面冷不冷", "周末气温多少", "will it rain")),
    Intent("music", ("放首歌", "来点音乐", "播放周杰伦的歌", "我想听歌", "play a song")),
    Intent("others", ("你好", "哈哈哈", "讲个笑话", "你是谁", "good morning"), catch_all=True),
]
ADDED = Intent("taxi", ("叫个车", "帮我打车", "打车去机场", "叫辆出租车"), added=True)
NAMES = {"weather", "music", "taxi"}
POLICY = "员工出差应提前三天提交申请，并通知部门负责人。住宿费按城市等级报销，一线城市每晚不超过六百元。\n" * 40


class BagEncoder:
    """Characters hashed into a vector; 雪 counts as 雨, which only this encoder can know."""

    identity, depth = "bag", 1

    def __init__(self):
        self.encoded = []

    def layered(self, text):
        self.encoded.append(text)
        vector = np.bincount([zlib.crc32(c.encode()) % 64 for c in text.replace("雪", "雨")], minlength=64) + 0.01
        return (vector / np.linalg.norm(vector)).astype(np.float32)[None]

    def all_layered(self, texts):
        return np.array([self.layered(text) for text in texts])


@pytest.fixture
def start(settings, tmp_path):
    def start(intents=INTENTS, encoder=None, **changes):
        services = Services(settings.model_copy(update={"models_dir": tmp_path / "models", **changes}))
        services.get(Encoders).current = encoder
        services.get(Router).teach(intents)
        services.get(Router).fit()
        return services

    return start


def best(services, text, user=""):
    return services.get(Router).route(text, NAMES, user_id=user).best.skill


@pytest.mark.parametrize(
    ("text", "skill"),
    [
        ("给客户带句话说会议改三点", "lark-im"),
        ("麻煩幫我跟小陳講一聲，明天不開會", "lark-im"),
        ("压力测试怎么做", "knowledge-search"),
        ("论文版面费怎么报销", "knowledge-search"),
        ("最近压力太大了，天天失眠", "companion-listen"),
        ("what did I miss in this chat today?", "chat-digest"),
        ("给我讲个冷笑话", "others"),
        ("", "others"),
        (POLICY + "帮我把上面这段存下来", "knowledge-save"),
        (POLICY.replace("\n", "") + "把这段转给老周", "lark-im"),
        ("帮我存一下：" + POLICY, "knowledge-save"),
        (POLICY[:47] * 2 + "发给老周", "lark-im"),
        (POLICY[:47] * 2 + "那二线城市是多少", "knowledge-search"),
    ],
    ids=lambda value: value[-12:],
)
def test_built_in_skills_are_routed_with_no_encoder(services, text, skill):
    assert services.get(Skills).route(text).best.skill == skill


def test_latin_triggers_match_whole_words_in_any_form():
    keywords = Keywords([Intent("art", (), ("art", "C++", "这篇 paper")), Intent("long", (), ("art show",))])
    assert keywords.find("restart it") == []
    assert keywords.find("看看ＡＲＴ吧") == keywords.find("c++怎么装") == keywords.find("這篇paper") == ["art"]
    assert keywords.find("the art  shows") == ["long", "art"]


@given(st.text(alphabet="好a1 ，。：:\n?“”—😀\ud800", max_size=400))
def test_any_text_has_a_view_and_a_long_one_has_only_short_views(text):
    assert views(text)
    assert all(len(part) <= 450 for part in views(text * 50).values() if part.strip() and len(text.strip()) > 20)


def test_a_message_unlike_any_example_is_under_the_floor():
    intents = [*INTENTS[:2], replace(ADDED, added=False)]
    classifier = Classifier(intents, fitting.fit_head(intents, None), None)
    assert classifier.gate(classifier.read("明天会下雨吗"), NAMES).best.skill == "weather"
    assert classifier.gate(classifier.read("量子纠缠"), NAMES).candidates == ()


def test_a_trigger_makes_a_candidate_but_never_a_sure_one(start):
    router = start([*INTENTS, Intent("taxi", (), ("滴滴",), added=True)]).get(Router)
    [candidate] = router.route("滴滴", NAMES).candidates
    assert (candidate.skill, candidate.sure) == ("taxi", False)


def test_the_embedding_adds_what_words_miss_and_is_computed_once(start):
    encoder = BagEncoder()
    services = start(encoder=encoder)
    encoder.encoded.clear()
    with_vectors = services.get(Router).route("下雪吗", NAMES).best
    assert encoder.encoded == ["下雪吗"]
    assert with_vectors.skill == "weather"
    assert with_vectors.probability > start().get(Router).route("下雪吗", NAMES).best.probability


def test_a_head_solved_in_shards_routes_by_meaning(monkeypatch):
    encoder = BagEncoder()
    monkeypatch.setattr(fitting, "SHARD", 8)
    head = fitting.fit_head(INTENTS, encoder.all_layered([text for intent in INTENTS for text in intent.examples]))
    assert head.names[head.logits("雪", encoder.layered("明天下雪吗")).argmax()] == "weather"


def test_another_data_folder_fits_nothing(start, tmp_path, monkeypatch):
    start(encoder=BagEncoder())
    monkeypatch.delattr(fitting, "fit_head")
    for encoder in (None, BagEncoder()):
        assert best(start(encoder=encoder, data_dir=tmp_path / "other"), "放一首歌") == "music"


def test_a_refit_encodes_only_new_examples_and_stays_in_the_data_folder(start, settings, tmp_path):
    start(encoder=BagEncoder())
    shared = set((tmp_path / "models" / "router").iterdir())
    encoder = BagEncoder()
    services = start([*INTENTS, ADDED], encoder)
    assert encoder.encoded == list(ADDED.examples)
    assert best(services, "帮我叫车") == "taxi"
    assert set((tmp_path / "models" / "router").iterdir()) == shared
    assert list((settings.data_dir / "router").iterdir())


def test_a_damaged_or_unwritable_cache_only_costs_a_fit(start, tmp_path):
    start()
    [path] = (tmp_path / "models" / "router").iterdir()
    path.write_bytes(path.read_bytes()[:100])
    assert best(start(), "放一首歌") == "music"
    assert best(start(models_dir=path), "放一首歌") == "music"


def test_a_small_skill_takes_its_subject_from_the_catch_alls(services, write_skill):
    jokes = ["说个笑话听听", "来个段子", "有没有好笑的笑话", "逗我笑一下", "再讲一个笑话", "来点冷笑话"]
    write_skill("jokes", examples=jokes)
    assert services.get(Skills).route("给我讲个冷笑话").best.skill == "jokes"


def test_a_correction_counts_for_its_maker_until_three_agree(start):
    services = start()
    corrections = services.get(Corrections)
    for _ in range(5):
        corrections.add("ou_a", "明天下雨吗", "music")
    corrections.add("ou_b", "明天下雨吗？", "music")
    assert best(services, "明天下雨吗呀", "ou_a") == "music"
    assert best(services, "今天天气怎么样", "ou_a") == best(services, "明天下雨吗", "ou_d") == "weather"
    corrections.add("ou_c", "明天下雨吗", "music")
    assert best(services, "明天下雨吗", "ou_d") == "music"
    corrections.add("ou_admin", "明天下雨吗", "weather", by_admin=True)
    assert best(services, "明天下雨吗", "ou_d") == "weather"


def test_one_hostile_user_changes_nothing_for_others_even_through_tuning(start):
    services = start()
    for number in range(210):
        services.get(Corrections).add("ou_hostile", f"今天天气怎么样{number}", "music")
    assert services.get(RouterTuning).tune().corrections == 0
    services.get(Router).fit()
    assert best(services, "今天天气怎么样1", "ou_other") == "weather"
    with services.get(Database).main.connect() as connection:
        assert len(connection.execute(route_corrections.select()).all()) == 200


RADIO = ["打开电台", "电台换个频道", "收音机调到电台", "有什么电台节目", "切到交通电台", "电台声音大点"]


@pytest.fixture
def tuned(start):
    services = start()
    for text in RADIO:
        services.get(Corrections).add("ou_admin", text, "music", by_admin=True)
    assert best(services, "找个深夜电台") == "others"
    report = services.get(RouterTuning).tune()
    assert report.adopted and report.after > report.before and report.corrections == len(RADIO)
    services.get(Router).fit()
    assert best(services, "找个深夜电台") == "music"
    return services


def test_tuning_can_be_rolled_back(tuned):
    assert tuned.get(RouterTuning).roll_back()
    tuned.get(Router).fit()
    assert best(tuned, "找个深夜电台") == "others"
    assert not tuned.get(RouterTuning).roll_back()


def test_erased_corrections_leave_the_head_and_the_disk(tuned, settings):
    with tuned.get(Database).main.begin() as connection:
        connection.execute(delete(route_corrections))
    tuned.get(Router).fit()
    assert best(tuned, "打开电台", "ou_admin") == "others"
    assert list((settings.data_dir / "router").iterdir()) == []


def test_corrections_that_teach_nothing_new_are_not_adopted(start):
    services = start()
    for text in ("甲乙", "丙丁", "戊己"):
        services.get(Corrections).add("ou_admin", text, "music", by_admin=True)
    assert not services.get(RouterTuning).tune().adopted
