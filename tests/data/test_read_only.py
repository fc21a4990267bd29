"""The mappings that results hand out can be pickled and copied, but not changed."""

import copy
import pickle

import pytest

import pgmkit as pk

TABLE = pk.Dataset(
    {"a": list("xyxy"), "b": [0.5, 1.5, 2.5, 3.5]}, interventions={"a": [True, False] * 2}
)


@pytest.mark.parametrize(
    ("mapping", "expected"),
    [
        (TABLE.states, {"a": ("x", "y")}),
        (TABLE.types, {"a": "categorical", "b": "continuous"}),
        (TABLE.cut_points, {}),
        (pk.Knowledge(arc_priors={("a", "b"): 0.25}).arc_priors, {("a", "b"): 0.25}),
    ],
)
def test_copies_are_equal_and_read_only(mapping, expected):
    for found in (mapping, pickle.loads(pickle.dumps(mapping)), copy.deepcopy(mapping)):
        assert found == expected
        assert repr(found) == repr(expected)
        with pytest.raises(TypeError):
            found["a"] = None


def test_masks_of_interventions_are_pickled():
    assert pickle.loads(pickle.dumps(TABLE.interventions))["a"].tolist() == [True, False] * 2
