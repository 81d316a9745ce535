import pytest
from extras import skip_without_extra_for

from damt_bench.methods.core.registry import all_methods
from damt_bench.testing import check_method


@pytest.mark.parametrize("name", sorted(all_methods()))
def test_every_method_keeps_the_contract(name):
    skip_without_extra_for(name)
    check_method(name)
