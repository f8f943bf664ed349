"""The MCP server.

The SDK and the store take most of a second to load, which is longer than agents wait for a server's tools. So
`handshake`, `instructions` and `wire` import only the standard library, and answer first.
"""
