"""HTML, Markdown, terminal, charts and widgets. They draw and never compute."""
