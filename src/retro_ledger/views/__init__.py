"""Results as text, JSON, Markdown, HTML or Mermaid. Nothing here prints."""
