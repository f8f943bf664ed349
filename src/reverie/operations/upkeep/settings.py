"""Whether a running process has taken up its settings file."""

from msgspec import Struct

from reverie.config import CONFIG_FILE, load_config
from reverie.errors import ReverieError
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.routes.route import Route


class SettingsState(Struct):
    path: str
    notices: list[str]


@operation(toolset=None, role="admin", permission="maintenance.run", route=Route("laptop"))
def check_settings(context: Context) -> SettingsState:
    """Where the settings are, and which of them this process has not taken up."""
    context.caller.require_every_project()
    notices = []
    try:
        if load_config(context.home).server != context.config.server:
            notices.append("The `[server]` settings have changed. They take effect when the server is restarted.")
    except ReverieError as error:
        notices.append(f"The settings file has a mistake, so the earlier settings stay in force. {error.message}")
    return SettingsState(str(context.home / CONFIG_FILE), notices)
