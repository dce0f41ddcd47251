"""The address of a scheduler, checked without importing Dask."""

import re

from llmexplorer.core.base.errors import SettingError

_ADDRESS = re.compile(r"(?:[a-z]+://)?(?:\[[0-9a-fA-F:.]+\]|[\w.-]+):(?P<port>[0-9]{1,5})")


def checked_address(address: object) -> str:
    match = _ADDRESS.fullmatch(address.strip()) if isinstance(address, str) else None
    if not match or not 0 < int(match["port"]) < 1 << 16:
        raise SettingError(
            f"{address!r} is not the address of a Dask scheduler. Write it as the scheduler "
            f"prints it, such as tcp://127.0.0.1:8786."
        )
    return match[0]
