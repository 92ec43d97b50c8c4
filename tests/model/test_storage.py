import copy
import pickle
import struct
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin import InputError
from nearkin.model import model_file as storage
from nearkin.model.model_file import load, save
from nearkin.space.space import METRICS
from nearkin.storage import container
from tests.model.building import build, customers, explain, predict


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.nearkin"


@pytest.fixture(scope="module")
def sound(path):
    """The bytes of a sound file."""
    save(build(customers(30), "plan", id="key", weights=np.linspace(1, 2, 30), shrinkage=1), path)
    return path.read_bytes()


def loaded(path, content):
    path.write_bytes(content)
    return load(path)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("target", ["plan", "spend"])
def test_loading_gives_identical_predictions_and_explanations(rng, path, metric, target):
    options = {"weighting": "exponential", "shrinkage": 1.5, "margin": 2.5, "far": 1}
    predictor = build(customers(120), target, metric=metric, id="key", weights=rng.random(120), **options)
    save(replace(predictor, about={"scores": [0.1, None, "é"]}), path)
    restored, new = load(path), customers(30, seed=1)
    assert predict(restored, new).equals(predict(predictor, new))
    assert explain(restored, new.head(2)) == explain(predictor, new.head(2))
    assert restored.about == {"scores": [0.1, None, "é"]}


@given(st.lists(st.floats(allow_infinity=False) | st.integers(-(2**40), 2**40), min_size=1, max_size=20))
def test_stored_values_come_back_exactly(path, values):
    predictor = build(customers(20), "spend")
    predictor.stored.values[: len(values), 0] = values
    save(predictor, path)
    np.testing.assert_array_equal(load(path).stored.values, predictor.stored.values)


def test_only_the_columns_in_use_are_stored(path):
    save(build(customers().with_columns(secret=pl.lit("confidential")), "bought", ["age"]), path)
    assert not any(word in path.read_bytes() for word in (b"secret", b"confidential", b"pilot", b"c0-1"))


@given(st.data())
def test_any_truncation_is_named(path, sound, data):
    with pytest.raises(InputError, match="truncated"):
        loaded(path, sound[: data.draw(st.integers(1, len(sound) - 1))])


@settings(max_examples=200)
@given(st.data())
def test_any_changed_byte_is_refused(path, sound, data):
    changed = bytearray(sound)
    changed[data.draw(st.integers(0, 40) | st.integers(0, len(sound) - 1))] ^= data.draw(st.integers(1, 255))
    with pytest.raises(InputError, match="model file"):
        loaded(path, changed)


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"PK\x03\x04" + bytes(99), pickle.dumps({"k": 5})])
def test_foreign_files_are_named(path, content):
    with pytest.raises(InputError, match="not a nearkin model"):
        loaded(path, content)


def test_newer_longer_oversized_and_absent_files_are_named(path, sound):
    with pytest.raises(InputError, match=r"newer format version 3.*Upgrade"):
        loaded(path, sound[:12] + struct.pack("<I", 3) + sound[16:])
    with pytest.raises(InputError, match="altered"):
        loaded(path, sound + b"\n")
    with pytest.raises(InputError, match="too large"):
        loaded(path, sound[:24] + struct.pack("<Q", 2**50) + sound[32:])
    with pytest.raises(InputError, match="No such file"):
        load(path.with_name("absent"))


def test_a_model_that_would_unfold_past_the_limit_is_refused(path, sound, monkeypatch):
    monkeypatch.setattr(storage, "MOST_VALUES", 30 * 5)
    with pytest.raises(InputError, match="limit"):
        loaded(path, sound)


def places(plain, trail=()):
    """The path to every part of some JSON data."""
    keys = plain if isinstance(plain, dict) else range(min(len(plain), 4)) if isinstance(plain, list) else ()
    for key in keys:
        yield (*trail, key)
        yield from places(plain[key], (*trail, key))


def refused_or_usable(path, content, arrays):
    container.write(path, content, arrays)
    try:
        predictor = load(path)
        predictions = predict(predictor, customers(3, seed=1))
        explain(predictor, customers(1, seed=1))
    except InputError:
        return True
    return predictions["prediction"].null_count() == 0


def test_a_fresh_checksum_lets_no_malformed_content_through(path, sound):
    path.write_bytes(sound)
    content, arrays = container.read(path)
    for *trail, last in places(content):
        for value in (None, 10**30, float("nan"), "integer", []):
            changed = part = copy.deepcopy(content)
            for key in trail:
                part = part[key]
            part[last] = value
            assert refused_or_usable(path, changed, arrays), (trail, last, value)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("metric", ["mahalanobis", "learned"])
def test_a_fresh_checksum_lets_no_malformed_array_through(path, metric):
    save(build(customers(60), "plan", metric=metric, weights=np.linspace(1, 2, 60)), path)
    content, arrays = container.read(path)
    for name, array in arrays.items():
        filled = [np.full(array.shape, value) for value in (-7, 10**6, 0.5, 1e300, np.nan, np.inf)]
        for changed in (array[:-1], array[None], array[::-1], *filled):
            assert refused_or_usable(path, content, arrays | {name: changed}), (name, changed)
        assert refused_or_usable(path, content, {key: arrays[key] for key in arrays.keys() - {name}})
