"""Question files and saved plans."""

import json

import pytest

import scaleplan

QUESTION = """
total-compute = 1e23
unique_tokens = "300B"
inference_tokens = "2T"
experts = [1, 8]
max_memory = "160 GB"
accelerator = "chips.toml:ours"
"""
CHIPS = '[ours]\nbf16 = "500T"\nmemory = "64GB"\nbandwidth = "2TB/s"\n'


@pytest.fixture
def question(tmp_path):
    (tmp_path / "chips.toml").write_text(CHIPS)
    (tmp_path / "question.toml").write_text(QUESTION, encoding="utf-8-sig")
    return tmp_path / "question.toml"


def test_a_question_file_is_its_options_and_flags_replace_them(command, question):
    asked = {
        "total_compute": 1e23,
        "unique_tokens": 1e11,
        "inference_tokens": 2e12,
        "experts": "1,8",
        "max_memory": 16e10,
    }
    asked["accelerator"] = {"name": "ours", "bf16": 5e14, "memory": 64e9, "bandwidth": 2e12}
    out = command("plan", "preset:chinchilla", "--question", question, "--unique-tokens", "100B", "--json")[1]
    assert json.loads(out) == scaleplan.plan("preset:chinchilla", **asked).to_dict()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("compute = 1e22\nmax_epoch = 4", "no key 'max_epoch'. Did you mean max_epochs"),
        ("compute = 7B", "is not TOML"),
        ("compute = true", "not a number"),
        ("compute = [1e22]", "not a number"),
        ("compute = 2024-01-01", "not a number"),
        ("max-days = 1\nmax_days = 2", "twice"),
        ("compute = 1e22\n[accelerator]\nbf61 = 1e15", "Did you mean bf16"),
    ],
)
def test_a_bad_question_file_is_named(command, question, content, words):
    question.write_text(content)
    code, _, err = command("plan", "preset:chinchilla", "--question", question)
    assert code == 2
    assert words in err
    assert "question.toml" in err


@pytest.mark.parametrize(
    "options",
    [{}, {"params": "7B", "versus": "3B"}, {"target_loss": 2.2, "probability": 0.8, "price": 2}, {"losses": "loss"}],
)
def test_a_saved_plan_opens_whole(question, tmp_path, options):
    plan = scaleplan.plan("example:simulated", draws=100, question=question, **options)
    plan.save(tmp_path / "plan.json")
    loaded = scaleplan.load_plan(tmp_path / "plan.json")
    assert (loaded.to_dict(), str(loaded), loaded.question) == (plan.to_dict(), str(plan), plan.question)
    assert scaleplan.plan(loaded.fits, **loaded.question.stated).params == plan.params


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:200], "is damaged"),
        (lambda text: text.replace('"format_version":1', '"format_version":2', 1), "Upgrade"),
        (lambda text: text.replace('"binding":[', '"binding":[3,'), "is damaged"),
        (lambda text: text.replace('"scaleplan.plan"', '"scaleplan.fit"'), "not a saved plan"),
    ],
)
def test_a_damaged_plan_is_refused(command, tmp_path, damage, words):
    path = tmp_path / "plan.json"
    command("plan", "preset:chinchilla", "--compute", 1e22, "-o", path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(scaleplan.InputError, match=words):
        scaleplan.load_plan(path)


def test_a_saved_plan_is_a_source(command, tmp_path):
    command("plan", "preset:muennighoff", "--compute", 1e22, "-o", tmp_path / "plan.json")
    run = ("--params", "6.34B", "--tokens", "242B", "--unique-tokens", "25B")
    forecast = json.loads(command("predict", tmp_path / "plan.json", *run, "--json")[1])
    assert forecast["loss"]["value"] == pytest.approx(2.2256440889984477)


def test_a_plan_does_not_overwrite_its_question(command, question):
    assert command("plan", "preset:chinchilla", "--question", question, "-o", question)[0] == 2
    assert "total-compute" in question.read_text()
