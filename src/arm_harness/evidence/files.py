"""Words for what is wrong in a stored file."""

from pydantic import ValidationError

from arm_harness.core.errors import one_line


def first_error(failure: ValidationError) -> str:
    error = failure.errors()[0]
    return one_line(f"{'.'.join(map(str, error['loc']))}: {error['msg']}", 200)
