"""Write the tools and prompts that the MCP server lists before it has loaded: `python scripts/mcp_listings.py`."""

import json
from pathlib import Path

from reverie.interfaces.mcp.handshake import LISTINGS_FILE
from reverie.interfaces.mcp.prompts import DIGEST
from reverie.interfaces.mcp.tools import chosen_tools, described

if __name__ == "__main__":
    listings = {
        "tools": [described(tool) for tool in chosen_tools()],
        "prompts": [DIGEST.model_dump(by_alias=True, exclude_none=True)],
    }
    Path(LISTINGS_FILE).write_text(json.dumps(listings, indent=1) + "\n", encoding="utf-8")
