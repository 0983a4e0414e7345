import json
import os
import pickle

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from synthetic import grid, write_csv

import scaleplan

FITS = {
    "default": lambda: scaleplan.fit(grid(), draws=200, param_count="with-head", flops_per_param_token=8, level=0.8),
    "pinned": lambda: scaleplan.fit(grid(), law="chinchilla", method="huber", pin={"E": 1.7}, draws=200),
    "no draws": lambda: scaleplan.fit(grid(), draws=0),
    "preset": lambda: scaleplan.preset("kaplan"),
    "recalibrated": lambda: scaleplan.fit(grid(seed=1), prior="preset:chinchilla", draws=200),
}
OWN_LAW = """
import scaleplan

@scaleplan.law(E=(0, 5), A=(1, 1e6), B=(1, 1e6), gamma=(0, 1))
def mine(params, tokens, E, A, B, gamma):
    return E + A / params**gamma + B / tokens**gamma
"""


@pytest.mark.parametrize("kind", FITS)
def test_a_reloaded_fit_gives_the_very_same_answers(kind, tmp_path):
    fit, path = FITS[kind](), tmp_path / "fit.json"
    fit.save(path)
    assert json.loads(path.read_text())["format_version"] == 1
    assert scaleplan.load(path).to_dict() == fit.to_dict()
    assert scaleplan.plan(path, compute=1e23).to_dict() == scaleplan.plan(fit, compute=1e23).to_dict()


def test_a_fit_survives_an_editor_that_sorts_and_indents_it(tmp_path):
    fit, path = FITS["default"](), tmp_path / "fit.json"
    fit.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True), encoding="utf-8-sig")
    assert scaleplan.plan(path, compute=1e23).loss == scaleplan.plan(fit, compute=1e23).loss


def test_a_fit_of_a_users_law_needs_that_law_again(command, tmp_path):
    (tmp_path / "laws.py").write_text(OWN_LAW)
    law, saved = f"{tmp_path / 'laws.py'}:mine", tmp_path / "fit.json"
    assert command("fit", write_csv(tmp_path / "runs.csv", grid()), "--law", law, "--draws", 50, "-o", saved)[0] == 0
    code, _, error = command("plan", saved, "--compute", "1e22")
    assert code == 2 and "--law FILE.py:mine" in error
    assert command("plan", saved, "--compute", "1e22", "--law", law)[0] == 0


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"format_version":1', '"format_version":2'), "Upgrade scaleplan"),
        (lambda text: text.replace('"noise":[', '"noise":[0.1,'), "damaged"),
        (lambda text: text.replace('"level":0.8', '"level":"high"'), "level"),
    ],
)
def test_a_damaged_or_newer_fit_is_named(command, tmp_path, damage, message):
    path = tmp_path / "fit.json"
    FITS["default"]().save(path)
    path.write_text(damage(path.read_text()))
    code, text, error = command("plan", path, "--compute", "1e23")
    assert (code, text) == (2, "") and str(path) in error and message in error


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.randoms(use_true_random=False), st.sampled_from([None, [], {}, "text", 0, -1.5, [[1.0]]]))
def test_no_damage_gives_a_traceback(command, tmp_path, random, junk):
    path, pristine = tmp_path / "fit.json", tmp_path / "pristine.json"
    if not pristine.exists():
        scaleplan.fit(grid(), draws=20).save(pristine)
    part = content = json.loads(pristine.read_text())
    while True:
        key = random.choice(list(part) if isinstance(part, dict) else range(len(part)))
        if not (isinstance(part[key], dict | list) and part[key] and random.random() < 0.7):
            break
        part = part[key]
    part[key] = junk
    path.write_text(json.dumps(content))
    with np.errstate(all="ignore"):
        assert command("plan", path, "--compute", "1e23")[0] in (0, 2)


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "fit.json"
    scaleplan.preset("kaplan").save(path)
    earlier = path.read_text()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(scaleplan.InputError, match="No space left"):
        scaleplan.preset("chinchilla").save(path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, earlier)]


def test_a_users_law_that_was_edited_since_is_refused(command, tmp_path):
    (tmp_path / "laws.py").write_text(OWN_LAW)
    law, saved = f"{tmp_path / 'laws.py'}:mine", tmp_path / "fit.json"
    command("fit", "example:simulated", "--law", law, "--draws", 0, "-o", saved)
    for edited in (
        OWN_LAW.replace("A / params", "A / (params / 2)"),
        OWN_LAW.replace("(params, tokens", "(tokens, params"),
    ):
        (tmp_path / "laws.py").write_text(edited)
        code, _, error = command("plan", saved, "--compute", "1e22", "--law", law)
        assert code == 2 and "gives other losses" in error


def test_a_fit_can_be_sent_to_another_process(tmp_path):
    fit = FITS["default"]()
    pickle.loads(pickle.dumps(fit)).save(tmp_path / "fit.json")
    assert scaleplan.load(tmp_path / "fit.json").to_dict() == fit.to_dict()
