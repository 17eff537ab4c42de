"""The rules of an audit. Each is a pure function of what was rendered."""
