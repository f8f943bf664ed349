import json
import zlib
from base64 import urlsafe_b64encode


def through_direnv(folder, before, exported):
    """The variables that direnv 2.32 sets on entering a folder whose `.envrc` exports some."""
    after = exported | {"DIRENV_DIR": f"-{folder}"}
    changes = {"p": {name: before[name] for name in after if name in before}, "n": after}
    return after | {"DIRENV_DIFF": urlsafe_b64encode(zlib.compress(json.dumps(changes).encode())).decode()}
