"""Behaviour seen through a real connection."""

import pytest

pytest.register_assert_rewrite("tests.support")
