"""An audit as JSON, Markdown and a terminal table, and the copies of it that a repository keeps."""
