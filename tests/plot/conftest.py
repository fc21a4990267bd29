"""Reading a picture back."""

from xml.etree import ElementTree

import pytest


@pytest.fixture
def texts():
    def texts(picture):
        root = ElementTree.fromstring(picture.svg)
        return [element.text for element in root.iter("{http://www.w3.org/2000/svg}text")]

    return texts
