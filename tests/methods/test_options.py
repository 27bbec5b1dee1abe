import pytest

from pellucid.errors import OptionError
from pellucid.methods.fairness import FairnessOptions


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cuts": 25}, "'cuts': Input should be a valid dictionary or a valid list."),
        ({"cuts": {"age": [None]}}, "'cuts.age.0': Input should be a valid number."),
        ({"confidence": 2}, "'confidence': Input should be less than 1."),
        ({"cuts": {"sex": [1]}}, "'cuts' names 'sex', which is not in 'protected'."),
    ],
)
def test_an_error_says_what_is_allowed_and_names_no_python_type(options, message):
    with pytest.raises(OptionError) as refusal:
        FairnessOptions.of(protected="age", **options)

    assert str(refusal.value) == message
