"""An IPython extension that masks credentials before they leave the kernel.

The process that saves the notebook masks too, but it cannot know a key that a cell loads from a file or a vault.
"""

from typing import Any

from evalnb.project.secrets import Masker


def load_ipython_extension(shell: Any) -> None:
    """Pass every message of the kernel through the masker."""
    session = shell.kernel.session
    pack = session.pack
    session.pack = lambda part: pack(Masker().data(part) if part and "msg_id" not in part else part)
