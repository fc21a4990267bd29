"""The calls that pass their options on to a search name a wrong one in the same way."""

import pytest

import pgmkit as pk


@pytest.mark.parametrize("call", [pk.learn, pk.bootstrap, pk.cross_validate])
def test_a_wrong_option_is_named_before_the_data_is_read(call):
    with pytest.raises(pk.OptionError, match=r"pass Dataset\(data, types="):
        call("absent.csv", types="categorical")
    with pytest.raises(pk.OptionError, match=r"'max_parent'.*max_parents"):
        call("absent.csv", max_parent=2)
